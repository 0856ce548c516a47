// The second hop loads nothing, and the null pointer that follows from that is not a second mistake.
struct node { struct node *next; int value; };
int main(void) {
  struct node c = {0, 3}, b = {&c, 2}, a = {&b, 1};
  int last = 0;
#pragma omp target map(to: a) map(from: last)
  {
    struct node *third = a.next->next; // FINDS: unmapped-access
    last = third->value;
  }
  return last != 3;
}
