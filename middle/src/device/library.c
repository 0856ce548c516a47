/* The functions that device code may call without defining them. They are copied into each kernel and
 * analysed like the user's own, so most fold to a constant or a register. */

typedef unsigned long size_t;

/* The compiler expands these, for the context of each call. */
int __ferry_level(void);       /* The enclosing parallel regions, counted only up to two. */
int __ferry_exact_level(void);
int __ferry_thread(void);      /* In the outermost region. Nested ones have one thread. */
int __ferry_threads(void);
int __ferry_team(void);
int __ferry_teams(void);
int __ferry_team_size(void);
int __ferry_next_threads(void);
int __ferry_is_serial(void);
int __ferry_cancellation(void);
int __ferry_max_task_priority(void);
int __ferry_chunk(void);
long *__ferry_task_identity(void); /* These six are fields of the current task. */
short *__ferry_task_threads(void);
char *__ferry_task_is_serial(void);
char *__ferry_task_schedule(void);
int *__ferry_task_chunk(void);
int *__ferry_task_kind(void);
int __ferry_acquire(int *lock); /* Gives what the lock held: zero if it was free. */
void __ferry_release(int *lock);
long __ferry_load_acquire(long *word);
void __ferry_store_release(long *word, long value);

int printf(const char *format, ...);
void *malloc(size_t bytes);
void free(void *block);

/* Threads and teams (OpenMP 5.2, 18.2 and 18.4) */

int omp_get_thread_num(void) { return __ferry_level() == 1 ? __ferry_thread() : 0; }
int omp_get_num_threads(void) { return __ferry_level() == 1 ? __ferry_threads() : 1; }
int omp_get_max_threads(void) { return __ferry_next_threads(); }
void omp_set_num_threads(int count) { *__ferry_task_threads() = count < 1 ? 1 : count > 0x7fff ? 0x7fff : count; }
int omp_get_thread_limit(void) { return __ferry_team_size(); }
int omp_get_num_procs(void) { return __ferry_team_size(); }
int omp_get_team_num(void) { return __ferry_team(); }
int omp_get_num_teams(void) { return __ferry_teams(); }
int omp_in_parallel(void) { return __ferry_threads() > 1; }
int omp_get_active_level(void) { return __ferry_threads() > 1; }
int omp_get_level(void) { return __ferry_exact_level(); }
int omp_is_initial_device(void) { return 0; }
int omp_get_supported_active_levels(void) { return 1; }
int omp_get_max_active_levels(void) { return !__ferry_is_serial(); }
void omp_set_max_active_levels(int levels) { *__ferry_task_is_serial() = levels == 0; }
int omp_get_nested(void) { return 0; }

void omp_set_nested(int enabled) {
  if (enabled)
    omp_set_max_active_levels(omp_get_supported_active_levels());
}

int omp_get_ancestor_thread_num(int level) {
  if (level < 0 || level > __ferry_exact_level())
    return -1;
  return level == 1 ? __ferry_thread() : 0;
}

int omp_get_team_size(int level) {
  if (level < 0 || level > __ferry_exact_level())
    return -1;
  return level == 1 ? __ferry_threads() : 1;
}

/* A task keeps the number of its schedule, with `MONOTONIC` for that modifier, or zero until it has set one. */

enum { STATIC = 1, AUTO = 4, MONOTONIC = 8 };

void omp_set_schedule(unsigned kind, int chunk) {
  unsigned plain = kind & ~(1u << 31);
  if (plain < STATIC || plain > AUTO)
    return;
  *__ferry_task_schedule() = plain | (kind != plain) * MONOTONIC;
  *__ferry_task_chunk() = chunk > 0 && plain != AUTO ? chunk : plain != STATIC;
}

void omp_get_schedule(unsigned *kind, int *chunk) {
  unsigned own = *__ferry_task_schedule();
  *kind = own ? own % MONOTONIC | own / MONOTONIC << 31 : STATIC;
  *chunk = own ? *__ferry_task_chunk() : __ferry_chunk();
}

