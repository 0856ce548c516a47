/* Every feature of the preprocessor, for the fuzzer to damage. */
#pragma once
#include <stddef.h>
#define HEADER(name) <name.h>
#include HEADER(stdbool)
#define EMPTY
#define SELF SELF + OTHER
#define OTHER SELF(1)
#define QUOTE(x) #x
#define EXPANDED(x) QUOTE(x)
#define JOIN(a, b) a ## b
#define JOIN3(a, b, c) a ## b ## c
#define LOG(format, ...) printf(format, ## __VA_ARGS__)
#define NAMED(first, rest...) first rest
#define MAYBE(a, ...) a __VA_OPT__(, a ## __VA_ARGS__) # __VA_OPT__(x a)
#define LATER(f) f EMPTY (1, 2)
#define OPEN JOIN(
#define OMP(words) _Pragma(QUOTE(omp words))
#define LONG(x) ((x) * \
  (x))
SELF OTHER QUOTE("a\n" 'b' c) EXPANDED(__LINE__ __FILE__) JOIN(, ) JOIN(+, =) JOIN3(1, , e) JOIN(L, "x")
LOG("a") LOG("a", 1, (2, 3)) NAMED(1) NAMED(1, 2, 3) MAYBE(p) MAYBE(p, q) LATER(JOIN) OPEN a, b)
OMP(parallel for num_threads(LONG(2))) __COUNTER__ __INCLUDE_LEVEL__ __DATE__
#if defined EMPTY && !defined(NONE) && (1 ? 2u : -1) > 0 && 'a' == 97 && L'\x41' << 2 >= 0x10 / 3 % 2
#  if 0 && 1 / 0 || -9223372036854775807 - 1 < 0 || ~0 >> 63
kept
#  elif __has_include(<omp.h>) || __has_include("none.h") || __has_attribute(packed) || __has_builtin(x)
skipped 'and not closed
#  endif
#elifdef OTHER
#error never
#else
#warning never
#endif
#pragma push_macro("EMPTY")
#undef EMPTY
#ifndef EMPTY
#pragma pop_macro("EMPTY")
#endif
#pragma omp target map(LONG(a)) // comment
#pragma pack(push, 2)
#line 100 "other.c"
# 7 "marker.c" 2
%:define DIGRAPH(a) <: %:a :>
DIGRAPH(1.e+5) u8"text" __LINE__
