int jumps(int n) {
  goto inside; // ERROR: cannot enter the `parallel` construct
  while (n) {
#pragma omp parallel
    {
    inside:
      if (n) break; // ERROR: cannot leave the `parallel` construct
      if (n) return 0; // ERROR: cannot leave the `parallel` construct
      while (n) break;
#pragma omp for
      for (int i = 0; i < n; i++) {
        if (i) continue;
        switch (i) { case 0: break; }
        break; // ERROR: cannot leave the loop
      }
    }
  }
#pragma omp sections
  {
    goto second; // ERROR: cannot leave the `section` construct
#pragma omp section
  second:;
  }
  return 0;
}

void nesting(int n) {
#pragma omp target
  {
    n++;
#pragma omp teams // ERROR: can hold nothing else
    ;
  }
#pragma omp target teams
#pragma omp single // ERROR: directly inside `teams`
  ;
#pragma omp target
#pragma omp distribute // ERROR: belongs directly inside `teams`
  for (int i = 0; i < n; i++) ;
#pragma omp parallel for
  for (int i = 0; i < n; i++) {
#pragma omp barrier // ERROR: every thread of the team must reach it
#pragma omp ordered // ERROR: has the `ordered` clause
    ;
#pragma omp parallel
#pragma omp single
    ;
  }
#pragma omp critical(lock)
#pragma omp critical(lock) // ERROR: wait for itself
  ;
#pragma omp section // ERROR: directly in the braces of `sections`
  ;
  if (n)
#pragma omp barrier // ERROR: put braces round it
}

void atomics(int x, int v, int *p) {
#pragma omp atomic
  x = v + 1; // ERROR: not an atomic update
#pragma omp atomic
  p[0] = p[1] + 1; // ERROR: not an atomic update
#pragma omp atomic read
  v = x + 1; // ERROR: the form is `v = x;`
#pragma omp atomic capture
  { v = *p; x++; } // ERROR: not an atomic capture
#pragma omp atomic compare
  if (v < 1) { x = 1; } // ERROR: not an atomic compare
#pragma omp atomic compare
  { v = x; if (x < 1) { x = 1; } } // ERROR: needs `capture`
#pragma omp atomic weak // ERROR: needs a `compare` clause
  x++;
#pragma omp atomic read write // ERROR: cannot be combined
  v = x;
#pragma omp atomic read release // ERROR: cannot be `release`
  v = x;
}

#pragma omp barrier // ERROR: only stand inside a function
#pragma omp end declare target // ERROR: no `declare target` for this to end
