int main(void) {
  int v[4] = {0}, answer = 0, sum = 0;
#pragma omp target map(to: v)
  {
    v[0] = v[1] = v[2] = 1;
    answer = 42; /* ferry: ignore */
  }
  sum += v[0]; // ferry: ignore stale-read: the old value is wanted
  sum += v[1]; // ferry: ignore data-race, lost-write: another kind // FINDS: stale-read
  return sum + answer;
}
