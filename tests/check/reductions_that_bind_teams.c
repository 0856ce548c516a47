// `loop` binds to the teams, so its reduction orders them. Two loops of one team may share a result too.
int main(void) {
  int sum = 0, twice = 0;
#pragma omp target teams map(tofrom: sum)
#pragma omp loop reduction(+: sum)
  for (int i = 0; i < 100; i++)
    sum += i;
#pragma omp target parallel map(tofrom: twice)
  {
#pragma omp for reduction(+: twice) nowait
    for (int i = 0; i < 100; i++)
      twice += i;
#pragma omp for reduction(+: twice)
    for (int i = 0; i < 100; i++)
      twice += i;
  }
  return sum != 4950 || twice != 9900;
}
