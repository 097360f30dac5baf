// Writes patterns, and compares results with what they should be.
#include "common.cuh"

KERNEL write_pattern(u8 *buffer, u64 bytes, u64 seed, u64 origin, u64 inversion) {
    for (u64 i = thread_index(); i < bytes / 8; i += thread_count()) ((u64 *) buffer)[i] = noise(seed, origin + i) ^ inversion;
    u64 tail = thread_index();
    if (tail < bytes % 8) buffer[bytes / 8 * 8 + tail] = (u8) ((noise(seed, origin + bytes / 8) ^ inversion) >> 8 * tail);
}

// Tallies wrong bytes.
KERNEL check_pattern(const u8 *buffer, u64 bytes, u64 seed, u64 origin, u64 inversion, u64 *result) {
    Tally tally;
    for (u64 i = thread_index(); i < bytes / 8; i += thread_count()) {
        u64 difference = ((const u64 *) buffer)[i] ^ noise(seed, origin + i) ^ inversion;
        for (u64 byte = 8 * i; difference; difference >>= 8, byte++)
            if (difference & 0xff) tally.fault(byte);
    }
    u64 tail = thread_index(), at = bytes / 8 * 8 + tail;
    if (tail < bytes % 8 && buffer[at] != (u8) ((noise(seed, origin + bytes / 8) ^ inversion) >> 8 * tail)) tally.fault(at);
    tally.add_to(result);
}

template <typename Real>
__device__ void compare(const Real *values, const Real *expected, u64 count, double tolerance, u64 *result) {
    Tally tally;
    for (u64 i = thread_index(); i < count; i += thread_count()) tally.compare(i, values[i], expected[i], tolerance);
    tally.add_to(result);
}

KERNEL compare_single(const float *values, const float *expected, u64 count, double tolerance, u64 *result) {
    compare(values, expected, count, tolerance, result);
}

KERNEL compare_double(const double *values, const double *expected, u64 count, double tolerance, u64 *result) {
    compare(values, expected, count, tolerance, result);
}
