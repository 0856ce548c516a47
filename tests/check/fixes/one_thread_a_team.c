// SAYS: add `parallel for` after `distribute`
static char v[100000];
int main(void) {
#pragma omp target teams distribute num_teams(8) map(from: v) // FINDS: idle-threads
  for (int i = 0; i < 100000; i++)
    v[i] = 1;
}
