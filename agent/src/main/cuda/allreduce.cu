// Any rank can work out any other's input, so the reference needs no communication.
#include "common.cuh"

__device__ inline float input(u64 seed, u64 rank, u64 index) { return noise_float(seed, rank << 32 | index); }

KERNEL write_input(float *values, u64 count, u64 seed, u64 rank) {
    for (u64 i = thread_index(); i < count; i += thread_count()) values[i] = input(seed, rank, i);
}

KERNEL add(float *__restrict__ sums, const float *__restrict__ terms, u64 count) {
#pragma unroll 4
    for (u64 i = thread_index(); i < count; i += thread_count()) sums[i] += terms[i];
}

// Compares the elements from `first` on with the double-precision sum of those ranks' inputs.
KERNEL check_sums(const float *sums, u64 count, u64 first, u64 seed, const u32 *ranks, u64 rank_count, double tolerance,
                  u64 *result) {
    Tally tally;
    for (u64 i = thread_index(); i < count; i += thread_count()) {
        double expected = 0;
        for (u64 r = 0; r < rank_count; r++) expected += input(seed, ranks[r], first + i);
        tally.compare(first + i, sums[i], expected, tolerance);
    }
    tally.add_to(result);
}
