// Initialisers of automatic and static objects, and compound literals.
#include <assert.h>
#include <stdint.h>
#include <string.h>
#include <wchar.h>

struct node {
  char name[4];
  const struct node *next;
  int (*measure)(void);
};

static int answer(void) { return 42; }

static const struct node ring[2] = {{"abcd", &ring[1], answer}, {.next = ring, .name = "e"}};
static const char *const words[] = {"zero", "one" + 1, [4] = ring[1].name};
static int *primes = (int[]){2, 3, 5};
static struct {
  int count;
  short items[];
} flexible = {3, {7, 8, 9}};
int tentative[3];
_Thread_local long per_thread = 11;

static int next_ticket(void) {
  static int ticket = 100;
  return ticket++;
}

static void statics(void) {
  assert(ring[0].next->next == ring && ring[0].measure() == 42 && !ring[1].measure && ring[0].name[3] == 'd');
  assert(strcmp(words[1], "ne") == 0 && !words[2] && strcmp(words[4], "e") == 0);
  assert(++primes[2] == 6 && flexible.items[2] == 9 && tentative[2] == 0 && per_thread++ == 11);
  assert(next_ticket() == 100 && next_ticket() == 101);
}

static void automatics(int seed) {
  int sparse[8] = {[5] = seed, 6, [1] = 1, [5] = 5};
  assert(sparse[0] == 0 && sparse[1] == 1 && sparse[5] == 5 && sparse[6] == 6 && sparse[7] == 0);
  char padded[6] = "ab", exact[2] = "cd", rows[2][3] = {"e", {'f'}};
  assert(memcmp(padded, "ab\0\0\0", 6) == 0 && exact[1] == 'd' && memcmp(rows, "e\0\0f\0", 6) == 0);
  wchar_t wide[] = L"xyz";
  assert(sizeof wide == 16 && wcscmp(wide, L"xyz") == 0 && u"xyz"[2] == 'z');
  struct node self = {.next = &self}, pair[2] = {ring[0], "gh"};
  assert(self.next == &self && !self.name[0] && pair[0].measure == answer && pair[1].name[1] == 'h');
  _Alignas(64) char aligned = {seed};
  assert((uintptr_t)&aligned % 64 == 0 && aligned == seed);
  memset(sparse, 0xff, sizeof sparse);
  memset(padded, 0xff, sizeof padded);
}

static void literals(void) {
  for (int i = 0; i < 3; i++) {
    int *fresh = (int[2]){i};
    assert(fresh[0] == i && fresh[1] == 0);
    fresh[1] = 9;
  }
  int *scalar = &(int){4};
  assert(++*scalar == 5);
}

int main(void) {
  statics();
  automatics(3);
  automatics(4);
  literals();
}
