// SAYS: `p`, which is null
int main(void) {
#pragma omp target
  {
    int cell, *volatile p = 0;
#ifdef FIXED
    p = &cell;
#endif
    p[0] = 1; // FINDS: unmapped-access
  }
}
