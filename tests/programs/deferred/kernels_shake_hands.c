// Two kernels take turns, so they must run at once.
// DEVICES: sim host gpu
#include <assert.h>
enum { ROUNDS = 5 };

static void play(int *ball, int side) {
#pragma omp target nowait
  for (int turn = side; turn < 2 * ROUNDS; turn += 2) {
    for (int seen = -1; seen != turn;) {
#pragma omp atomic read acquire
      seen = *ball;
    }
#pragma omp atomic write release
    *ball = turn + 1;
  }
}

int main(void) {
  int ball = 0;
#pragma omp target data map(ball)
  {
    play(&ball, 1);
    play(&ball, 0);
#pragma omp taskwait
  }
  assert(ball == 2 * ROUNDS);
}
