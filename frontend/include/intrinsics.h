/* The usual intrinsics of SSE to AVX2, for <immintrin.h> and its kin. Each is written lane by lane in GNU C, so it needs
   no -m option and runs in a kernel too. A test compares every one with the processor's instruction. */
#ifndef __FERRY_INTRINSICS_H
#define __FERRY_INTRINSICS_H

#include <stdlib.h>

#define __VECTOR(name, lane, bytes) typedef lane name __attribute__((__vector_size__(bytes)));
#define __VECTORS(B) \
  __VECTOR(__ferry##B##i8, signed char, B) __VECTOR(__ferry##B##u8, unsigned char, B) \
  __VECTOR(__ferry##B##i16, short, B) __VECTOR(__ferry##B##u16, unsigned short, B) \
  __VECTOR(__ferry##B##i32, int, B) __VECTOR(__ferry##B##u32, unsigned, B) \
  __VECTOR(__ferry##B##i64, long long, B) __VECTOR(__ferry##B##u64, unsigned long long, B) \
  __VECTOR(__ferry##B##f32, float, B) __VECTOR(__ferry##B##f64, double, B)
__VECTORS(16)
__VECTORS(32)
typedef __ferry16f32 __m128, __m128_u __attribute__((__aligned__(1)));
typedef __ferry16f64 __m128d, __m128d_u __attribute__((__aligned__(1)));
typedef __ferry16i64 __m128i, __m128i_u __attribute__((__aligned__(1)));
typedef __ferry32f32 __m256, __m256_u __attribute__((__aligned__(1)));
typedef __ferry32f64 __m256d, __m256d_u __attribute__((__aligned__(1)));
typedef __ferry32i64 __m256i, __m256i_u __attribute__((__aligned__(1)));

#define _MM_SHUFFLE(d, c, b, a) ((d) << 6 | (c) << 4 | (b) << 2 | (a))
#define _MM_SHUFFLE2(b, a) ((b) << 1 | (a))
enum _mm_hint { _MM_HINT_NTA, _MM_HINT_T2, _MM_HINT_T1, _MM_HINT_T0 };
#define _CMP_EQ_OQ 0
#define _CMP_LT_OS 1
#define _CMP_LE_OS 2
#define _CMP_UNORD_Q 3
#define _CMP_NEQ_UQ 4
#define _CMP_NLT_US 5
#define _CMP_NLE_US 6
#define _CMP_ORD_Q 7
#define _CMP_EQ_UQ 8
#define _CMP_NGE_US 9
#define _CMP_NGT_US 10
#define _CMP_FALSE_OQ 11
#define _CMP_NEQ_OQ 12
#define _CMP_GE_OS 13
#define _CMP_GT_OS 14
#define _CMP_TRUE_UQ 15
#define _CMP_EQ_OS 16
#define _CMP_LT_OQ 17
#define _CMP_LE_OQ 18
#define _CMP_UNORD_S 19
#define _CMP_NEQ_US 20
#define _CMP_NLT_UQ 21
#define _CMP_NLE_UQ 22
#define _CMP_ORD_S 23
#define _CMP_EQ_US 24
#define _CMP_NGE_UQ 25
#define _CMP_NGT_UQ 26
#define _CMP_FALSE_OS 27
#define _CMP_NEQ_OS 28
#define _CMP_GE_OQ 29
#define _CMP_GT_OQ 30
#define _CMP_TRUE_US 31
#define _MM_FROUND_TO_NEAREST_INT 0
#define _MM_FROUND_TO_NEG_INF 1
#define _MM_FROUND_TO_POS_INF 2
#define _MM_FROUND_TO_ZERO 3
#define _MM_FROUND_CUR_DIRECTION 4
#define _MM_FROUND_NO_EXC 8
#define _MM_ROUND_NEAREST 0
#define _MM_ROUND_DOWN 0x2000
#define _MM_ROUND_UP 0x4000
#define _MM_ROUND_TOWARD_ZERO 0x6000
#define _MM_FLUSH_ZERO_OFF 0
#define _MM_FLUSH_ZERO_ON 0x8000
#define _MM_DENORMALS_ZERO_OFF 0
#define _MM_DENORMALS_ZERO_ON 0x40
#define _MM_GET_ROUNDING_MODE() (_mm_getcsr() & 0x6000)
#define _MM_GET_FLUSH_ZERO_MODE() (_mm_getcsr() & 0x8000)
#define _MM_GET_DENORMALS_ZERO_MODE() (_mm_getcsr() & 0x40)
#define _MM_SET_ROUNDING_MODE(mode) _mm_setcsr((_mm_getcsr() & ~0x6000) | (mode))
#define _MM_SET_FLUSH_ZERO_MODE(mode) _mm_setcsr((_mm_getcsr() & ~0x8000) | (mode))
#define _MM_SET_DENORMALS_ZERO_MODE(mode) _mm_setcsr((_mm_getcsr() & ~0x40) | (mode))

#define __INTRINSIC static __inline__ __attribute__((__always_inline__))
#define __COUNT(vector) ((int)(sizeof(vector) / sizeof(vector)[0]))
/* Returns an R, whose lanes as a T are `value` for each __i. */
#define __EACH(R, T, value) \
  T __r; \
  for (int __i = 0; __i < __COUNT(__r); __i++) __r[__i] = value; \
  return (R)__r;
/* In `value`, __x, __y and __z are the arguments as an S, and __n is the constant. */
#define __ONE(name, R, T, V, S, value) __INTRINSIC R name(V __a) { S __x = (S)__a; __EACH(R, T, value) }
#define __TWO(name, V, T, S, value) \
  __INTRINSIC V name(V __a, V __b) { S __x = (S)__a, __y = (S)__b; __EACH(V, T, value) }
#define __THREE(name, V, S, value) \
  __INTRINSIC V name(V __a, V __b, V __c) { S __x = (S)__a, __y = (S)__b, __z = (S)__c; __EACH(V, S, value) }
#define __ONE_BY(name, V, S, value) __INTRINSIC V name(V __a, const int __n) { S __x = (S)__a; __EACH(V, S, value) }
#define __TWO_BY(name, V, T, S, value) \
  __INTRINSIC V name(V __a, V __b, const int __n) { S __x = (S)__a, __y = (S)__b; __EACH(V, T, value) }
#define __SAME(name, V, S, value) __TWO(name, V, S, S, value)
#define __X __x[__i]
#define __Y __y[__i]
#define __Z __z[__i]
/* Shuffles stay within 16 bytes. These are the lanes in those, this lane's place there, and where they start. */
#define __GROUP ((int)(16 / sizeof __r[0]))
#define __PLACE (__i % __GROUP)
#define __START (__i - __PLACE)
#define __PAIR(operator) \
  (__PLACE < __GROUP / 2 ? __x[__i + __PLACE] operator __x[__i + __PLACE + 1] \
                         : __y[__i + __PLACE - __GROUP] operator __y[__i + __PLACE - __GROUP + 1])
#define __CLAMP(value, low, high) ((value) < (low) ? (low) : (value) > (high) ? (high) : (value))
#define __TO_INT(value) ((value) > -2147483649.0 && (value) < 2147483648.0 ? (int)(value) : -2147483647 - 1)
#define __TO_LONG(value) ((value) >= -0x1p63 && (value) < 0x1p63 ? (long long)(value) : -9223372036854775807 - 1)

#define __UNPACK(P, S, V, T) \
  __SAME(P##unpacklo_##S, V, T, __i % 2 ? __y[__START + __PLACE / 2] : __x[__START + __PLACE / 2]) \
  __SAME(P##unpackhi_##S, V, T, __i % 2 ? __y[__START + (__GROUP + __PLACE) / 2] : __x[__START + (__GROUP + __PLACE) / 2])
#define __SIGNS(name, V, T) \
  __INTRINSIC int name(V __a) { \
    T __x = (T)__a; \
    unsigned __signs = 0; \
    for (int __i = 0; __i < __COUNT(__x); __i++) __signs |= (unsigned)(__X < 0) << __i; \
    return __signs; \
  }

/* What takes a vector as a whole. E is what its pointers point to. */
#define __WHOLE(P, S, V, E, B) \
  __INTRINSIC V P##setzero_##S(void) { return (V){0}; } \
  __INTRINSIC V P##undefined_##S(void) { return (V){0}; } \
  __INTRINSIC V P##load_##S(const E *__p) { return *(const V *)__p; } \
  __INTRINSIC V P##loadu_##S(const E *__p) { return *(const V##_u *)__p; } \
  __INTRINSIC void P##store_##S(E *__p, V __a) { *(V *)__p = __a; } \
  __INTRINSIC void P##storeu_##S(E *__p, V __a) { *(V##_u *)__p = __a; } \
  __INTRINSIC void P##stream_##S(E *__p, V __a) { *(V *)__p = __a; } \
  __SAME(P##and_##S, V, __ferry##B##u64, __X & __Y) \
  __SAME(P##andnot_##S, V, __ferry##B##u64, ~__X & __Y) \
  __SAME(P##or_##S, V, __ferry##B##u64, __X | __Y) \
  __SAME(P##xor_##S, V, __ferry##B##u64, __X ^ __Y)

/* I has integers as wide as the lanes, and F ends the names of their mathematical functions. */
#define __REALS(P, S, V, E, B, I, F) \
  __WHOLE(P, S, V, E, B) \
  __UNPACK(P, S, V, V) \
  __SIGNS(P##movemask_##S, V, I) \
  __INTRINSIC V P##set1_##S(E __e) { __EACH(V, V, __e) } \
  __SAME(P##add_##S, V, V, __X + __Y) \
  __SAME(P##sub_##S, V, V, __X - __Y) \
  __SAME(P##mul_##S, V, V, __X * __Y) \
  __SAME(P##div_##S, V, V, __X / __Y) \
  __SAME(P##min_##S, V, V, __X < __Y ? __X : __Y) \
  __SAME(P##max_##S, V, V, __X > __Y ? __X : __Y) \
  __SAME(P##addsub_##S, V, V, __i % 2 ? __X + __Y : __X - __Y) \
  __SAME(P##hadd_##S, V, V, __PAIR(+)) \
  __SAME(P##hsub_##S, V, V, __PAIR(-)) \
  __ONE(P##sqrt_##S, V, V, V, V, __builtin_sqrt##F(__X)) \
  __ONE(P##floor_##S, V, V, V, V, __builtin_floor##F(__X)) \
  __ONE(P##ceil_##S, V, V, V, V, __builtin_ceil##F(__X)) \
  __ONE_BY(P##round_##S, V, V, \
           __n & 4 ? __builtin_rint##F(__X) : __n % 4 == 1 ? __builtin_floor##F(__X) \
           : __n % 4 == 2 ? __builtin_ceil##F(__X) : __n % 4 == 3 ? __builtin_trunc##F(__X) \
           : __builtin_fabs##F(__X - __builtin_trunc##F(__X)) == 0.5f ? 2 * __builtin_round##F(__X / 2) : __builtin_round##F(__X)) \
  __THREE(P##fmadd_##S, V, V, __builtin_fma##F(__X, __Y, __Z)) \
  __THREE(P##fmsub_##S, V, V, __builtin_fma##F(__X, __Y, -__Z)) \
  __THREE(P##fnmadd_##S, V, V, __builtin_fma##F(-__X, __Y, __Z)) \
  __THREE(P##fnmsub_##S, V, V, __builtin_fma##F(-__X, __Y, -__Z)) \
  __THREE(P##fmaddsub_##S, V, V, __builtin_fma##F(__X, __Y, __i % 2 ? __Z : -__Z)) \
  __THREE(P##fmsubadd_##S, V, V, __builtin_fma##F(__X, __Y, __i % 2 ? -__Z : __Z)) \
  __INTRINSIC int P##testz_##S(V __a, V __b) { return !P##movemask_##S(P##and_##S(__a, __b)); } \
  __INTRINSIC int P##testc_##S(V __a, V __b) { return !P##movemask_##S(P##andnot_##S(__a, __b)); } \
  __THREE(P##blendv_##S, V, I, __Z < 0 ? __Y : __X) \
  __TWO_BY(P##blend_##S, V, V, V, __n >> __i & 1 ? __Y : __X) \
  /* Each digit says for one predicate whether it holds if less, equal, greater or unordered. */ \
  __TWO_BY(P##cmp_##S, V, I, V, -(int)(0xf4650b9a7ced8312 >> (__n % 16 * 4 + (__X < __Y ? 0 : __X == __Y ? 1 : __X > __Y ? 2 : 3)) & 1))

/* Shifts every lane by the low 64 bits of a vector. */
#define __BY_VECTOR(P, V, name, W) \
  __INTRINSIC V P##name##_epi##W(V __a, __m128i __b) { \
    return P##name##i_epi##W(__a, (unsigned long long)__b[0] < W ? (int)__b[0] : W); \
  }
#define __SHIFTS(P, V, B, W) \
  __ONE_BY(P##slli_epi##W, V, __ferry##B##u##W, (unsigned)__n < W ? (unsigned long long)__X << (__n & (W - 1)) : 0) \
  __ONE_BY(P##srli_epi##W, V, __ferry##B##u##W, (unsigned)__n < W ? __X >> (__n & (W - 1)) : 0) \
  __BY_VECTOR(P, V, sll, W) __BY_VECTOR(P, V, srl, W)
#define __ANY_WIDTH(P, V, B, W, L) \
  __ONE(P##broadcast##L##_epi##W, V, __ferry##B##i##W, __m128i, __ferry16i##W, __x[0]) \
  __UNPACK(P, epi##W, V, __ferry##B##u##W) \
  __SAME(P##add_epi##W, V, __ferry##B##u##W, __X + __Y) \
  __SAME(P##sub_epi##W, V, __ferry##B##u##W, __X - __Y) \
  __SAME(P##cmpeq_epi##W, V, __ferry##B##i##W, -(__X == __Y)) \
  __SAME(P##cmpgt_epi##W, V, __ferry##B##i##W, -(__X > __Y))
#define __BELOW_64(P, V, B, W, L, E) \
  __ANY_WIDTH(P, V, B, W, L) \
  __SAME(P##sign_epi##W, V, __ferry##B##i##W, __Y < 0 ? -(unsigned)__X : __Y ? __X : 0) \
  __INTRINSIC V P##set1_epi##W(E __e) { __EACH(V, __ferry##B##i##W, __e) } \
  __ONE(P##abs_epi##W, V, __ferry##B##u##W, V, __ferry##B##i##W, __X < 0 ? -(unsigned)__X : __X) \
  __SAME(P##min_epi##W, V, __ferry##B##i##W, __X < __Y ? __X : __Y) \
  __SAME(P##max_epi##W, V, __ferry##B##i##W, __X > __Y ? __X : __Y) \
  __SAME(P##min_epu##W, V, __ferry##B##u##W, __X < __Y ? __X : __Y) \
  __SAME(P##max_epu##W, V, __ferry##B##u##W, __X > __Y ? __X : __Y)
/* The lanes of 8 and 16 bits, whose largest signed value is M, and which are packed from those of W2 bits. */
#define __SATURATING(P, V, B, W, W2, M) \
  __SAME(P##adds_epi##W, V, __ferry##B##i##W, __CLAMP(__X + __Y, -M - 1, M)) \
  __SAME(P##subs_epi##W, V, __ferry##B##i##W, __CLAMP(__X - __Y, -M - 1, M)) \
  __SAME(P##adds_epu##W, V, __ferry##B##u##W, __CLAMP(__X + __Y, 0, 2 * M + 1)) \
  __SAME(P##subs_epu##W, V, __ferry##B##u##W, __CLAMP(__X - __Y, 0, 2 * M + 1)) \
  __SAME(P##avg_epu##W, V, __ferry##B##u##W, (__X + __Y + 1) >> 1) \
  __TWO(P##packs_epi##W2, V, __ferry##B##i##W, __ferry##B##i##W2, __CLAMP(__PACKED, -M - 1, M)) \
  __TWO(P##packus_epi##W2, V, __ferry##B##u##W, __ferry##B##i##W2, __CLAMP(__PACKED, 0, 2 * M + 1))
#define __PACKED (__PLACE < __GROUP / 2 ? __x[__START / 2 + __PLACE] : __y[__START / 2 + __PLACE - __GROUP / 2])
#define __WIDEN(P, V, B, W, W2) \
  __ONE(P##cvtepi##W##_epi##W2, V, __ferry##B##i##W2, __m128i, __ferry16i##W, __X) \
  __ONE(P##cvtepu##W##_epi##W2, V, __ferry##B##i##W2, __m128i, __ferry16u##W, __X)
#define __TERM(k) (__n >> (4 + k) & 1 ? __x[__START + k] * __y[__START + k] : 0)
#define __DISTANCE(k) (__x[8 * __i + k] > __y[8 * __i + k] ? __x[8 * __i + k] - __y[8 * __i + k] : __y[8 * __i + k] - __x[8 * __i + k])
/* The indices come in an I, whose lanes are those of a J. */
#define __GATHERED(E, J) *(const E *)((const char *)__p + (long)((J)__a)[__i] * __n)
#define __GATHER(P, name, V, T, E, I, J, M) \
  __INTRINSIC V P##name(const E *__p, I __a, const int __n) { __EACH(V, T, __i < __COUNT((J)__a) ? __GATHERED(E, J) : 0) } \
  __INTRINSIC V P##mask_##name(V __b, const E *__p, I __a, V __m, const int __n) { \
    __EACH(V, T, __i >= __COUNT((J)__a) ? 0 : ((M)__m)[__i] < 0 ? __GATHERED(E, J) : ((T)__b)[__i]) \
  }

#define __INSERT(P, V, B, W, E) \
  __INTRINSIC V P##insert_epi##W(V __a, E __e, const int __n) { __ferry##B##i##W __x = (__ferry##B##i##W)__a; __x[__n] = __e; return (V)__x; }
#define __MASKED(P, S, V, T, E, M, I) \
  __INTRINSIC V P##maskload_##S(const E *__p, M __m) { __EACH(V, T, ((I)__m)[__i] < 0 ? __p[__i] : 0) } \
  __INTRINSIC void P##maskstore_##S(E *__p, M __m, V __a) { \
    for (int __i = 0; __i < __COUNT((T)__a); __i++) \
      if (((I)__m)[__i] < 0) __p[__i] = ((T)__a)[__i]; \
  }

/* All that both widths have. F, D and V are their vectors of floats, doubles and integers. */
#define __WIDTH(P, S, B, F, D, V) \
  __REALS(P, ps, F, float, B, __ferry##B##i32, f) \
  __REALS(P, pd, D, double, B, __ferry##B##i64, ) \
  __WHOLE(P, S, V, V##_u, B) \
  __BELOW_64(P, V, B, 8, b, char) __BELOW_64(P, V, B, 16, w, short) __BELOW_64(P, V, B, 32, d, int) __ANY_WIDTH(P, V, B, 64, q) \
  __SATURATING(P, V, B, 8, 16, 127) __SATURATING(P, V, B, 16, 32, 32767) \
  __SHIFTS(P, V, B, 16) __SHIFTS(P, V, B, 32) __SHIFTS(P, V, B, 64) \
  __WIDEN(P, V, B, 8, 16) __WIDEN(P, V, B, 8, 32) __WIDEN(P, V, B, 8, 64) \
  __WIDEN(P, V, B, 16, 32) __WIDEN(P, V, B, 16, 64) __WIDEN(P, V, B, 32, 64) \
  __SIGNS(P##movemask_epi8, V, __ferry##B##i8) \
  __GATHER(P, i32gather_ps, F, F, float, V, __ferry##B##i32, __ferry##B##i32) \
  __GATHER(P, i32gather_pd, D, D, double, __m128i, __ferry16i32, V) \
  __GATHER(P, i32gather_epi32, V, __ferry##B##i32, int, V, __ferry##B##i32, __ferry##B##i32) \
  __GATHER(P, i32gather_epi64, V, V, long long, __m128i, __ferry16i32, V) \
  __GATHER(P, i64gather_ps, __m128, __m128, float, V, V, __ferry16i32) \
  __GATHER(P, i64gather_pd, D, D, double, V, V, V) \
  __GATHER(P, i64gather_epi32, __m128i, __ferry16i32, int, V, V, __ferry16i32) \
  __GATHER(P, i64gather_epi64, V, V, long long, V, V, V) \
  __INTRINSIC V P##lddqu_##S(const V##_u *__p) { return *__p; } \
  __INTRINSIC V P##stream_load_##S(const V *__p) { return *__p; } \
  __INTRINSIC F P##permutevar_ps(F __a, V __b) { __EACH(F, F, __a[__START + (((__ferry##B##i32)__b)[__i] & 3)]) } \
  __INTRINSIC D P##permutevar_pd(D __a, V __b) { __EACH(D, D, __a[__START + (__b[__i] >> 1 & 1)]) } \
  __ONE(P##broadcastss_ps, F, F, __m128, __m128, __x[0]) \
  __ONE(P##broadcastsd_pd, D, D, __m128d, __m128d, __x[0]) \
  __INTRINSIC V P##set1_epi64x(long long __e) { __EACH(V, V, __e) } \
  __INTRINSIC F P##broadcast_ss(const float *__p) { __EACH(F, F, *__p) } \
  __INTRINSIC F P##castpd_ps(D __a) { return (F)__a; } \
  __INTRINSIC D P##castps_pd(F __a) { return (D)__a; } \
  __INTRINSIC V P##castps_##S(F __a) { return (V)__a; } \
  __INTRINSIC V P##castpd_##S(D __a) { return (V)__a; } \
  __INTRINSIC F P##cast##S##_ps(V __a) { return (F)__a; } \
  __INTRINSIC D P##cast##S##_pd(V __a) { return (D)__a; } \
  __INTRINSIC float P##cvtss_f32(F __a) { return __a[0]; } \
  __INTRINSIC double P##cvtsd_f64(D __a) { return __a[0]; } \
  __INTRINSIC int P##cvt##S##_si32(V __a) { return (int)__a[0]; } \
  __INTRINSIC int P##extract_epi8(V __a, const int __n) { return ((__ferry##B##u8)__a)[__n]; } \
  __INTRINSIC int P##extract_epi16(V __a, const int __n) { return ((__ferry##B##u16)__a)[__n]; } \
  __INTRINSIC int P##extract_epi32(V __a, const int __n) { return ((__ferry##B##i32)__a)[__n]; } \
  __INTRINSIC long long P##extract_epi64(V __a, const int __n) { return __a[__n]; } \
  __INSERT(P, V, B, 8, int) __INSERT(P, V, B, 16, int) __INSERT(P, V, B, 32, int) __INSERT(P, V, B, 64, long long) \
  __MASKED(P, ps, F, F, float, V, __ferry##B##i32) __MASKED(P, pd, D, D, double, V, V) \
  __MASKED(P, epi32, V, __ferry##B##i32, int, V, __ferry##B##i32) __MASKED(P, epi64, V, V, long long, V, V) \
  __INTRINSIC int P##testz_##S(V __a, V __b) { \
    long long __common = 0; \
    for (int __i = 0; __i < __COUNT(__a); __i++) __common |= __a[__i] & __b[__i]; \
    return !__common; \
  } \
  __INTRINSIC int P##testc_##S(V __a, V __b) { return P##testz_##S(~__a, __b); } \
  __INTRINSIC int P##testnzc_##S(V __a, V __b) { return !P##testz_##S(__a, __b) && !P##testc_##S(__a, __b); } \
  __TWO_BY(P##dp_ps, F, F, F, __n >> __PLACE & 1 ? (__TERM(0) + __TERM(1)) + (__TERM(2) + __TERM(3)) : 0) \
  __ONE(P##rcp_ps, F, F, F, F, 1 / __X) \
  __ONE(P##rsqrt_ps, F, F, F, F, 1 / __builtin_sqrtf(__X)) \
  __ONE(P##moveldup_ps, F, F, F, F, __x[__i & ~1]) \
  __ONE(P##movehdup_ps, F, F, F, F, __x[__i | 1]) \
  __ONE(P##movedup_pd, D, D, D, D, __x[__i & ~1]) \
  __ONE(P##cvtepi32_ps, F, F, V, __ferry##B##i32, __X) \
  __ONE(P##cvtepi32_pd, D, D, __m128i, __ferry16i32, __X) \
  __ONE(P##cvtps_pd, D, D, __m128, __m128, __X) \
  __ONE(P##cvtpd_ps, __m128, __m128, D, D, __i < __COUNT(__x) ? __X : 0) \
  __ONE(P##cvttps_epi32, V, __ferry##B##i32, F, F, __TO_INT(__X)) \
  __ONE(P##cvtps_epi32, V, __ferry##B##i32, F, F, __TO_INT(__builtin_rintf(__X))) \
  __ONE(P##cvttpd_epi32, __m128i, __ferry16i32, D, D, __i < __COUNT(__x) ? __TO_INT(__X) : 0) \
  __ONE(P##cvtpd_epi32, __m128i, __ferry16i32, D, D, __i < __COUNT(__x) ? __TO_INT(__builtin_rint(__X)) : 0) \
  __ONE_BY(P##permute_ps, F, F, __x[__START + (__n >> 2 * __PLACE & 3)]) \
  __ONE_BY(P##permute_pd, D, D, __x[__START + (__n >> __i & 1)]) \
  __ONE_BY(P##shuffle_epi32, V, __ferry##B##i32, __x[__START + (__n >> 2 * __PLACE & 3)]) \
  __ONE_BY(P##shufflelo_epi16, V, __ferry##B##i16, __PLACE < 4 ? __x[__START + (__n >> 2 * __PLACE & 3)] : __X) \
  __ONE_BY(P##shufflehi_epi16, V, __ferry##B##i16, __PLACE < 4 ? __X : __x[__START + 4 + (__n >> 2 * (__PLACE - 4) & 3)]) \
  __ONE_BY(P##srai_epi16, V, __ferry##B##i16, __X >> ((unsigned)__n < 16 ? __n : 15)) \
  __ONE_BY(P##srai_epi32, V, __ferry##B##i32, __X >> ((unsigned)__n < 32 ? __n : 31)) \
  __BY_VECTOR(P, V, sra, 16) __BY_VECTOR(P, V, sra, 32) \
  __ONE_BY(P##slli_##S, V, __ferry##B##u8, __PLACE >= __n ? __x[__i - __n] : 0) \
  __ONE_BY(P##srli_##S, V, __ferry##B##u8, __PLACE + __n < 16 ? __x[__i + __n] : 0) \
  __TWO_BY(P##shuffle_ps, F, F, F, (__PLACE < 2 ? __x : __y)[__START + (__n >> 2 * __PLACE & 3)]) \
  __TWO_BY(P##shuffle_pd, D, D, D, (__PLACE < 1 ? __x : __y)[__START + (__n >> __i & 1)]) \
  __TWO_BY(P##blend_epi16, V, __ferry##B##i16, __ferry##B##i16, __n >> __PLACE & 1 ? __Y : __X) \
  __TWO_BY(P##blend_epi32, V, __ferry##B##i32, __ferry##B##i32, __n >> __i & 1 ? __Y : __X) \
  __TWO_BY(P##alignr_epi8, V, __ferry##B##u8, __ferry##B##u8, \
           __PLACE + __n < 16 ? __y[__i + __n] : __PLACE + __n < 32 ? __x[__i + __n - 16] : 0) \
  __THREE(P##blendv_epi8, V, __ferry##B##i8, __Z < 0 ? __Y : __X) \
  __SAME(P##shuffle_epi8, V, __ferry##B##i8, __Y < 0 ? 0 : __x[__START + (__Y & 15)]) \
  __SAME(P##hadd_epi16, V, __ferry##B##u16, __PAIR(+)) \
  __SAME(P##hadd_epi32, V, __ferry##B##u32, __PAIR(+)) \
  __SAME(P##hsub_epi16, V, __ferry##B##u16, __PAIR(-)) \
  __SAME(P##hsub_epi32, V, __ferry##B##u32, __PAIR(-)) \
  __SAME(P##hadds_epi16, V, __ferry##B##i16, __CLAMP(__PAIR(+), -32768, 32767)) \
  __SAME(P##hsubs_epi16, V, __ferry##B##i16, __CLAMP(__PAIR(-), -32768, 32767)) \
  __SAME(P##sllv_epi64, V, __ferry##B##u64, __Y < 64 ? __X << __Y : 0) \
  __SAME(P##srlv_epi64, V, __ferry##B##u64, __Y < 64 ? __X >> __Y : 0) \
  __SAME(P##srav_epi32, V, __ferry##B##i32, __X >> ((unsigned)__Y < 32 ? __Y : 31)) \
  __SAME(P##sllv_epi32, V, __ferry##B##u32, __Y < 32 ? __X << __Y : 0) \
  __SAME(P##srlv_epi32, V, __ferry##B##u32, __Y < 32 ? __X >> __Y : 0) \
  __SAME(P##mullo_epi16, V, __ferry##B##i16, __X * __Y) \
  __SAME(P##mulhi_epi16, V, __ferry##B##i16, __X * __Y >> 16) \
  __SAME(P##mulhi_epu16, V, __ferry##B##u16, (unsigned)__X * __Y >> 16) \
  __SAME(P##mulhrs_epi16, V, __ferry##B##i16, (__X * __Y + 0x4000) >> 15) \
  __TWO(P##maddubs_epi16, V, __ferry##B##i16, __ferry##B##i8, \
        __CLAMP((__x[2 * __i] & 255) * __y[2 * __i] + (__x[2 * __i + 1] & 255) * __y[2 * __i + 1], -32768, 32767)) \
  __SAME(P##mullo_epi32, V, __ferry##B##u32, __X * __Y) \
  __TWO(P##mul_epi32, V, V, __ferry##B##i32, (long long)__x[2 * __i] * __y[2 * __i]) \
  __TWO(P##mul_epu32, V, V, __ferry##B##u32, (unsigned long long)__x[2 * __i] * __y[2 * __i]) \
  __TWO(P##madd_epi16, V, __ferry##B##u32, __ferry##B##i16, \
        (unsigned)(__x[2 * __i] * __y[2 * __i]) + __x[2 * __i + 1] * __y[2 * __i + 1]) \
  __TWO(P##sad_epu8, V, V, __ferry##B##u8, \
        __DISTANCE(0) + __DISTANCE(1) + __DISTANCE(2) + __DISTANCE(3) + __DISTANCE(4) + __DISTANCE(5) + __DISTANCE(6) + __DISTANCE(7))

__WIDTH(_mm_, si128, 16, __m128, __m128d, __m128i)
__WIDTH(_mm256_, si256, 32, __m256, __m256d, __m256i)

/* `set` takes the lanes from the last to the first, and `setr` in their order. */
#define __SET2(P, S, V, T, E) __INTRINSIC V P##set_##S(E __b, E __a) { return (V)(T){__a, __b}; }
#define __SET4(P, S, V, T, E) \
  __INTRINSIC V P##set_##S(E __d, E __c, E __b, E __a) { return (V)(T){__a, __b, __c, __d}; } \
  __INTRINSIC V P##setr_##S(E __a, E __b, E __c, E __d) { return (V)(T){__a, __b, __c, __d}; }
#define __SET8(P, S, V, T, E) \
  __INTRINSIC V P##set_##S(E __h, E __g, E __f, E __e, E __d, E __c, E __b, E __a) { \
    return (V)(T){__a, __b, __c, __d, __e, __f, __g, __h}; \
  } \
  __INTRINSIC V P##setr_##S(E __a, E __b, E __c, E __d, E __e, E __f, E __g, E __h) { \
    return (V)(T){__a, __b, __c, __d, __e, __f, __g, __h}; \
  }
#define __SET16(P, S, V, T, E) \
  __INTRINSIC V P##set_##S(E __p, E __o, E __n, E __m, E __l, E __k, E __j, E __i, \
                           E __h, E __g, E __f, E __e, E __d, E __c, E __b, E __a) { \
    return (V)(T){__a, __b, __c, __d, __e, __f, __g, __h, __i, __j, __k, __l, __m, __n, __o, __p}; \
  } \
  __INTRINSIC V P##setr_##S(E __a, E __b, E __c, E __d, E __e, E __f, E __g, E __h, \
                            E __i, E __j, E __k, E __l, E __m, E __n, E __o, E __p) { \
    return (V)(T){__a, __b, __c, __d, __e, __f, __g, __h, __i, __j, __k, __l, __m, __n, __o, __p}; \
  }
__SET2(_mm_, pd, __m128d, __m128d, double)
__SET2(_mm_, epi64x, __m128i, __m128i, long long)
__SET4(_mm_, ps, __m128, __m128, float)
__SET4(_mm_, epi32, __m128i, __ferry16i32, int)
__SET8(_mm_, epi16, __m128i, __ferry16i16, short)
__SET16(_mm_, epi8, __m128i, __ferry16i8, char)
__SET4(_mm256_, pd, __m256d, __m256d, double)
__SET4(_mm256_, epi64x, __m256i, __m256i, long long)
__SET8(_mm256_, ps, __m256, __m256, float)
__SET8(_mm256_, epi32, __m256i, __ferry32i32, int)
__SET16(_mm256_, epi16, __m256i, __ferry32i16, short)
__INTRINSIC __m128d _mm_setr_pd(double __a, double __b) { return (__m128d){__a, __b}; }

/* What only 16 bytes have. S1 ends the names of the forms for the first lane alone. */
#define __FIRST_LANE(name, S, S1, V) \
  __INTRINSIC V _mm_##name##_##S1(V __a, V __b) { __a[0] = _mm_##name##_##S(_mm_set1_##S(__a[0]), _mm_set1_##S(__b[0]))[0]; return __a; }
#define __COMPARISON(name, S, S1, V, I, holds) __TWO(_mm_cmp##name##_##S, V, I, V, -(holds)) __FIRST_LANE(cmp##name, S, S1, V)
#define __RELATION(name, S, S1, V, I, operator) \
  __COMPARISON(name, S, S1, V, I, __X operator __Y) \
  __COMPARISON(n##name, S, S1, V, I, !(__X operator __Y)) \
  __ON_FIRST(name, S1, V, operator)
#define __ON_FIRST(name, S1, V, operator) \
  __INTRINSIC int _mm_comi##name##_##S1(V __a, V __b) { return __a[0] operator __b[0]; } \
  __INTRINSIC int _mm_ucomi##name##_##S1(V __a, V __b) { return __a[0] operator __b[0]; }
#define __FUSED(name, S, S1, V) \
  __INTRINSIC V _mm_##name##_##S1(V __a, V __b, V __c) { __a[0] = _mm_##name##_##S(__a, __b, __c)[0]; return __a; }
#define __NARROW(S, S1, V, E, I) \
  __RELATION(eq, S, S1, V, I, ==) __ON_FIRST(neq, S1, V, !=) \
  __RELATION(lt, S, S1, V, I, <) __RELATION(le, S, S1, V, I, <=) \
  __RELATION(gt, S, S1, V, I, >) __RELATION(ge, S, S1, V, I, >=) \
  __COMPARISON(ord, S, S1, V, I, !__builtin_isunordered(__X, __Y)) \
  __COMPARISON(unord, S, S1, V, I, __builtin_isunordered(__X, __Y)) \
  __FUSED(fmadd, S, S1, V) __FUSED(fmsub, S, S1, V) __FUSED(fnmadd, S, S1, V) __FUSED(fnmsub, S, S1, V) \
  __INTRINSIC V _mm_cmp_##S1(V __a, V __b, const int __n) { __a[0] = _mm_cmp_##S(__a, __b, __n)[0]; return __a; } \
  __INTRINSIC V _mm_round_##S1(V __a, V __b, const int __n) { __a[0] = _mm_round_##S(__b, __n)[0]; return __a; } \
  __INTRINSIC V _mm_floor_##S1(V __a, V __b) { return _mm_round_##S1(__a, __b, _MM_FROUND_TO_NEG_INF); } \
  __INTRINSIC V _mm_ceil_##S1(V __a, V __b) { return _mm_round_##S1(__a, __b, _MM_FROUND_TO_POS_INF); } \
  __INTRINSIC V _mm_loadr_##S(const E *__p) { __EACH(V, V, __p[__GROUP - 1 - __i]) } \
  __INTRINSIC void _mm_storer_##S(E *__p, V __a) { *(V *)__p = _mm_loadr_##S(&__a[0]); } \
  __INTRINSIC void _mm_store1_##S(E *__p, V __a) { *(V *)__p = _mm_set1_##S(__a[0]); } \
  __INTRINSIC V _mm_cvtsi32_##S1(V __a, int __e) { __a[0] = __e; return __a; } \
  __INTRINSIC V _mm_cvtsi64_##S1(V __a, long long __e) { __a[0] = __e; return __a; } \
  __INTRINSIC long long _mm_cvtt##S1##_si64(V __a) { return __TO_LONG(__a[0]); } \
  __INTRINSIC long long _mm_cvt##S1##_si64(V __a) { return __TO_LONG(__builtin_rint(__a[0])); } \
  __FIRST_LANE(add, S, S1, V) __FIRST_LANE(sub, S, S1, V) __FIRST_LANE(mul, S, S1, V) \
  __FIRST_LANE(div, S, S1, V) __FIRST_LANE(min, S, S1, V) __FIRST_LANE(max, S, S1, V) \
  __INTRINSIC V _mm_move_##S1(V __a, V __b) { __a[0] = __b[0]; return __a; } \
  __INTRINSIC V _mm_set_##S1(E __e) { return (V){__e}; } \
  __INTRINSIC V _mm_load_##S1(const E *__p) { return (V){*__p}; } \
  __INTRINSIC V _mm_load1_##S(const E *__p) { return _mm_set1_##S(*__p); } \
  __INTRINSIC void _mm_store_##S1(E *__p, V __a) { *__p = __a[0]; } \
  __INTRINSIC int _mm_cvtt##S1##_si32(V __a) { return __TO_INT(__a[0]); } \
  __INTRINSIC int _mm_cvt##S1##_si32(V __a) { return __TO_INT(__builtin_rint(__a[0])); }
__NARROW(ps, ss, __m128, float, __ferry16i32)
__NARROW(pd, sd, __m128d, double, __ferry16i64)
__SAME(_mm_movehl_ps, __m128, __m128, __i < 2 ? __y[__i + 2] : __X)
__SAME(_mm_movelh_ps, __m128, __m128, __i < 2 ? __X : __y[__i - 2])
__SAME(_mm_cmplt_epi8, __m128i, __ferry16i8, -(__X < __Y))
__SAME(_mm_cmplt_epi16, __m128i, __ferry16i16, -(__X < __Y))
__SAME(_mm_cmplt_epi32, __m128i, __ferry16i32, -(__X < __Y))
__TWO_BY(_mm_dp_pd, __m128d, __m128d, __m128d, __n >> __i & 1 ? __TERM(0) + __TERM(1) : 0)
__TWO_BY(_mm_insert_ps, __m128, __m128, __m128, __n >> __i & 1 ? 0 : __i == (__n >> 4 & 3) ? __y[__n >> 6 & 3] : __X)
__INTRINSIC int _mm_extract_ps(__m128 __a, const int __n) { return ((__ferry16i32)__a)[__n]; }
__INTRINSIC __m128 _mm_cvtsd_ss(__m128 __a, __m128d __b) { __a[0] = __b[0]; return __a; }
__INTRINSIC __m128d _mm_cvtss_sd(__m128d __a, __m128 __b) { __a[0] = __b[0]; return __a; }
__INTRINSIC __m128d _mm_sqrt_sd(__m128d __a, __m128d __b) { __a[0] = __builtin_sqrt(__b[0]); return __a; }
__INTRINSIC __m128 _mm_rcp_ss(__m128 __a) { __a[0] = 1 / __a[0]; return __a; }
__INTRINSIC __m128 _mm_rsqrt_ss(__m128 __a) { __a[0] = 1 / __builtin_sqrtf(__a[0]); return __a; }
__INTRINSIC __m128i _mm_move_epi64(__m128i __a) { return (__m128i){__a[0]}; }
__INTRINSIC int _mm_test_all_ones(__m128i __a) { return _mm_testz_si128(~__a, ~__a); }
__INTRINSIC void _mm_stream_si32(int *__p, int __e) { *__p = __e; }
__INTRINSIC void _mm_stream_si64(long long *__p, long long __e) { *__p = __e; }
__INTRINSIC __m128d _mm_loadl_pd(__m128d __a, const double *__p) { __a[0] = *__p; return __a; }
__INTRINSIC __m128d _mm_loadh_pd(__m128d __a, const double *__p) { __a[1] = *__p; return __a; }
__INTRINSIC void _mm_storel_pd(double *__p, __m128d __a) { *__p = __a[0]; }
__INTRINSIC void _mm_storeh_pd(double *__p, __m128d __a) { *__p = __a[1]; }
__INTRINSIC __m128 _mm_sqrt_ss(__m128 __a) { __a[0] = __builtin_sqrtf(__a[0]); return __a; }
__INTRINSIC __m128i _mm_cvtsi32_si128(int __e) { return (__m128i)(__ferry16i32){__e}; }
__INTRINSIC __m128i _mm_cvtsi64_si128(long long __e) { return (__m128i){__e}; }
__INTRINSIC long long _mm_cvtsi128_si64(__m128i __a) { return __a[0]; }
#define __LOW_BYTES(name, E, count) \
  __INTRINSIC __m128i _mm_load##name(const E *__p) { __m128i __r = {0}; __builtin_memcpy(&__r, __p, count); return __r; } \
  __INTRINSIC void _mm_store##name(E *__p, __m128i __a) { __builtin_memcpy(__p, &__a, count); }
__LOW_BYTES(l_epi64, __m128i_u, 8) __LOW_BYTES(u_si64, void, 8) __LOW_BYTES(u_si32, void, 4) __LOW_BYTES(u_si16, void, 2)
#define _mm_set_ps1 _mm_set1_ps
#define _mm_set_pd1 _mm_set1_pd
#define _mm_load_ps1 _mm_load1_ps
#define _mm_load_pd1 _mm_load1_pd
#define _mm_loaddup_pd _mm_load1_pd
#define _mm_store_ps1 _mm_store1_ps
#define _mm_store_pd1 _mm_store1_pd
#define _mm_bslli_si128 _mm_slli_si128
#define _mm_bsrli_si128 _mm_srli_si128
#define _mm_test_all_zeros _mm_testz_si128
#define _mm_test_mix_ones_zeros _mm_testnzc_si128
#define _MM_TRANSPOSE4_PS(a, b, c, d) do { \
    __m128 __rows[] = {a, b, c, d}, *__columns[] = {&(a), &(b), &(c), &(d)}; \
    for (int __i = 0; __i < 4; __i++) *__columns[__i] = (__m128){__rows[0][__i], __rows[1][__i], __rows[2][__i], __rows[3][__i]}; \
  } while (0)

/* What only 32 bytes have. H is the vector of half the size, S1 and M end its names, and E is what its pointers point to. */
#define __HALVES(S, S1, X, M, V, H, E) \
  __ONE(_mm256_zext##S1##_##X, V, V, H, H, __i < __COUNT(__x) ? __X : 0) \
  __INTRINSIC V _mm256_setr_##M(H __a, H __b) { __EACH(V, V, (__i < __GROUP ? __a : __b)[__PLACE]) } \
  __INTRINSIC V _mm256_set_##M(H __b, H __a) { return _mm256_setr_##M(__a, __b); } \
  __INTRINSIC V _mm256_loadu2_##M(const E *__q, const E *__p) { return _mm256_setr_##M(*(const H##_u *)__p, *(const H##_u *)__q); } \
  __ONE(_mm256_cast##X##_##S1, H, H, V, V, __X) \
  __ONE(_mm256_cast##S1##_##X, V, V, H, H, __i < __COUNT(__x) ? __X : 0) \
  __INTRINSIC H _mm256_extractf128_##S(V __a, const int __n) { __EACH(H, H, __a[__n % 2 * __COUNT(__r) + __i]) } \
  __INTRINSIC V _mm256_insertf128_##S(V __a, H __b, const int __n) { \
    __EACH(V, V, __i / __GROUP == __n % 2 ? __b[__PLACE] : __a[__i]) \
  } \
  __TWO_BY(_mm256_permute2f128_##S, V, V, V, \
           __n >> __i / __GROUP * 4 & 8 ? 0 : (__n >> __i / __GROUP * 4 & 2 ? __y : __x)[(__n >> __i / __GROUP * 4 & 1) * __GROUP + __PLACE])
__HALVES(ps, ps128, ps256, m128, __m256, __m128, float)
__HALVES(pd, pd128, pd256, m128d, __m256d, __m128d, double)
__HALVES(si256, si128, si256, m128i, __m256i, __m128i, __m128i_u)
#define _mm256_bslli_epi128 _mm256_slli_si256
#define _mm256_bsrli_epi128 _mm256_srli_si256
#define _mm256_extracti128_si256 _mm256_extractf128_si256
#define _mm256_inserti128_si256 _mm256_insertf128_si256
#define _mm256_permute2x128_si256 _mm256_permute2f128_si256
__ONE_BY(_mm256_permute4x64_pd, __m256d, __m256d, __x[__n >> 2 * __i & 3])
__ONE_BY(_mm256_permute4x64_epi64, __m256i, __m256i, __x[__n >> 2 * __i & 3])
__SAME(_mm256_permutevar8x32_epi32, __m256i, __ferry32i32, __x[__Y & 7])
__INTRINSIC __m256 _mm256_permutevar8x32_ps(__m256 __a, __m256i __b) { return (__m256)_mm256_permutevar8x32_epi32((__m256i)__a, __b); }
__INTRINSIC __m256d _mm256_broadcast_sd(const double *__p) { return _mm256_set1_pd(*__p); }
__INTRINSIC __m256 _mm256_broadcast_ps(const __m128 *__p) { return _mm256_loadu2_m128((const float *)__p, (const float *)__p); }
__INTRINSIC __m256d _mm256_broadcast_pd(const __m128d *__p) { return _mm256_loadu2_m128d((const double *)__p, (const double *)__p); }
__INTRINSIC __m256i _mm256_broadcastsi128_si256(__m128i __a) { return _mm256_set_m128i(__a, __a); }
#define __SIXTEEN(E, x) E x##0, E x##1, E x##2, E x##3, E x##4, E x##5, E x##6, E x##7, E x##8, E x##9, E x##a, E x##b, E x##c, E x##d, E x##e, E x##f
__INTRINSIC __m256i _mm256_set_epi8(__SIXTEEN(char, __a), __SIXTEEN(char, __b)) {
  return _mm256_set_m128i(_mm_set_epi8(__SIXTEEN(, __a)), _mm_set_epi8(__SIXTEEN(, __b)));
}
__INTRINSIC __m256i _mm256_setr_epi8(__SIXTEEN(char, __a), __SIXTEEN(char, __b)) {
  return (__m256i)(__ferry32i8){__SIXTEEN(, __a), __SIXTEEN(, __b)};
}

/* Those for the bits of one integer. */
#define __CRC(W, R, E) \
  __INTRINSIC R _mm_crc32_u##W(R __sum, E __e) { \
    unsigned long long __r = (unsigned)__sum ^ __e; \
    for (int __i = 0; __i < W; __i++) __r = __r >> 1 ^ (__r & 1 ? 0x82f63b78 : 0); \
    return __r; \
  }
__CRC(8, unsigned, unsigned char) __CRC(16, unsigned, unsigned short) __CRC(32, unsigned, unsigned)
__CRC(64, unsigned long long, unsigned long long)
#define __BITS(W, E) \
  __INTRINSIC E _tzcnt_u##W(E __e) { return __e ? __builtin_ctzll(__e) : W; } \
  __INTRINSIC E _lzcnt_u##W(E __e) { return __e ? __builtin_clzll(__e) - (64 - W) : W; } \
  __INTRINSIC E _blsr_u##W(E __e) { return __e & (__e - 1); } \
  __INTRINSIC E _bzhi_u##W(E __e, E __m) { return __m % 256 < W ? __e & (((E)1 << __m % 256) - 1) : __e; } \
  __INTRINSIC E _pdep_u##W(E __e, E __m) { \
    E __r = 0; \
    for (; __m; __m &= __m - 1, __e >>= 1) __r |= __e & 1 ? __m & -__m : 0; \
    return __r; \
  } \
  __INTRINSIC E _pext_u##W(E __e, E __m) { \
    E __r = 0; \
    for (E __bit = 1; __m; __m &= __m - 1, __bit <<= 1) __r |= __e & __m & -__m ? __bit : 0; \
    return __r; \
  }
__BITS(32, unsigned) __BITS(64, unsigned long long)
__INTRINSIC int _mm_popcnt_u32(unsigned __e) { return __builtin_popcount(__e); }
__INTRINSIC long long _mm_popcnt_u64(unsigned long long __e) { return __builtin_popcountll(__e); }

/* These compute nothing. Those with `asm` are for the host alone. */
#define _mm256_zeroupper() ((void)0)
#define _mm256_zeroall() ((void)0)
#define _mm_clflush(address) ({ __asm__ __volatile__("clflush (%0)" : : "r"(address) : "memory"); })
#define _mm_prefetch(address, hint) __builtin_prefetch(address)
#define _mm_pause() ({ __asm__ __volatile__("pause" ::: "memory"); })
#define _mm_lfence() ({ __asm__ __volatile__("lfence" ::: "memory"); })
#define _mm_sfence() ({ __asm__ __volatile__("sfence" ::: "memory"); })
#define _mm_mfence() ({ __asm__ __volatile__("mfence" ::: "memory"); })
#define _mm_getcsr() ({ unsigned __state; __asm__ __volatile__("stmxcsr %0" : "=m"(__state)); __state; })
#define _mm_setcsr(state) ({ unsigned __new = (state); __asm__ __volatile__("ldmxcsr %0" : : "m"(__new)); })
#define __rdtsc() ({ unsigned __low, __high; __asm__ __volatile__("rdtsc" : "=a"(__low), "=d"(__high)); (unsigned long long)__high << 32 | __low; })
#define _rdtsc() __rdtsc()
#define __rdtscp(core) ({ unsigned __low, __high; __asm__ __volatile__("rdtscp" : "=a"(__low), "=d"(__high), "=c"(*(core))); (unsigned long long)__high << 32 | __low; })
#if __has_include(<mm_malloc.h>)
#include <mm_malloc.h>
#endif

#undef __VECTOR
#undef __VECTORS
#undef __INTRINSIC
#undef __COUNT
#undef __EACH
#undef __ONE
#undef __TWO
#undef __THREE
#undef __ONE_BY
#undef __TWO_BY
#undef __SAME
#undef __X
#undef __Y
#undef __Z
#undef __GROUP
#undef __PLACE
#undef __START
#undef __PAIR
#undef __CLAMP
#undef __TO_INT
#undef __UNPACK
#undef __SIGNS
#undef __WHOLE
#undef __REALS
#undef __SHIFTS
#undef __ANY_WIDTH
#undef __BELOW_64
#undef __SATURATING
#undef __PACKED
#undef __WIDEN
#undef __DISTANCE
#undef __GATHER
#undef __INSERT
#undef __MASKED
#undef __WIDTH
#undef __SET2
#undef __SET4
#undef __SET8
#undef __SET16
#undef __FIRST_LANE
#undef __NARROW
#undef __HALVES
#undef __TO_LONG
#undef __BY_VECTOR
#undef __GATHERED
#undef __TERM
#undef __COMPARISON
#undef __RELATION
#undef __ON_FIRST
#undef __FUSED
#undef __LOW_BYTES
#undef __SIXTEEN
#undef __CRC
#undef __BITS

#endif
