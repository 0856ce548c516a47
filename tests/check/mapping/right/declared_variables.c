#pragma omp declare target
int table[4] = {1, 2, 3, 4}, *cursor = table, scale;
const char *name = "ferry";
static int twice(int x) { return 2 * x; }
int (*operation)(int) = twice;
#pragma omp end declare target
int main(void) {
  scale = 3;
#pragma omp target update to(scale)
#pragma omp target
  table[0] = operation(cursor[1]) * scale + (name[0] == 'f');
#pragma omp target update from(table)
  return cursor[0] != 13;
}
