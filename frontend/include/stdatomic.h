/* C11 7.17. */
#ifndef _STDATOMIC_H
#define _STDATOMIC_H

typedef enum memory_order {
  memory_order_relaxed = __ATOMIC_RELAXED,
  memory_order_consume = __ATOMIC_CONSUME,
  memory_order_acquire = __ATOMIC_ACQUIRE,
  memory_order_release = __ATOMIC_RELEASE,
  memory_order_acq_rel = __ATOMIC_ACQ_REL,
  memory_order_seq_cst = __ATOMIC_SEQ_CST
} memory_order;

typedef _Bool _Atomic atomic_bool;
typedef char _Atomic atomic_char;
typedef signed char _Atomic atomic_schar;
typedef unsigned char _Atomic atomic_uchar;
typedef short _Atomic atomic_short;
typedef unsigned short _Atomic atomic_ushort;
typedef int _Atomic atomic_int;
typedef unsigned _Atomic atomic_uint;
typedef long _Atomic atomic_long;
typedef unsigned long _Atomic atomic_ulong;
typedef long long _Atomic atomic_llong;
typedef unsigned long long _Atomic atomic_ullong;
typedef __CHAR16_TYPE__ _Atomic atomic_char16_t;
typedef __CHAR32_TYPE__ _Atomic atomic_char32_t;
typedef __WCHAR_TYPE__ _Atomic atomic_wchar_t;
typedef __INT_LEAST8_TYPE__ _Atomic atomic_int_least8_t;
typedef __UINT_LEAST8_TYPE__ _Atomic atomic_uint_least8_t;
typedef __INT_LEAST16_TYPE__ _Atomic atomic_int_least16_t;
typedef __UINT_LEAST16_TYPE__ _Atomic atomic_uint_least16_t;
typedef __INT_LEAST32_TYPE__ _Atomic atomic_int_least32_t;
typedef __UINT_LEAST32_TYPE__ _Atomic atomic_uint_least32_t;
typedef __INT_LEAST64_TYPE__ _Atomic atomic_int_least64_t;
typedef __UINT_LEAST64_TYPE__ _Atomic atomic_uint_least64_t;
typedef __INT_FAST8_TYPE__ _Atomic atomic_int_fast8_t;
typedef __UINT_FAST8_TYPE__ _Atomic atomic_uint_fast8_t;
typedef __INT_FAST16_TYPE__ _Atomic atomic_int_fast16_t;
typedef __UINT_FAST16_TYPE__ _Atomic atomic_uint_fast16_t;
typedef __INT_FAST32_TYPE__ _Atomic atomic_int_fast32_t;
typedef __UINT_FAST32_TYPE__ _Atomic atomic_uint_fast32_t;
typedef __INT_FAST64_TYPE__ _Atomic atomic_int_fast64_t;
typedef __UINT_FAST64_TYPE__ _Atomic atomic_uint_fast64_t;
typedef __INTPTR_TYPE__ _Atomic atomic_intptr_t;
typedef __UINTPTR_TYPE__ _Atomic atomic_uintptr_t;
typedef __SIZE_TYPE__ _Atomic atomic_size_t;
typedef __PTRDIFF_TYPE__ _Atomic atomic_ptrdiff_t;
typedef __INTMAX_TYPE__ _Atomic atomic_intmax_t;
typedef __UINTMAX_TYPE__ _Atomic atomic_uintmax_t;

#define ATOMIC_BOOL_LOCK_FREE 2
#define ATOMIC_CHAR_LOCK_FREE 2
#define ATOMIC_CHAR16_T_LOCK_FREE 2
#define ATOMIC_CHAR32_T_LOCK_FREE 2
#define ATOMIC_WCHAR_T_LOCK_FREE 2
#define ATOMIC_SHORT_LOCK_FREE 2
#define ATOMIC_INT_LOCK_FREE 2
#define ATOMIC_LONG_LOCK_FREE 2
#define ATOMIC_LLONG_LOCK_FREE 2
#define ATOMIC_POINTER_LOCK_FREE 2
#define atomic_is_lock_free(object) __atomic_is_lock_free(sizeof *(object), object)

