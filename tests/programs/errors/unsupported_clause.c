int main(void) {
#pragma omp task graph_reset // UNSUPPORTED: graph_reset
  ;
}
