// The rod of samples/heat.c, cut into one piece for each MPI rank. A piece stays on its rank's device,
// and only the two cells at its ends go through the host, to the neighbours.
//
//   MPICH_CC=ferry mpicc -O2 halo.c -o halo && mpiexec -n 2 ./halo
#include <mpi.h>
#include <omp.h>
#include <stdio.h>
#include <stdlib.h>

enum { CELLS = 1001, MIDDLE = CELLS / 2, STEPS = 20 };

// A piece is cells 1 to n. Cells 0 and n + 1 are its halo: copies of the neighbours' nearest cells.
static void exchange(double *piece, int n, int left, int right) {
#pragma omp target update from(piece[1:1]) from(piece[n:1])
  MPI_Sendrecv(&piece[1], 1, MPI_DOUBLE, left, 0, &piece[n + 1], 1, MPI_DOUBLE, right, 0, MPI_COMM_WORLD,
               MPI_STATUS_IGNORE);
  MPI_Sendrecv(&piece[n], 1, MPI_DOUBLE, right, 1, &piece[0], 1, MPI_DOUBLE, left, 1, MPI_COMM_WORLD,
               MPI_STATUS_IGNORE);
#pragma omp target update to(piece[0:1]) to(piece[n + 1:1])
}

static void step(double *next, const double *now, int n) {
#pragma omp target teams distribute parallel for map(from: next[1:n]) map(to: now[0:n + 2])
  for (int i = 1; i <= n; i++)
    next[i] = 0.25 * now[i - 1] + 0.5 * now[i] + 0.25 * now[i + 1];
}

int main(int argc, char **argv) {
  int rank, ranks;
  MPI_Init(&argc, &argv);
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  MPI_Comm_size(MPI_COMM_WORLD, &ranks);
  if (omp_get_num_devices() > 0)
    omp_set_default_device(rank % omp_get_num_devices());

  int first = CELLS * rank / ranks, n = CELLS * (rank + 1) / ranks - first;
  int left = rank > 0 ? rank - 1 : MPI_PROC_NULL, right = rank + 1 < ranks ? rank + 1 : MPI_PROC_NULL;
  double *piece = calloc(n + 2, sizeof *piece), *spare = calloc(n + 2, sizeof *spare);
  if (first <= MIDDLE && MIDDLE < first + n)
    piece[MIDDLE - first + 1] = 100;

  double total = 0, hottest = 0;
#pragma omp target data map(to: piece[0:n + 2], spare[0:n + 2])
  {
    for (int done = 0; done < STEPS; done += 2) {
      exchange(piece, n, left, right);
      step(spare, piece, n);
      exchange(spare, n, left, right);
      step(piece, spare, n);
    }
#pragma omp target teams distribute parallel for reduction(+: total) reduction(max: hottest)
    for (int i = 1; i <= n; i++) {
      total += piece[i];
      hottest = piece[i] > hottest ? piece[i] : hottest;
    }
  }
  MPI_Allreduce(MPI_IN_PLACE, &total, 1, MPI_DOUBLE, MPI_SUM, MPI_COMM_WORLD);
  MPI_Allreduce(MPI_IN_PLACE, &hottest, 1, MPI_DOUBLE, MPI_MAX, MPI_COMM_WORLD);
  if (rank == 0)
    printf("%d ranks: the middle is at %.3f, and the rod still holds %.3f\n", ranks, hottest, total);

  free(piece);
  free(spare);
  MPI_Finalize();
}
