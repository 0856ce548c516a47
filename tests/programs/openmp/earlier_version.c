// FLAGS: -fopenmp-version=45
int main(void) { return _OPENMP != 201511; }
