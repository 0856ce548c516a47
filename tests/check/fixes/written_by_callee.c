// SAYS: add `map(tofrom: answer)` at line 5
static void set(int *to) { *to = 42; } // FINDS: lost-write
int main(void) {
  int answer = 0;
#pragma omp target
  set(&answer);
  return answer != 42;
}
