// One thread runs each inner loop here, but its directive lets the iterations run at once.
enum { N = 24 };
static int a[4][N + 1], b[4][N + 1], keys[N];
#define ROWS _Pragma("omp target teams distribute parallel for") for (int i = 0; i < 4; i++)

int main(void) {
  ROWS {
#pragma omp simd
    for (int j = 0; j < N; j++) a[i][j + 1] = a[i][j] + 1; // FINDS: data-race
  }
  ROWS {
#pragma omp simd
    for (int j = 0; j < N; j++) a[i][keys[j]] += j; // FINDS: data-race
  }
  ROWS {
#pragma omp loop bind(thread)
    for (int j = 0; j < N; j++) a[i][j] = a[i][j + 1]; // FINDS: data-race
  }
  ROWS {
#pragma omp simd safelen(5)
    for (int j = 4; j < N; j++) a[i][j] = a[i][j - 4]; // FINDS: data-race
  }
  ROWS {
    int sum = 0;
#pragma omp simd safelen(8)
    for (int j = 0; j < N; j++) sum += keys[j]; // FINDS: data-race
    b[i][0] = sum;
  }
#pragma omp target teams distribute parallel for collapse(2)
  for (int i = 0; i < 4; i++)
    for (int j = i; j < N; j++) b[i][0] += j; // FINDS: data-race

  // `simd` keeps the dependences that go forwards in the text, and `safelen` any that are long enough.
#pragma omp target simd
  for (int j = 1; j < N; j++) a[0][j] = a[0][j + 1], b[0][j] = a[0][j - 1];
  ROWS {
#pragma omp simd safelen(8)
    for (int j = 1; j < N; j++) {
#pragma omp ordered simd
      a[i][j] = a[i][j - 1];
    }
#pragma omp simd
    for (int j = 1; j < N; j++) a[i][j] = a[i][j + 1], b[i][j] = a[i][j - 1];
#pragma omp simd safelen(4)
    for (int j = 4; j < N; j++) a[i][j] = a[i][j - 4];
#pragma omp loop bind(thread)
    for (int j = 0; j < N; j++) {
      int own[2] = {j, j};
      a[i][j] += own[j % 2] + keys[0];
#pragma omp atomic
      b[i][0]++;
    }
  }
}
