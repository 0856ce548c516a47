struct link { int value; struct link *next; };
#pragma omp declare mapper(struct link l) map(l, l.next[0:1])

int main(void) {
  static double grid[100 * 50];
  struct link links[3] = {{1, links + 1}, {2, links + 2}, {3, 0}}, *head = links;
#pragma omp target data map(alloc: grid)
  {
#pragma omp target update to((([100][50])grid)[0:100][1])
#pragma omp target update from(grid[1:30:7]) to(iterator(i = 0:40:2): grid[1000 + i])
  }
#pragma omp target data map(to: head[0:1])
  ;
}