/* Tasks (18.5). The kinds are implicit, explicit and final. */

int omp_in_explicit_task(void) { return *__ferry_task_kind() > 0; }
int omp_in_final(void) { return *__ferry_task_kind() > 1; }
int omp_is_free_agent(void) { return 0; }
int omp_ancestor_is_free_agent(int level) { return 0; }

/* Devices (18.7). The runtime fills in this one's number and the number of all, which is also the host's. */

int __ferry_device_numbers[2];

int omp_get_device_num(void) { return __ferry_device_numbers[0]; }
int omp_get_default_device(void) { return __ferry_device_numbers[0]; }
int omp_get_num_devices(void) { return __ferry_device_numbers[1]; }
int omp_get_initial_device(void) { return __ferry_device_numbers[1]; }

int __ferry_team_limits[2];

int omp_get_max_teams(void) { return __ferry_team_limits[0]; }
int omp_get_teams_thread_limit(void) { return __ferry_team_limits[1]; }

/* What the environment sets (2.2). The runtime fills in the `Controls` of the manifest. */

int __ferry_controls[6];

int omp_get_cancellation(void) { return __ferry_cancellation(); }
int omp_get_max_task_priority(void) { return __ferry_max_task_priority(); }

/* OpenMP lets a device do without adjusting its teams' sizes (18.2.6), and without places (18.3). */

void omp_set_dynamic(int enabled) {}
int omp_get_dynamic(void) { return 0; }
int omp_get_proc_bind(void) { return 0; }
int omp_get_num_places(void) { return 0; }
int omp_get_place_num(void) { return -1; }
int omp_get_place_num_procs(int place) { return 0; }
void omp_get_place_proc_ids(int place, int *ids) {}
int omp_get_partition_num_places(void) { return 0; }
void omp_get_partition_place_nums(int *places) {}

/* Task reductions (5.5.9). A task runs on the thread that meets it, so it can add to the very storage that it names. */

void __ferry_offer_to_tasks(void *named, size_t bytes, void *destination) {}
void __ferry_withdraw_offer(void *named) {}
void *__ferry_task_destination(void *named) { return named; }

/* Locks (18.9). From sm_70 on, a thread that spins does not hold up the rest of its warp. */

int __ferry_device_lock;

void omp_init_lock(int *lock) { *lock = 0; }
void omp_init_lock_with_hint(int *lock, int hint) { *lock = 0; }
void omp_destroy_lock(int *lock) {}
int omp_test_lock(int *lock) { return !__ferry_acquire(lock); }
void omp_unset_lock(int *lock) { __ferry_release(lock); }

void omp_set_lock(int *lock) {
  while (__ferry_acquire(lock))
    continue;
}

struct nest_lock {
  int state, depth;
  long owner;
};

static long numbered_tasks;

/* A lock's owner is a task, which gets a number of its own when it first needs one. */
static long self(void) {
  long *identity = __ferry_task_identity();
  if (!*identity)
    *identity = __atomic_add_fetch(&numbered_tasks, 1, __ATOMIC_RELAXED);
  return *identity;
}

void omp_init_nest_lock(struct nest_lock *lock) { *lock = (struct nest_lock){0}; }
void omp_init_nest_lock_with_hint(struct nest_lock *lock, int hint) { omp_init_nest_lock(lock); }
void omp_destroy_nest_lock(struct nest_lock *lock) {}

int omp_test_nest_lock(struct nest_lock *lock) {
  if (__ferry_load_acquire(&lock->owner) != self()) {
    if (__ferry_acquire(&lock->state))
      return 0;
    __ferry_store_release(&lock->owner, self());
  }
  return ++lock->depth;
}

void omp_set_nest_lock(struct nest_lock *lock) {
  while (!omp_test_nest_lock(lock))
    continue;
}

