// Inline assembly, and the headers that need GCC's extensions, beside a kernel.
#include <assert.h>
#include <cpuid.h>
#include <link.h>
#include <quadmath.h>
#include <unwind.h>
#include <x86intrin.h>

int main(int one, char **argv) {
  int doubled, sum = 40, cells[2] = {1, 2}, *cell = cells;
  unsigned long low, high;
  _Bool is_equal;
  double root;
  __asm__("leal (%q1,%q1), %0" : "=r"(doubled) : "r"(21 * one));
  asm volatile("addl %[step], %[sum]" : [sum] "+r"(sum) : [step] "i"(2) : "cc");
  asm("mulq %3" : "=a"(low), "=d"(high) : "0"(1UL << 63), "rm"(6L * one));
  asm("addl %1, %0" : "+m"(*cell++) : "ir"(one));
  asm("cmpl %1, %2" : "=@ccz"(is_equal) : "m"(cells[0]), "r"(cells[1]));
  asm("sqrtsd %1, %0" : "=x"(root) : "x"(9.0 * one));
  asm volatile("movl $5, %%ecx; jmp end%=; ud2; end%=: {addl %%ecx, %0|add %0, ecx}" : "+&r"(sum) : : "ecx", "memory");
  if (one) asm("nop");
  assert(doubled == 42 && sum == 47 && low == 0 && high == 3 && cells[0] == 2 && cell == cells + 1 && is_equal && root == 3);

  unsigned a, b, c, d;
  assert(__get_cpuid(1, &a, &b, &c, &d) && d & bit_SSE2 && __rdtsc() > 0 && FLT128_MANT_DIG == 113);
  float *v = _mm_malloc(64, 64);
#pragma omp target map(from: v[:4])
  for (int i = 0; i < 4; i++) v[i] = doubled + i;
  _mm_store_ps(v, _mm_add_ps(_mm_load_ps(v), _mm_set1_ps(1)));
  assert(v[3] == 46);
  _mm_free(v);
}
