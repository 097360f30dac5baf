/* The baseline of 'gpuplace check nccl': the same allreduce of ELEMENTS floats, timed alike, in C. It prints JSON. */
#include <cuda_runtime.h>
#include <mpi.h>
#include <nccl.h>
#include <stdio.h>
#include <stdlib.h>

/* What Nccl.java assumes. CI has no nccl.h, so this is where they meet it. */
_Static_assert(sizeof(ncclUniqueId) == 128 && ncclFloat == 7 && ncclSum == 0 && ncclSuccess == 0, "Nccl.java");

enum { RUNS = 5, SUMS_PER_RUN = 5 };

#define CHECK(call) check(call, #call)

static void check(int status, const char *call) {
    if (status != 0) {
        fprintf(stderr, "%s: status %d\n", call, status);
        MPI_Abort(MPI_COMM_WORLD, 1);
    }
}

static int ascending(const void *a, const void *b) { return (*(float *) a > *(float *) b) - (*(float *) a < *(float *) b); }

int main(int argc, char **argv) {
    MPI_Init(&argc, &argv);
    int rank, size;
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &size);
    size_t count = strtoull(argv[1], NULL, 10), bytes = count * sizeof(float);

    ncclUniqueId id;
    if (rank == 0) CHECK(ncclGetUniqueId(&id));
    MPI_Bcast(&id, sizeof id, MPI_BYTE, 0, MPI_COMM_WORLD);
    void *terms, *sums;
    cudaStream_t stream;
    cudaEvent_t start, end;
    ncclComm_t ranks;
    CHECK(cudaMalloc(&terms, bytes));
    CHECK(cudaMalloc(&sums, bytes));
    CHECK(cudaMemset(terms, 0x3f, bytes));
    CHECK(cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking));
    CHECK(cudaEventCreate(&start));
    CHECK(cudaEventCreate(&end));
    CHECK(ncclCommInitRank(&ranks, size, id, rank));

    float milliseconds[RUNS], slowest;
    for (int run = 0; run < RUNS; run++) {
        CHECK(ncclAllReduce(terms, sums, count, ncclFloat, ncclSum, ranks, stream));
        CHECK(cudaMemsetAsync(sums, 0xff, bytes, stream));
        CHECK(cudaEventRecord(start, stream));
        for (int i = 0; i < SUMS_PER_RUN; i++) CHECK(ncclAllReduce(terms, sums, count, ncclFloat, ncclSum, ranks, stream));
        CHECK(cudaEventRecord(end, stream));
        CHECK(cudaEventSynchronize(end));
        CHECK(cudaEventElapsedTime(&milliseconds[run], start, end));
    }
    qsort(milliseconds, RUNS, sizeof *milliseconds, ascending);
    MPI_Reduce(&milliseconds[RUNS / 2], &slowest, 1, MPI_FLOAT, MPI_MAX, 0, MPI_COMM_WORLD);
    if (rank == 0) printf("{\"busGBps\": %g}\n", bytes * SUMS_PER_RUN / (slowest * 1e6) * 2 * (size - 1) / size);
    CHECK(ncclCommDestroy(ranks));
    return MPI_Finalize();
}
