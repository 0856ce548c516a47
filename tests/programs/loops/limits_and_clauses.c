// Loops with two limits are spread, and so are those under clauses that fix the launch, which stay in force.
#include <assert.h>
#include <string.h>

#define MIN(a, b) ((a) < (b) ? (a) : (b))
#define MAX(a, b) ((a) > (b) ? (a) : (b))
#define PRAGMA(...) _Pragma(#__VA_ARGS__)
enum { SIDE = 70 };
static int got[SIDE * SIDE], want[SIDE * SIDE];

#define SAME(clauses, ...)                                                                                   \
  {                                                                                                          \
    int *a = want;                                                                                           \
    memset(got, 0, sizeof got), memset(want, 0, sizeof want);                                                \
    for (int i = 1; i < SIDE; i++) __VA_ARGS__                                                               \
    a = got;                                                                                                 \
    PRAGMA(omp target teams distribute parallel for map(a[:SIDE * SIDE]) clauses)                            \
    for (int i = 1; i < SIDE; i++) __VA_ARGS__                                                               \
    assert(memcmp(got, want, sizeof got) == 0);                                                              \
  }
#define ADD a[i * SIDE + j] += i + j + 1;

static void limits(int n, int m, unsigned u, int *absent) {
  SAME(, for (int j = 0; j < MIN(n, m + i); j++) ADD)
  SAME(, for (int j = 0; j <= MIN(MIN(n, 50), m) - 1; j++) ADD)
  SAME(, for (int j = n - 1; j >= MAX(i - m, 1); j--) ADD)
  SAME(, for (int j = 0; j < MAX(n - i, 0); j++) ADD)
  SAME(, for (int j = 0; j < n && j < m + i; j++) ADD)
  SAME(, for (int j = n - 1; j > m - i && j > -1; j--) ADD)
  SAME(, for (int j = 0; j < n && j <= m; j++) ADD)
  SAME(, for (int j = 0; j < n && m < n; j++) ADD)
  SAME(, for (int j = 0; j < n && j < j + m - i; j++) ADD)
  SAME(, for (unsigned j = 0; j < u && j < SIDE; j++) ADD)
  SAME(, for (int j = 0; j < (j < 20 ? n : m) && j < SIDE; j++) ADD)
  SAME(, for (int first = 0; first < n; first += 32) for (int j = first; j < MIN(first + 32, n); j++) ADD)
  SAME(, for (int j = MAX(i - m, 0); j < MIN(MIN(i + m, n), SIDE); j++) ADD)
  SAME(, { int end = i + m; if (end > n) end = n; for (int j = 0; j < end; j++) ADD })
  SAME(, { int end; if (i < m) end = n; else end = n - i; for (int j = 0; j < end; j++) ADD })
  SAME(, for (int j = 0; j < MIN(n, a[0] + 30); j++) ADD)
  // These sides must not be evaluated.
  SAME(, for (int j = 0; j < (m < 99 ? n : *absent); j++) ADD)
  SAME(, for (int j = 0; j < (a[0] < 99 ? n : a[1 << 28]); j++) ADD)
  SAME(, for (int j = 0; j < (absent ? *absent : n); j++) ADD)
  SAME(, for (int j = 0; j < (m ? n / m % SIDE : n); j++) ADD)
}

static void clauses(int n, int teams, int threads) {
  SAME(num_teams(teams) thread_limit(threads), for (int j = 0; j < n; j++) ADD)
  SAME(num_teams(teams) num_threads(40), for (int j = 0; j < n; j++) ADD)
  SAME(num_threads(40) thread_limit(64), for (int j = 0; j < n; j++) ADD)
  SAME(num_threads(threads), for (int j = 0; j < n; j++) ADD)
}

// No other region may make the team larger than the loop's.
static void other_regions(int n) {
  int bins[200] = {0};
  SAME(num_threads(128) reduction(+: bins), for (int j = 0; j < n; j++) bins[j]++, ADD)
  assert(bins[0] == 2 * (SIDE - 1));
  SAME(num_threads(64), {
    PRAGMA(omp parallel for)
    for (int j = 0; j < n; j++) ADD
  })
}

// Each row reads one that its own thread has written.
static void known_chunks(int n) {
#define FROM(distance, starts) for (int j = 0; j < n; j++) a[i * SIDE + j] = i + j + (starts ? 0 : a[(i - distance) * SIDE + j]);
  SAME(dist_schedule(static, 8) schedule(static, 1) num_threads(4), FROM(4, (i - 1) % 8 < 4))
  SAME(dist_schedule(static, 8) thread_limit(1), FROM(1, (i - 1) % 8 == 0))
  SAME(num_teams(1) schedule(static, 4), FROM(1, (i - 1) % 4 == 0))
  SAME(dist_schedule(static, 8) schedule(static, 1) thread_limit(1), a[i] = i + ((i - 1) % 8 ? a[i - 1] : 0);)
}

// One thread runs the rows in order.
static void alone(int n, int one) {
  SAME(num_teams(one) thread_limit(one), for (int j = 0; j < n; j++) a[i * SIDE + j] = a[(i - 1) * SIDE + n - 1 - j] + j;)
  SAME(num_teams(one) num_threads(1), for (int j = 0; j < n; j++) a[i * SIDE + j] = a[(i - 1) * SIDE + j] + j;)
  SAME(num_teams(1) thread_limit(1), for (int j = 0; j < n; j++) a[i * SIDE + j] = a[(i - 1) * SIDE + j] + j;)
}

int main(void) {
  limits(SIDE, 33, -1u, 0), limits(40, 0, 20, 0), limits(0, -5, 0, 0);
  clauses(SIDE, 5, 48), clauses(33, 1, 1), clauses(SIDE, 200, 96);
  other_regions(SIDE), known_chunks(SIDE), alone(SIDE, 1);
}