void omp_unset_nest_lock(struct nest_lock *lock) {
  if (--lock->depth == 0) {
    __ferry_store_release(&lock->owner, 0);
    __ferry_release(&lock->state);
  }
}

/* The threads of an `ordered` loop take turns at whole iterations. */

void __ferry_await_turn(long *turn, long iteration) {
  while (__ferry_load_acquire(turn) != iteration)
    continue;
}

void __ferry_pass_turn(long *turn, long iteration) { __ferry_store_release(turn, iteration + 1); }

/* <string.h>. A call of `memcpy`, `memmove` or `memset` is an instruction. */

int memcmp(const void *left, const void *right, size_t bytes) {
  const unsigned char *a = left, *b = right;
  for (size_t at = 0; at < bytes; at++)
    if (a[at] != b[at])
      return a[at] - b[at];
  return 0;
}

void *memchr(const void *start, int byte, size_t bytes) {
  for (const unsigned char *at = start; bytes--; at++)
    if (*at == (unsigned char)byte)
      return (void *)at;
  return 0;
}

size_t strlen(const char *text) {
  size_t length = 0;
  while (text[length])
    length++;
  return length;
}

size_t strnlen(const char *text, size_t most) {
  const char *end = memchr(text, 0, most);
  return end ? end - text : most;
}

int strncmp(const char *left, const char *right, size_t most) {
  const unsigned char *a = (const unsigned char *)left, *b = (const unsigned char *)right;
  for (size_t at = 0; at < most; at++)
    if (a[at] != b[at] || !a[at])
      return a[at] - b[at];
  return 0;
}

int strcmp(const char *left, const char *right) { return strncmp(left, right, -1); }
char *strchr(const char *text, int byte) { return memchr(text, byte, strlen(text) + 1); }

char *strrchr(const char *text, int byte) {
  for (size_t at = strlen(text) + 1; at--;)
    if (text[at] == (char)byte)
      return (char *)text + at;
  return 0;
}

char *strcpy(char *to, const char *from) { return __builtin_memcpy(to, from, strlen(from) + 1); }

char *strcat(char *to, const char *from) {
  strcpy(to + strlen(to), from);
  return to;
}

char *strncpy(char *to, const char *from, size_t bytes) {
  for (size_t at = 0; at < bytes; at++)
    to[at] = *from ? *from++ : 0;
  return to;
}

/* <stdio.h> and <stdlib.h> */

int puts(const char *text) {
  printf("%s\n", text);
  return 1;
}

int putchar(int byte) {
  printf("%c", byte);
  return (unsigned char)byte;
}

void abort(void) { __builtin_trap(); }

/* CUDA has only `stdout`. Messages for `stderr`, and the status of `exit`, go through memory that the host can still read
 * after a trap. This is `Mailbox` of the ABI, which also describes a message. */

enum { RING_BYTES = 1 << 20 };

struct mailbox {
  size_t posted, delivered, lost, exit;
  void *stdout, *stderr;
  char ring[RING_BYTES];
} *__ferry_mailbox;

void *const stdout = (void *)1, *const stderr = (void *)2;

void __assert_fail(const char *condition, const char *file, unsigned line, const char *function);

int __ferry_is_stdout(void *stream) {
  if (stream == stdout || stream == __ferry_mailbox->stdout)
    return 1;
  if (stream != stderr && stream != __ferry_mailbox->stderr)
    __assert_fail("stream == stdout || stream == stderr", "<stdio.h>", 0, "fprintf");
  return 0;
}

union argument {
  long number;
  const char *text;
};

/* These two give the position after what they add to `ring`, which is null while a message is only measured. */
static size_t add_text(char *ring, size_t at, const char *text, size_t most) {
  for (; most-- && *text; text++, at++)
    if (ring)
      ring[at % RING_BYTES] = *text;
  return at + 1;
}

static size_t add_number(char *ring, size_t at, long number) {
  for (int byte = 0; ring && byte < 8; byte++)
    ring[(at + byte) % RING_BYTES] = number >> 8 * byte;
  return at + 8;
}

