// Only the second rank forgets to fetch its result.
#include <mpi.h>

int main(int argc, char **argv) {
  int rank, own = 0, all = 0;
  MPI_Init(&argc, &argv);
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
#pragma omp target data map(to: own)
  {
#pragma omp target map(own)
    own = rank + 1;
#pragma omp target update from(own) if(rank == 0)
  }
  int share = own;
  MPI_Allreduce(&share, &all, 1, MPI_INT, MPI_SUM, MPI_COMM_WORLD);
  MPI_Finalize();
}
