// Updates of `_Atomic` objects give C's results, and none is lost among threads.
#include <assert.h>
#include <pthread.h>

enum { THREADS = 4, ROUNDS = 20000 };

static _Atomic long count;
static _Atomic double total;
static char cells[THREADS * ROUNDS];
static char *_Atomic cursor = cells;

static void *work(void *unused) {
  for (int i = 0; i < ROUNDS; i++) {
    count++;
    total += 0.5;
    *cursor++ = 1;
  }
  return unused;
}

static void results(void) {
  _Atomic unsigned char byte = 250;
  assert((byte += 10) == 4 && byte-- == 4 && (byte *= 100) == 44 && (byte ^= 0x101) == 45);
  assert((byte /= 2.5) == 18 && (byte = 3) == 3 && (byte <<= 7) == 128);
  _Atomic _Bool flag = 1;
  assert(++flag == 1);
  _Atomic float real = __builtin_nanf("");
  real += 1;
  assert(real != real);
}

int main(void) {
  results();
  pthread_t threads[THREADS];
  for (int i = 0; i < THREADS; i++) pthread_create(&threads[i], 0, work, 0);
  for (int i = 0; i < THREADS; i++) pthread_join(threads[i], 0);
  assert(count == THREADS * ROUNDS && total == THREADS * ROUNDS / 2 && cursor == cells + sizeof cells);
}
