// The leader alone begins each round, and there are so few that the optimiser unrolls them.
#include <assert.h>

int main(void) {
  int table[3][64];
#pragma omp target teams distribute num_teams(1) map(from: table)
  for (int row = 0; row < 3; row++) {
    int shared[64];
    shared[0] = row;
    shared[1] = 10 * (row + 1);
#pragma omp parallel for num_threads(64)
    for (int column = 0; column < 64; column++)
      table[shared[0]][column] = shared[1] * column;
  }
  for (int row = 0; row < 3; row++)
    for (int column = 0; column < 64; column++)
      assert(table[row][column] == 10 * (row + 1) * column);
}
