// A mapper may lead to itself: along a list, down a tree, round a ring, and by way of another type.
// DEVICES: sim driver gpu
#include <assert.h>
#include <stdlib.h>

struct link { int value; struct link *next, *previous; };
#pragma omp declare mapper(struct link l) map(l, l.next[0:1], l.previous[0:1])
#pragma omp declare mapper(ahead: struct link l) map(l.value) map(mapper(ahead), to: l.next[0:1])

typedef struct tree { int count, *values; struct tree *children; } tree;
#pragma omp declare mapper(tree t) map(t, t.values[0:2], t.children[0:t.count])

struct edge;
struct vertex { int mark, degree; struct edge *edges; };
struct edge { struct vertex *to; };
#pragma omp declare mapper(struct vertex v) map(v, v.edges[0:v.degree])
#pragma omp declare mapper(struct edge e) map(e, *e.to)

static void lists(int n) {
  struct link *head = 0, *tail = 0;
  for (int i = n; i--;) {
    struct link *link = malloc(sizeof *link);
    *link = (struct link){i, head, 0};
    *(head ? &head->previous : &tail) = link;
    head = link;
  }
#pragma omp target map(head[0:1])
  for (struct link *link = head; link; link = link->next)
    link->value += link->previous ? link->previous->value : 0;
  assert(tail->value == n * (n - 1) / 2 && !tail->next && head->next->previous == head);

  // Only the first value comes back.
#pragma omp target map(mapper(ahead), tofrom: head[0:1])
  for (struct link *link = head; link; link = link->next)
    head->value++, link->value += link != head;
  assert(head->value == n && head->next->value == 1);

  tail->next = head, head->previous = tail;
#pragma omp target enter data map(to: head[0:1])
  tail->value = 7;
#pragma omp target update to(present: head[0:1])
#pragma omp target
  head->next->value = head->previous->value + (head->previous->next == head);
#pragma omp target exit data map(from: head[0:1])
  assert(head->next->value == 8);
}

static tree grown(int depth) {
  tree t = {depth, calloc(2, sizeof(int)), depth ? malloc(depth * sizeof t) : 0};
  for (int i = 0; i < depth; i++) t.children[i] = grown(depth - 1);
  return t;
}

static int counted(tree *t) {
  t->values[1] = 1;
  for (int i = 0; i < t->count; i++) t->values[1] += counted(&t->children[i]);
  return t->values[1];
}

int main(void) {
  lists(500);

  tree root = grown(3);
#pragma omp target
  counted(&root);
  assert(root.values[1] == 16 && root.children[2].children[1].values[1] == 2);

  struct vertex *a = malloc(sizeof *a), *b = malloc(sizeof *b);
  struct edge from_a[] = {{b}, {a}, {0}}, from_b[] = {{a}};
  *a = (struct vertex){0, 3, from_a}, *b = (struct vertex){0, 1, from_b};
#pragma omp target map(a[0:1])
  a->edges[0].to->mark = 1, a->edges[0].to->edges[0].to->mark = 2 + !a->edges[2].to;
  assert(a->mark == 3 && b->mark == 1 && from_b[0].to == a);
}
