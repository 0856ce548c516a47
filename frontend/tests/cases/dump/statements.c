inline int inline_only(void) { return 1; }
extern int renamed(int, ...) __asm__("other") __attribute__((noreturn));
struct node { struct node *next; unsigned flag : 1; };

double lengths(int n, double a[n][n + 1]) {
  typedef int Row[n];
  Row row;
  return a[1][2] + sizeof row + sizeof(char[n]);
}

int old_style(c, f) char c; float f; { return c + f; }

int statements(struct node *node, char c, void *bytes) {
  switch (c) {
  case 'a' ... 'z':
    c += 1.5;
  default:
    break;
  }
  for (int i = 0; node; node = node->next)
    if (node->flag) continue; else goto end;
  do bytes++; while (bytes - (void *)node > 0);
  renamed(c ?: 2, 1.0f, node->flag);
end:
  return ({ int twice = c * 2; twice; });
}
