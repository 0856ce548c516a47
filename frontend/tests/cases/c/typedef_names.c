// A name is a type or a variable from just the right token on. GCC accepts this file too.
#define SIZE(name, size) _Static_assert(sizeof(name) == size, #name)
typedef char T;

void hidden_in_own_initializer(void) { long T = sizeof(T), next[sizeof(T)]; SIZE(next, 64); }
void parameter(long T) { SIZE(T, 8); }
void prototype(long T, int a[T]);
T after_prototype;
void parenthesized_is_a_function(int(T), T x) { SIZE(x, 1); }
void (*returns_function(short T))(long T) { SIZE(T, 2); return 0; }
struct members { T T; unsigned : 2; T : 1; };

void scopes(int x) {
  { int T; T = 1; }
  T after_block;
  for (int T = 0; T < 1; T++)
    if (x) ;
  T after_loop;
  if (sizeof(enum { T })) x = T;
  T after_if;
  goto T;
T:
  x = (T)+1;
  unsigned T;
  SIZE(T, 4);
}

int old_style(a, b) float a; T *b; { return a + *b; }