static size_t add_message(char *ring, size_t at, const char *format, const union argument *next) {
  at = add_text(ring, at + 8, format, -1);
  while (*format) {
    if (*format++ != '%')
      continue;
    long precision = -1;
    for (; *format && strchr("-+ #'0123456789.*hlLjzt", *format); format++) {
      if (*format == '*') {
        precision = precision < 0 ? precision : next->number;
        at = add_number(ring, at, next++->number);
      } else if (*format == '.') {
        precision = 0;
      } else if (precision >= 0 && *format >= '0' && *format <= '9') {
        precision = 10 * precision + (*format - '0');
      }
    }
    if (*format == 's')
      at = add_text(ring, at, next->text ? next->text : "(null)", precision), next++;
    else if (*format && *format != '%')
      at = add_number(ring, at, next++->number);
    format += *format != 0;
  }
  return (at + 7) & -8;
}

__attribute__((noinline)) void __ferry_post(const char *format, const union argument *arguments) {
  struct mailbox *box = __ferry_mailbox;
  size_t bytes = add_message(0, 0, format, arguments), at = __atomic_load_n(&box->posted, __ATOMIC_RELAXED);
  do {
    if (at + bytes > __atomic_load_n(&box->delivered, __ATOMIC_ACQUIRE) + RING_BYTES) {
      __atomic_add_fetch(&box->lost, 1, __ATOMIC_RELAXED);
      return;
    }
  } while (!__atomic_compare_exchange_n(&box->posted, &at, at + bytes, 0, __ATOMIC_RELAXED, __ATOMIC_RELAXED));
  add_message(box->ring, at, format, arguments);
  __atomic_store_n((size_t *)&box->ring[at % RING_BYTES], bytes, __ATOMIC_RELEASE);
}

int fputs(const char *text, void *stream) {
  if (__ferry_is_stdout(stream))
    printf("%s", text);
  else
    __ferry_post("%s", &(union argument){.text = text});
  return 1;
}

/* The host writes everything out when the kernel ends. */
int fflush(void *stream) { return 0; }

void exit(int status) {
  __atomic_store_n(&__ferry_mailbox->exit, 1 + (status & 0xff), __ATOMIC_SEQ_CST);
  __atomic_thread_fence(__ATOMIC_SEQ_CST);
  __builtin_trap();
}

/* The `error` directive calls these two, as it does libgomp's on the host. */

void GOMP_warning(const char *message, size_t length) {
  __ferry_post("error directive encountered%s%s\n",
               (union argument[]){{.text = message ? ": " : ""}, {.text = message ? message : ""}});
}

void GOMP_error(const char *message, size_t length) {
  GOMP_warning(message, length);
  exit(1);
}

void *calloc(size_t count, size_t size) {
  void *block = size && count > (size_t)-1 / size ? 0 : malloc(count * size);
  return block ? __builtin_memset(block, 0, count * size) : 0;
}

/* OpenMP's allocators (18.13). The handle of one that is not predefined is the address of its record. The compiler makes
 * variables of most blocks and records, and then calls the functions with its own prefix. The others draw on the heap.
 * The numbers are those of <omp.h>. */

enum { DEFAULT_ALLOCATOR = 1, LAST_PREDEFINED = 8 };
enum { ALIGNMENT = 2, POOL_SIZE = 4, FALLBACK = 5, FALLBACK_DATA = 6, PARTITION = 8, TARGET_ACCESS = 12 };
enum { TO_DEFAULT = 11, TO_NULL, TO_ABORT, TO_ALLOCATOR };

struct allocator {
  size_t traits[PARTITION + 1], used;
};

_Static_assert(sizeof(struct allocator) == 80, "the compiler gives a record so many bytes");

struct block_header {
  void *start;
  size_t bytes;
  struct allocator *pool;
} __attribute__((aligned(16)));

