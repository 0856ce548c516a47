int main(void) {
#pragma omp task threadset(omp_team) // UNSUPPORTED: threadset
  ;
}
