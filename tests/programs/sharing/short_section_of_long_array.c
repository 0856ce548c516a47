// A reduction on the first elements of an array that is too long for a thread's stack.
int main(int argc, char **argv) {
  int counts[20000 + argc];
  for (int i = 0; i < 20000; i++)
    counts[i] = i;
#pragma omp target teams distribute parallel for reduction(+ : counts[1:4])
  for (int i = 0; i < 400; i++)
    counts[1 + i % 4]++;
#pragma omp target teams distribute parallel for reduction(+ : counts[argc + 4:argc + 1])
  for (int i = 0; i < 400; i++)
    counts[5 + i % 2]++;
  return counts[0] != 0 || counts[4] != 104 || counts[5] != 205 || counts[6] != 206 || counts[7] != 7;
}
