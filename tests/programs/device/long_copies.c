// Large structs are copied and zeroed by words, between the stack, shared and global memory.
// NO-PTX: memcpy|memmove|memset
typedef struct { double values[40]; } Wide;
typedef struct { short values[131]; } Narrow;

int main(void) {
  static Wide wide[3];
  static Narrow narrow[3];
  for (int i = 0; i < 40; i++)
    wide[0].values[i] = i, wide[2].values[i] = -1;
  for (int i = 0; i < 131; i++)
    narrow[1].values[i] = i, narrow[2].values[i] = -1;
  volatile int chosen = 1;
  int one = chosen;
#pragma omp target map(wide, narrow)
  {
    Wide shared = wide[0];
#pragma omp parallel for
    for (int i = 0; i < 40; i++)
      shared.values[i] *= 2;
    wide[0] = shared;
    wide[one] = wide[one - 1];
    narrow[one - 1] = narrow[one];
    Wide zeros = {0};
    zeros.values[one] = 5;
    wide[2] = zeros;
    narrow[2] = (Narrow){0};
  }
  int wrong = 0;
  for (int i = 0; i < 40; i++)
    wrong |= wide[1].values[i] != 2 * i || wide[2].values[i] != (i == 1 ? 5 : 0);
  for (int i = 0; i < 131; i++)
    wrong |= narrow[0].values[i] != i || narrow[2].values[i] != 0;
  return wrong;
}
