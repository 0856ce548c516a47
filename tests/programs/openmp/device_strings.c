// The device library's <string.h> and <stdlib.h>, and the formats that CUDA's printf lacks.
// PRINTS: ab-cd -3 fd 44 7
// DEVICE-MALLOC:
#include <assert.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

int main(void) {
#pragma omp target
  {
    char text[16], padded[4] = "xyz";
    int *zeros = calloc(5, sizeof *zeros);
    assert(zeros && zeros[4] == 0);
    free(zeros);
    assert(strcat(strcpy(text, "ab"), "-cd") == text && strlen(text) == 5);
    assert(strcmp(text, "ab-cd") == 0 && strcmp(text, "ab") > 0 && strncmp(text, "ab-x", 3) == 0);
    assert(strchr(text, '-') == text + 2 && strrchr("a/b/c", '/')[1] == 'c' && !strchr(text, 'q'));
    assert(memchr(text, 'd', 5) == text + 4 && memcmp(text, "ac", 2) < 0);
    assert(strncpy(padded, "p", 3)[0] == 'p' && padded[2] == 0);
    assert(strnlen(text, 3) == 3 && strnlen(text, 9) == 5);
    printf("%s %hhd %hhx %hhu %zu\n", text, 253, -3, 300, sizeof(char[7]));
  }
}
