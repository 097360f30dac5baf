/* An MPI program that prints its rank, the sum of all ranks, its host and the GPUs that it was shown. */
#include <mpi.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

int main(int argc, char **argv) {
    int rank, sum;
    char host[256] = "";
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Allreduce(&rank, &sum, 1, MPI_INT, MPI_SUM, MPI_COMM_WORLD);
    gethostname(host, sizeof host - 1);
    printf("%d %d %s %s\n", rank, sum, host, getenv("CUDA_VISIBLE_DEVICES"));
    return MPI_Finalize();
}
