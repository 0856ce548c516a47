#include <omp.h>
int v(int x), other(long x), object;
#pragma omp declare variant(v) // ERROR: needs a `match` clause
int a(int x);
#pragma omp declare variant(object) match(device = {kind(gpu)}) // ERROR: `object` is not a function
int b(int x);
#pragma omp declare variant(other) match(device = {kind(gpu)}) // ERROR: has the type
int c(int x);
#pragma omp declare variant(v) match(devices = {kind(gpu)}) // ERROR: `devices` is not a selector set
#pragma omp declare variant(v) match(device = {vendor(gnu)}) // ERROR: `vendor` is not a trait of `device`
#pragma omp declare variant(v) match(device = {kind(gpus)}) // ERROR: `gpus` is not a kind of device
#pragma omp declare variant(v) match(device = {kind}) // ERROR: needs a property
#pragma omp declare variant(v) match(device = {kind(score(1): gpu)}) // ERROR: cannot stand before
#pragma omp declare variant(v) match(user = {condition(x > 1)}) // UNSUPPORTED: uses a parameter
#pragma omp declare variant(v) match(construct = {simd(simdlen(8))}) // UNSUPPORTED: properties in a `construct`
#pragma omp declare variant(v) match(construct = {for}) adjust_args(nothing: x) // ERROR: needs `construct = {dispatch}`
#pragma omp declare variant(v) match(construct = {dispatch}) adjust_args(nothing: y) // ERROR: not a parameter
#pragma omp declare variant(v) match(construct = {dispatch}) adjust_args(need_device_ptr: x) // ERROR: needs a pointer
#pragma omp declare variant(v) match(construct = {dispatch}) append_args(interop(target)) // ERROR: `omp_interop_t`
int d(int x);
#pragma omp declare variant(v) match(device = {kind(gpu)}) // ERROR: must be followed by the declaration of one function
int e;
#pragma omp end declare variant // ERROR: there is no `declare variant` for this to end
#pragma omp metadirective otherwise(requires unified_address) // UNSUPPORTED: outside functions

#pragma omp begin declare variant match(device = {kind(host)})
static const int width = 4;
#pragma omp end declare variant
#pragma omp begin declare variant match(device = {kind(nohost)})
static const int width = 32; // UNSUPPORTED: a second definition of `width`
#pragma omp end declare variant

void f(int n) {
#pragma omp dispatch
  n++; // ERROR: must be followed by a call
#pragma omp metadirective if(n) // ERROR: expected `when(selector: directive)`
#pragma omp metadirective otherwise(barrier) when(user = {condition(n)}: flush) // ERROR: cannot follow `otherwise`
#pragma omp metadirective otherwise(threadprivate(e)) // UNSUPPORTED: `threadprivate` in a `metadirective`
  if (n)
#pragma omp metadirective when(user = {condition(n)}: barrier) // ERROR: is not a statement
#pragma omp metadirective when(user = {condition(n)}: for) otherwise(simd)
  n++; // ERROR: `for` must be followed by a `for` loop
#pragma omp metadirective when(user = {condition(n)}: parallel)
  { static int calls; calls++; } // UNSUPPORTED: a static variable under a `metadirective`
#pragma omp target
#pragma omp metadirective when(user = {condition(n)}: teams) // UNSUPPORTED: choosing `teams` at run time
  ;
}
