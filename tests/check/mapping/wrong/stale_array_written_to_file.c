#include <stdio.h>
int main(void) {
  char text[8] = "......\n";
#pragma omp target map(to: text)
  text[2] = '!';
  fwrite(text, 1, 7, stdout); // FINDS: stale-read
}