#define ATOMIC_VAR_INIT(value) (value)
#define atomic_init(object, value) __atomic_store_n(object, value, __ATOMIC_RELAXED)
#define kill_dependency(value) ((void)0, (value))

#define atomic_load_explicit(object, order) __atomic_load_n(object, order)
#define atomic_store_explicit(object, value, order) __atomic_store_n(object, value, order)
#define atomic_exchange_explicit(object, value, order) __atomic_exchange_n(object, value, order)
#define atomic_compare_exchange_strong_explicit(object, expected, value, success, failure) \
  __atomic_compare_exchange_n(object, expected, value, 0, success, failure)
#define atomic_compare_exchange_weak_explicit(object, expected, value, success, failure) \
  __atomic_compare_exchange_n(object, expected, value, 1, success, failure)
#define atomic_fetch_add_explicit(object, value, order) __c11_atomic_fetch_add(object, value, order)
#define atomic_fetch_sub_explicit(object, value, order) __c11_atomic_fetch_sub(object, value, order)
#define atomic_fetch_or_explicit(object, value, order) __c11_atomic_fetch_or(object, value, order)
#define atomic_fetch_xor_explicit(object, value, order) __c11_atomic_fetch_xor(object, value, order)
#define atomic_fetch_and_explicit(object, value, order) __c11_atomic_fetch_and(object, value, order)

#define atomic_load(object) atomic_load_explicit(object, __ATOMIC_SEQ_CST)
#define atomic_store(object, value) atomic_store_explicit(object, value, __ATOMIC_SEQ_CST)
#define atomic_exchange(object, value) atomic_exchange_explicit(object, value, __ATOMIC_SEQ_CST)
#define atomic_compare_exchange_strong(object, expected, value) \
  atomic_compare_exchange_strong_explicit(object, expected, value, __ATOMIC_SEQ_CST, __ATOMIC_SEQ_CST)
#define atomic_compare_exchange_weak(object, expected, value) \
  atomic_compare_exchange_weak_explicit(object, expected, value, __ATOMIC_SEQ_CST, __ATOMIC_SEQ_CST)
#define atomic_fetch_add(object, value) atomic_fetch_add_explicit(object, value, __ATOMIC_SEQ_CST)
#define atomic_fetch_sub(object, value) atomic_fetch_sub_explicit(object, value, __ATOMIC_SEQ_CST)
#define atomic_fetch_or(object, value) atomic_fetch_or_explicit(object, value, __ATOMIC_SEQ_CST)
#define atomic_fetch_xor(object, value) atomic_fetch_xor_explicit(object, value, __ATOMIC_SEQ_CST)
#define atomic_fetch_and(object, value) atomic_fetch_and_explicit(object, value, __ATOMIC_SEQ_CST)

typedef struct atomic_flag {
  _Bool __is_set;
} atomic_flag;

#define ATOMIC_FLAG_INIT {0}

/* These are functions too, whose addresses a program may take. A macro keeps a constant order constant. */
#define atomic_thread_fence(order) __atomic_thread_fence(order)
#define atomic_signal_fence(order) __atomic_signal_fence(order)
#define atomic_flag_test_and_set_explicit(flag, order) __atomic_test_and_set(flag, order)
#define atomic_flag_clear_explicit(flag, order) __atomic_clear(flag, order)

static inline void (atomic_thread_fence)(memory_order __order) { __atomic_thread_fence(__order); }
static inline void (atomic_signal_fence)(memory_order __order) { __atomic_signal_fence(__order); }

static inline _Bool (atomic_flag_test_and_set_explicit)(volatile atomic_flag *__flag, memory_order __order) {
  return __atomic_test_and_set(__flag, __order);
}

static inline void (atomic_flag_clear_explicit)(volatile atomic_flag *__flag, memory_order __order) {
  __atomic_clear(__flag, __order);
}

static inline _Bool atomic_flag_test_and_set(volatile atomic_flag *__flag) {
  return __atomic_test_and_set(__flag, __ATOMIC_SEQ_CST);
}

static inline void atomic_flag_clear(volatile atomic_flag *__flag) { __atomic_clear(__flag, __ATOMIC_SEQ_CST); }

#endif