struct trait {
  unsigned key;
  size_t value;
};

size_t __ferry_init_allocator(struct allocator *own, int count, const struct trait *traits) {
  *own = (struct allocator){{[ALIGNMENT] = 1, [POOL_SIZE] = -1, [FALLBACK] = TO_DEFAULT}};
  for (int at = 0; at < count; at++) {
    if (traits[at].key > TARGET_ACCESS)
      return 0;
    if (traits[at].key <= PARTITION && traits[at].value != (size_t)-1)
      own->traits[traits[at].key] = traits[at].value;
  }
  return __builtin_popcountl(own->traits[ALIGNMENT]) == 1 ? (size_t)own : 0;
}

size_t omp_init_allocator(size_t space, int count, const struct trait *traits) {
  struct allocator *own = malloc(sizeof *own);
  size_t handle = own ? __ferry_init_allocator(own, count, traits) : 0;
  if (!handle)
    free(own);
  return handle;
}

void omp_destroy_allocator(size_t allocator) {
  if (allocator > LAST_PREDEFINED)
    free((void *)allocator);
}

size_t omp_get_default_allocator(void) { return DEFAULT_ALLOCATOR; }

static int has_limit(struct allocator *pool) { return pool->traits[POOL_SIZE] != (size_t)-1; }

static int takes_from(struct allocator *pool, size_t bytes) {
  size_t used = __atomic_load_n(&pool->used, __ATOMIC_RELAXED);
  while (bytes <= pool->traits[POOL_SIZE] - used)
    if (__atomic_compare_exchange_n(&pool->used, &used, used + bytes, 0, __ATOMIC_RELAXED, __ATOMIC_RELAXED))
      return 1;
  return 0;
}

/* Counts a block against an allocator or its fallbacks, and tells which in `pool`. Gives the block's alignment, or zero
 * if the block is refused. */
size_t __ferry_reserve(size_t align, size_t bytes, size_t allocator, struct allocator **pool) {
  *pool = 0;
  align = align > _Alignof(struct block_header) ? align : _Alignof(struct block_header);
  while (allocator > LAST_PREDEFINED) {
    struct allocator *own = (struct allocator *)allocator;
    align = align > own->traits[ALIGNMENT] ? align : own->traits[ALIGNMENT];
    if (align > 1 << 30)
      return 0;
    if (!has_limit(own) || takes_from(own, bytes)) {
      *pool = own;
      break;
    }
    if (own->traits[FALLBACK] == TO_NULL)
      return 0;
    if (own->traits[FALLBACK] == TO_ABORT)
      __assert_fail("the pool has room, as omp_atv_abort_fb demands", "<omp.h>", 0, "omp_alloc");
    allocator = own->traits[FALLBACK] == TO_ALLOCATOR ? own->traits[FALLBACK_DATA] : 0;
  }
  return align > 1 << 30 ? 0 : align;
}

void __ferry_give_back(struct allocator *pool, size_t bytes) {
  if (pool && has_limit(pool))
    __atomic_sub_fetch(&pool->used, bytes, __ATOMIC_RELAXED);
}

void __ferry_require_memory(size_t is_granted) {
  if (!is_granted)
    __assert_fail("the allocator has memory for the variable", "<omp.h>", 0, "allocate");
}

void *omp_aligned_alloc(size_t align, size_t bytes, size_t allocator) {
  struct allocator *pool;
  if (!bytes || !(align = __ferry_reserve(align, bytes, allocator, &pool)))
    return 0;
  size_t spare = sizeof(struct block_header) + align;
  char *start = bytes + spare > bytes ? malloc(bytes + spare) : 0;
  if (!start) {
    __ferry_give_back(pool, bytes);
    if (pool && pool->traits[FALLBACK] == TO_ABORT)
      __assert_fail("the heap has room, as omp_atv_abort_fb demands", "<omp.h>", 0, "omp_alloc");
    return 0;
  }
  char *block = start + (spare - ((size_t)start + spare) % align);
  ((struct block_header *)block)[-1] = (struct block_header){start, bytes, pool};
  return block;
}

