// The standard and common POSIX headers, with every extension switched on.
#define _GNU_SOURCE
#include <error.h>
#include <alloca.h>
#include <assert.h>
#include <byteswap.h>
#include <complex.h>
#include <ctype.h>
#include <dirent.h>
#include <dlfcn.h>
#include <endian.h>
#include <errno.h>
#include <fcntl.h>
#include <fenv.h>
#include <float.h>
#include <getopt.h>
#include <inttypes.h>
#include <iso646.h>
#include <limits.h>
#include <locale.h>
#include <malloc.h>
#include <math.h>
#include <netinet/in.h>
#include <omp.h>
#include <pthread.h>
#include <regex.h>
#include <sched.h>
#include <setjmp.h>
#include <signal.h>
#include <stdalign.h>
#include <stdarg.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <stdnoreturn.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/time.h>
#include <sys/wait.h>
#include <tgmath.h>
#include <threads.h>
#include <time.h>
#include <uchar.h>
#include <unistd.h>
#include <wchar.h>
#include <wctype.h>

#define IS(type, value) _Static_assert(_Generic(value, type: 1, default: 0), #value)

int uses_their_macros(double x, float y, va_list list, struct sockaddr_in *address) {
  IS(float, sqrt(y));
  IS(double, pow(y, 2));
  IS(long double, fmax(x, 1.0L));
  IS(double complex, exp(I * x));
  IS(float, creal(CMPLXF(y, y)));
  IS(float, ldexp(y, 2));
  assert(x > 0);
  pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
  fd_set set;
  FD_ZERO(&set);
  FD_SET(1, &set);
  cpu_set_t cpus;
  CPU_ZERO(&cpus);
  bind(0, address, sizeof *address);
  return isnan(x) + isinf(y) + isfinite(x) + isnormal(x) + fpclassify(y) + signbit(x) + isgreater(x, y) +
         isunordered(x, NAN) + (x < HUGE_VAL) + isalpha('a') + errno + va_arg(list, int) + htons(1) +
         *(char *)alloca(1) + *strdupa("text") + WEXITSTATUS(0);
}
