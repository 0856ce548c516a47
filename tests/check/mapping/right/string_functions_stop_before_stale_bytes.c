#include <stdlib.h>
#include <string.h>
int main(void) {
  char text[16] = "12 scratch", start[4] = "", *end;
#pragma omp target map(to: text)
  text[3] = 'S';
  strncpy(start, text, 3);
  int wrong = strncmp(text, "12 ", 3) || memchr(text, ' ', 16) != text + 2 || memchr(text, '?', 3);
  return wrong || strtol(text, &end, 10) != 12 || end != text + 2 || strtod(text, 0) != 12;
}
