typedef unsigned char u8;
typedef unsigned short u16;
typedef unsigned long u64;
typedef unsigned __int128 u128;
int printf(const char *format, ...);
void *memcpy(void *to, const void *from, u64 bytes);
void *calloc(u64 count, u64 size);
void free(void *block);
void *memmove(void *to, const void *from, u64 bytes);

#ifdef _OPENMP
#include <omp.h>
/* Holds a thread up without touching what others see, so that a missing barrier shows. */
#define LAG(when) for (volatile int lag = (when) ? 60 : 0; lag; lag--) {}
#define KEEP(x)
#define RESTORE(x)
#else
/* Without OpenMP there are no private copies, so what is written to them must be undone. */
#define KEEP(x) char kept_##x[sizeof x]; memcpy(kept_##x, &x, sizeof x)
#define RESTORE(x) memcpy(&x, kept_##x, sizeof x)
#define LAG(when)
typedef int omp_lock_t;
#define omp_init_lock(lock)
#define omp_set_lock(lock)
#define omp_unset_lock(lock)
#define omp_destroy_lock(lock)
#define omp_set_num_threads(count)
#define omp_alloc(bytes, allocator) calloc(1, bytes)
#define omp_free(block, allocator) free(block)
#define omp_get_thread_num() 0
#define omp_get_num_threads() 1
#define omp_is_initial_device() 1
#endif

#define INTEGERS u8, u16, unsigned, u64, u128, short, int, long
#pragma omp declare reduction(plus : INTEGERS, float, double : omp_out += omp_in)
#pragma omp declare reduction(toggle : INTEGERS : omp_out ^= omp_in) initializer(omp_priv = 0)
#pragma omp declare reduction(most : INTEGERS, float, double : omp_out = omp_in > omp_out ? omp_in : omp_out) \
    initializer(omp_priv = omp_orig)

/* No directive puts this on the device, yet a region and its callee must agree on where it is. */
static const u16 codes[] = {3, 1, 4, 1, 5, 9, 2, 6};
static const u16 *code(int at) { return codes + at; }

#pragma omp declare target
static const char ruler[4096];
struct box { long tag; void *inside; };
static void *same(void *p) { return p; }
static void *either(int first, void *p, void *q) { return first ? p : q; }
static void *deep(void *p, int depth) { return depth ? deep(p, depth - 1) : p; }
static void put(void **to, void *p) { *to = p; }
static struct box boxed(void *p) { return (struct box){1, p}; }
static void *unboxed(struct box box) { return box.inside; }
static void copy_bytes(void *to, void *from, int n) { while (n--) ((char *)to)[n] = ((char *)from)[n]; }
#pragma omp end declare target
