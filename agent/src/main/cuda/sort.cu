// Prefix sums, and the passes of a stable radix sort, over 64-bit words.
#include "common.cuh"

#define SCAN_ITEMS 4
#define SCAN_TILE (BLOCK * SCAN_ITEMS)
#define SORT_ITEMS 16
#define SORT_TILE (BLOCK * SORT_ITEMS)
#define DIGITS 256
static_assert(DIGITS == BLOCK, "each thread looks after one digit");

// Replaces each word by the sum of those before it in its tile. It reads `count` words and writes one more.
KERNEL scan_tiles(u64 *words, u64 count, u64 *tile_sums) {
    __shared__ u64 warp_sums[WARPS];
    u64 first = thread_index() * SCAN_ITEMS, own[SCAN_ITEMS], sum = 0;
    u32 lane = threadIdx.x % WARP, warp = threadIdx.x / WARP;
#pragma unroll
    for (int i = 0; i < SCAN_ITEMS; i++) {
        own[i] = first + i < count ? words[first + i] : 0;
        sum += own[i];
    }
    u64 running = sum;
    for (u32 distance = 1; distance < WARP; distance *= 2) {
        u64 earlier = __shfl_up_sync(ALL_LANES, running, distance);
        if (lane >= distance) running += earlier;
    }
    if (lane == WARP - 1) warp_sums[warp] = running;
    __syncthreads();
    running -= sum;
    for (u32 w = 0; w < warp; w++) running += warp_sums[w];
#pragma unroll
    for (int i = 0; i < SCAN_ITEMS; i++) {
        if (first + i <= count) words[first + i] = running;
        running += own[i];
    }
    if (threadIdx.x == BLOCK - 1) tile_sums[blockIdx.x] = running;
}

KERNEL add_tile_offsets(u64 *words, u64 count, const u64 *offsets) {
    u64 i = thread_index();
    if (i <= count) words[i] += offsets[i / SCAN_TILE];
}

// Counts are laid out by digit and then by tile, so that their prefix sums are where each tile's words go.
KERNEL count_digits(u64 *counts, const u64 *words, u64 count, u64 shift) {
    __shared__ u32 seen[DIGITS];
    seen[threadIdx.x] = 0;
    __syncthreads();
#pragma unroll
    for (int i = 0; i < SORT_ITEMS; i++) {
        u64 at = (u64) blockIdx.x * SORT_TILE + i * BLOCK + threadIdx.x;
        if (at < count) atomicAdd(&seen[words[at] >> shift & (DIGITS - 1)], 1);
    }
    __syncthreads();
    counts[(u64) threadIdx.x * gridDim.x + blockIdx.x] = seen[threadIdx.x];
}

// Each warp takes one stretch of the tile, and ranks its words among those of the stretch that have the same digit.
KERNEL scatter_digits(u64 *sorted, const u64 *words, u64 count, u64 shift, const u64 *offsets) {
    __shared__ u32 places[WARPS][DIGITS];
    u32 lane = threadIdx.x % WARP, warp = threadIdx.x / WARP;
    u64 first = (u64) blockIdx.x * SORT_TILE + warp * WARP * SORT_ITEMS + lane;
    u64 own[SORT_ITEMS];
    u32 ranks[SORT_ITEMS];
    for (int w = 0; w < WARPS; w++) places[w][threadIdx.x] = 0;
#pragma unroll
    for (int i = 0; i < SORT_ITEMS; i++) own[i] = first + i * WARP < count ? words[first + i * WARP] : ~0ull;
    __syncthreads();
#pragma unroll
    for (int i = 0; i < SORT_ITEMS; i++) {
        // The filling past the end has the last digit and comes last, so it moves no real word.
        u32 digit = own[i] >> shift & (DIGITS - 1);
        u32 alike = __match_any_sync(ALL_LANES, digit), before = __popc(alike & ((1u << lane) - 1));
        ranks[i] = places[warp][digit] + before;
        __syncwarp();
        if (before == 0) places[warp][digit] += __popc(alike);
        __syncwarp();
    }
    __syncthreads();
    u32 place = offsets[(u64) threadIdx.x * gridDim.x + blockIdx.x];
    for (int w = 0; w < WARPS; w++) {
        u32 in_warp = places[w][threadIdx.x];
        places[w][threadIdx.x] = place;
        place += in_warp;
    }
    __syncthreads();
#pragma unroll
    for (int i = 0; i < SORT_ITEMS; i++)
        if (first + i * WARP < count) sorted[places[warp][own[i] >> shift & (DIGITS - 1)] + ranks[i]] = own[i];
}
