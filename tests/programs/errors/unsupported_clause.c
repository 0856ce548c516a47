int main(void) {
  long event;
#pragma omp task detach(event) // UNSUPPORTED: detach
  ;
}