void *omp_aligned_calloc(size_t align, size_t count, size_t size, size_t allocator) {
  void *block = size && count > (size_t)-1 / size ? 0 : omp_aligned_alloc(align, count * size, allocator);
  return block ? __builtin_memset(block, 0, count * size) : 0;
}

void *omp_alloc(size_t bytes, size_t allocator) { return omp_aligned_alloc(1, bytes, allocator); }
void *omp_calloc(size_t count, size_t size, size_t allocator) { return omp_aligned_calloc(1, count, size, allocator); }

void omp_free(struct block_header *block, size_t allocator) {
  if (!block)
    return;
  __ferry_give_back(block[-1].pool, block[-1].bytes);
  free(block[-1].start);
}

/* These two serve the `allocate` directive and clause, as they do in libgomp. */
void *GOMP_alloc(size_t align, size_t bytes, size_t allocator) {
  void *block = omp_aligned_alloc(align, bytes, allocator);
  __ferry_require_memory(block || !bytes);
  return block;
}

void GOMP_free(void *block, size_t allocator) { omp_free(block, allocator); }

void *omp_realloc(struct block_header *old, size_t bytes, size_t allocator, size_t free_allocator) {
  void *block = omp_alloc(bytes, allocator || !old ? allocator : (size_t)old[-1].pool);
  if (block && old)
    __builtin_memcpy(block, old, bytes < old[-1].bytes ? bytes : old[-1].bytes);
  if (block || !bytes)
    omp_free(old, free_allocator);
  return block;
}

/* <math.h>. libclc's `tgamma` is `exp(lgamma(x))`, which loses three digits. */

double fma(double x, double y, double z), rint(double x);

/* 1 / gamma(1 + z) for z from -1/2 to 1/2. The terms are a Chebyshev fit of (that - 1) / z. */
static double reciprocal_gamma(double z) {
  double sum = 0;
#define TERM(coefficient) sum = fma(sum, z, coefficient);
  TERM(5.012871942505546e-09) TERM(-2.0089029426546426e-07) TERM(1.1334404156830634e-06)
  TERM(-1.2522789061953959e-06) TERM(-2.0134933638703093e-05) TERM(0.00012805062395872252)
  TERM(-0.00021524166605274466) TERM(-0.0011651676268270008) TERM(0.007218943246239921)
  TERM(-0.009621971526040088) TERM(-0.04219773455553454) TERM(0.16653861138224896)
  TERM(-0.0420026350340953) TERM(-0.6558780715202536) TERM(0.5772156649015329)
  return fma(sum, z, 1);
}

/* gamma(x + 1) = x gamma(x) leads from near 1 to any x. The factors are exact, and their product is kept in two
 * doubles, so factorials are exact too. */
double tgamma(double x) {
#pragma STDC FP_CONTRACT OFF
  double whole = rint(x), z = x - whole;
  if (x != x || x > 171.6243769563027)
    return x * __builtin_inf();
  if (__builtin_fabs(x) < 0x1p-54)
    return 1 / x;
  if (x < 0 && x == whole)
    return __builtin_nan("");
  if (x < -190)
    return rint(x / 2) * 2 > x ? -0.0 : 0.0;
  /* For a negative x the product would overflow before the result vanishes. */
  double scale = x < 0 ? 0x1p-256 : 1, high = scale, low = 0;
  for (int k = whole > 0 ? 1 : whole, last = whole > 0 ? whole - 1 : 0; k <= last; k++) {
    double factor = z + k, product = high * factor;
    low = fma(low, factor, fma(high, factor, -product));
    high = product;
  }
  return whole > 0 ? (high + low) / reciprocal_gamma(z) : scale / ((high + low) * reciprocal_gamma(z));
}

float tgammaf(float x) { return tgamma(x); }
