// A pointer just past a mapped array is translated with it, so a loop between two pointers runs.
int main(void) {
  int cells[8] = {0}, *first = cells, *end = cells + 8;
#pragma omp target map(cells)
  for (int *at = first; at < end; at++)
    *at = 5;
  return cells[0] != 5 || cells[7] != 5;
}
