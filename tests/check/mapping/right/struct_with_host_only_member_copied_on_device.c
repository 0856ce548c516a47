struct settings { long factor, calls; };
int main(void) {
  struct settings settings = {3, 0};
  long result = 0;
#pragma omp target data map(to: settings)
  {
    settings.calls++;
#pragma omp target map(from: result)
    {
      struct settings copy = settings;
      result = copy.factor;
    }
  }
  return result != 3;
}
