#include <stdio.h>
#include <stdlib.h>
#include <string.h>
int main(void) {
  char text[8] = "12 old", copy[16];
#pragma omp target map(to: text)
  text[1] = '9';
  strncpy(copy, text, 8);          // FINDS: stale-read
  int sum = strncmp(text, "19", 2); // FINDS: stale-read
  sum += !strstr(text, "19");      // FINDS: stale-read
  sum += !memchr(text, '9', 8);    // FINDS: stale-read
  sum += !memchr(text, 'o', 8);    // FINDS: stale-read
  sum += strtol(text, 0, 10);      // FINDS: stale-read
  sprintf(copy, "%s", text);       // FINDS: stale-read
  return sum;
}
