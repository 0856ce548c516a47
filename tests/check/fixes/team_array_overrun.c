// SAYS: `tile[2][0].y` is outside `tile`, which has 2 elements
// SAYS: keep the index between 0 and 1
#ifdef FIXED
#define ROWS 2
#else
#define ROWS 3
#endif
int main(void) {
#pragma omp target
  {
    struct { int x, y; } tile[2][4];
#pragma omp parallel for
    for (int i = 0; i < ROWS; i++)
      tile[i][0].y = i; // FINDS: out-of-bounds
  }
}
