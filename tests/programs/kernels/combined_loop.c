// A combined construct that shares nothing is a bare loop: no call, barrier, stack or shared memory.
// PTX: st\.global
// NO-PTX: \bcall\b|\bbar(rier)?\.|\.local|\.shared
int main(void) {
  enum { N = 1000 };
  int squares[N], wrong = 0;
#pragma omp target teams distribute parallel for map(from: squares)
  for (int i = 0; i < N; i++)
    squares[i] = i * i;
  for (int i = 0; i < N; i++)
    wrong |= squares[i] != i * i;
  return wrong;
}
