struct point { int x, y; };
static struct point points[5000];
int main(void) {
#pragma omp target teams distribute parallel for map(from: points)
  for (int i = 0; i < 5000; i++)
    points[i].x = i;
  int sum = 0;
  for (int i = 0; i < 5000; i++)
    sum += points[i].y; // FINDS: uninitialized-read
  return sum;
}
