/* What kernels.ptx stands for. Errors quote these lines. */
#pragma omp target teams distribute parallel for
  v[i] += amount;
#pragma omp target
  s->cells[0] = 7;
#pragma omp target
  out[0] = ++counter;
#pragma omp target
  printf("device\n");
#pragma omp target teams
  scratch = table[1], out[0] = scratch;
#pragma omp target
  seen++;
#pragma omp target
  depth(n);
