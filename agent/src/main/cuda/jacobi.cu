// The five-point Jacobi sweep. A row is `pitch` cells, a multiple of 128 bytes, of which the first `width` count.
#include "common.cuh"

// A thread takes 16 bytes of each of so many rows, and has all its loads in flight at once.
#define ROWS 4

template <typename Real>
struct alignas(16) Cells {
    static const int COUNT = 16 / sizeof(Real);
    Real at[COUNT];
};

// A cell starts with a value that depends only on its place in the whole grid, whose rows wrap around.
template <typename Real>
__device__ void start(Real *grid, u64 pitch, u64 rows, u64 first_row, u64 height, u64 seed) {
    for (u64 i = thread_index(); i < pitch * rows; i += thread_count())
        grid[i] = noise_float(seed, (first_row + i / pitch) % height << 32 | i % pitch);
}

// Writes `rows` rows. `from` begins one row above them and ends one below. The first and last columns stay as they are.
// Unless `squares` is null, the squares of the changes are added to it.
template <typename Real>
__device__ void sweep(Real *__restrict__ to, const Real *__restrict__ from, u32 pitch, u32 width, u32 rows, double *squares) {
    const int COUNT = Cells<Real>::COUNT;
    u32 blocks_across = (pitch / COUNT + BLOCK - 1) / BLOCK;
    u32 x = (blockIdx.x % blocks_across * BLOCK + threadIdx.x) * COUNT;
    u32 y = blockIdx.x / blocks_across * ROWS;
    Real sum = 0;
    if (x < pitch) {
        Cells<Real> window[ROWS + 2];
        Real left[ROWS], right[ROWS];
#pragma unroll
        for (int r = 0; r < ROWS + 2; r++) {
            const Real *cells = from + (u64) min(y + r, rows + 1) * pitch + x;
            window[r] = *(const Cells<Real> *) cells;
            if (r >= 1 && r <= ROWS) {
                left[r - 1] = cells[x > 0 ? -1 : 0];
                right[r - 1] = cells[x + COUNT < pitch ? COUNT : 0];
            }
        }
#pragma unroll
        for (int r = 0; r < ROWS; r++) {
            Cells<Real> next;
            Real row_sum = 0;
#pragma unroll
            for (int c = 0; c < COUNT; c++) {
                Real old = window[r + 1].at[c];
                Real across = (c == 0 ? left[r] : window[r + 1].at[c == 0 ? 0 : c - 1]) +
                              (c == COUNT - 1 ? right[r] : window[r + 1].at[c == COUNT - 1 ? c : c + 1]);
                Real mean = (Real) 0.25 * (across + (window[r].at[c] + window[r + 2].at[c]));
                next.at[c] = x + c == 0 || x + c + 1 >= width ? old : mean;
                row_sum += (next.at[c] - old) * (next.at[c] - old);
            }
            if (y + r < rows) {
                *(Cells<Real> *) (to + (u64) (y + r) * pitch + x) = next;
                sum += row_sum;
            }
        }
    }
    if (squares) {
        __shared__ Real warp_sums[WARPS];
        for (int distance = WARP / 2; distance; distance /= 2) sum += __shfl_down_sync(ALL_LANES, sum, distance);
        if (threadIdx.x % WARP == 0) warp_sums[threadIdx.x / WARP] = sum;
        __syncthreads();
        if (threadIdx.x == 0) {
            double total = 0;
            for (int warp = 0; warp < WARPS; warp++) total += warp_sums[warp];
            atomicAdd(squares, total);
        }
    }
}

KERNEL start_single(float *grid, u64 pitch, u64 rows, u64 first_row, u64 height, u64 seed) {
    start(grid, pitch, rows, first_row, height, seed);
}

KERNEL start_double(double *grid, u64 pitch, u64 rows, u64 first_row, u64 height, u64 seed) {
    start(grid, pitch, rows, first_row, height, seed);
}

KERNEL sweep_single(float *to, const float *from, u64 pitch, u64 width, u64 rows, double *squares) {
    sweep(to, from, pitch, width, rows, squares);
}

KERNEL sweep_double(double *to, const double *from, u64 pitch, u64 width, u64 rows, double *squares) {
    sweep(to, from, pitch, width, rows, squares);
}
