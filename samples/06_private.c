// Lesson 6: private, firstprivate and shared.
//
// Predict: four threads each change `start`, `square` and `seen`. What is each afterwards?
// Run:     ferry run 06_private.c
// Change:  drop `private(square)`, and ask `ferry check` about it.
#include <omp.h>
#include <stdio.h>

int main(void) {
#pragma omp target
  {
    int start = 100, square = -1, seen[4];

#pragma omp parallel num_threads(4) firstprivate(start) private(square) shared(seen)
    {
      int me = omp_get_thread_num();
      square = me * me;
      start += square;
      seen[me] = start;
    }

    printf("start = %d, square = %d, ", start, square);
    printf("seen = %d %d %d %d\n", seen[0], seen[1], seen[2], seen[3]);
  }
}
