#include <omp.h>
void f(int x, omp_interop_t o, omp_interop_t p, const omp_interop_t fixed) {
#pragma omp interop // ERROR: `interop` needs a `init`, `use` or `destroy` clause
#pragma omp interop init(o) // ERROR: `init` needs `target` or `targetsync`
#pragma omp interop init(targetsink: o) // ERROR: not `targetsink`
#pragma omp interop init(target: x) // ERROR: `x` is not an object of type `omp_interop_t`
#pragma omp interop init(target: o, p) // ERROR: takes one object
#pragma omp interop init(prefer_type(x), target: o) // ERROR: constant
#pragma omp interop destroy // ERROR: takes one object
#pragma omp interop destroy(fixed) // ERROR: `fixed` is `const`
#pragma omp interop use(o) destroy(o) // ERROR: `o` is in two clauses
#pragma omp interop init(target: o) depend(in: x) // ERROR: needs an object with `targetsync`
#pragma omp interop use(fixed) destroy(o) destroy(p) depend(in: x) nowait device(0)
}
