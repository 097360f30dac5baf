/* The baseline for 'gpuplace map': the same exchange in C. With -DWITH_CUDA it makes its context and array too. */
#include <mpi.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#ifdef WITH_CUDA
#include <cuda.h>
#define CUDA(call) do { if ((call) != CUDA_SUCCESS) MPI_Abort(MPI_COMM_WORLD, 4); } while (0)
#else
#define CUDA(call)
#endif

enum { NAME_BYTES = 256, ARRAY_BYTES = 4 << 20 };

static int compare(const void *a, const void *b) { return strcmp(a, b); }

int main(int argc, char **argv) {
    int rank, size, colour = 0, row[2];
    char name[NAME_BYTES] = "";
    MPI_Comm node;
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &size);

    char(*names)[NAME_BYTES] = calloc(size, NAME_BYTES);
    gethostname(name, NAME_BYTES - 1);
    MPI_Allgather(name, NAME_BYTES, MPI_BYTE, names, NAME_BYTES, MPI_BYTE, MPI_COMM_WORLD);
    qsort(names, size, NAME_BYTES, compare);
    for (int i = 0; strcmp(names[i], name) != 0; i++) colour += strcmp(names[i], names[i + 1]) != 0;
    MPI_Comm_split(MPI_COMM_WORLD, colour, rank, &node);
    MPI_Comm_rank(node, &row[0]);

    size_t before = 0, after = 0;
#ifdef WITH_CUDA
    int count;
    size_t total;
    CUdevice device;
    CUcontext context;
    CUdeviceptr array;
#endif
    CUDA(cuInit(0));
    CUDA(cuDeviceGetCount(&count));
    CUDA(cuDeviceGet(&device, row[0] % count));
    CUDA(cuDevicePrimaryCtxRetain(&context, device));
    CUDA(cuCtxSetCurrent(context));
    MPI_Barrier(MPI_COMM_WORLD);
    CUDA(cuMemGetInfo(&before, &total));
    MPI_Barrier(MPI_COMM_WORLD);
    CUDA(cuMemAlloc(&array, ARRAY_BYTES));
    MPI_Barrier(MPI_COMM_WORLD);
    CUDA(cuMemGetInfo(&after, &total));
    row[1] = (before - after) / ARRAY_BYTES;

    int(*rows)[2] = calloc(size, sizeof row);
    MPI_Gather(row, 2, MPI_INT, rows, 2, MPI_INT, 0, MPI_COMM_WORLD);
    for (int i = 0; rank == 0 && i < size; i++) printf("%d %d %d\n", i, rows[i][0], rows[i][1]);
    return MPI_Finalize();
}
