// `word` has no terminator, and most of `copy` has no value.
#include <string.h>
int main(void) {
  char word[3] = {'a', 'b', 'c'};
  int wrong;
#pragma omp target map(to: word) map(from: wrong)
  {
    char copy[16];
    strncpy(copy, word, 3);
    wrong = strncmp(copy, word, 3) || memcmp(copy, word, 3) || memchr(copy, 'b', 16) != copy + 1;
    wrong |= strncmp(word + 3, copy, 0);
  }
  return wrong;
}
