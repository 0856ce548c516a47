// FLAGS: --placement=local
// SAYS: `seen`, which is on the stack of thread 0
// SAYS: leave out `--placement=local`
int main(void) {
#pragma omp target
  {
    int seen[4];
#pragma omp parallel for
    for (int i = 0; i < 4; i++)
      seen[i] = i; // FINDS: foreign-stack-access
  }
}
