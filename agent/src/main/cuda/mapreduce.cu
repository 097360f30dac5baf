// MapReduce over keys and values of any length. A stage that emits runs twice: first with no output, to count what each
// thread will emit, and then, when prefix sums have made offsets of the counts, to write it. So it needs no atomics.
#include "common.cuh"

// The key's bytes begin at `start` in the heap, and the value's follow them.
struct Pair {
    u32 start, key_bytes, value_bytes;
};

// A thread's count, and later its offset, is one word: pairs in the high half and bytes in the low.
struct Emitter {
    u64 *counts;
    Pair *pairs;
    u8 *heap;
    u64 position;

    __device__ Emitter(u64 *counts, Pair *pairs, u8 *heap)
        : counts(counts), pairs(pairs), heap(heap), position(pairs ? counts[thread_index()] : 0) {}

    __device__ void emit(const u8 *key, u32 key_bytes, const u8 *value, u32 value_bytes) {
        if (pairs) {
            u32 start = (u32) position;
            pairs[position >> 32] = {start, key_bytes, value_bytes};
            for (u32 i = 0; i < key_bytes; i++) heap[start + i] = key[i];
            for (u32 i = 0; i < value_bytes; i++) heap[start + key_bytes + i] = value[i];
        }
        position += (1ull << 32) + key_bytes + value_bytes;
    }

    // A number is a value of as few bytes as it needs, the lowest first.
    __device__ void emit_number(const u8 *key, u32 key_bytes, u64 number) {
        emit(key, key_bytes, (const u8 *) &number, (71 - __clzll(number)) / 8);
    }

    __device__ void finish() {
        if (!pairs) counts[thread_index()] = position;
    }
};

__device__ inline u32 hash(const u8 *key, u32 bytes, u64 round) {
    u64 state = noise(0, round);
    for (u32 i = 0; i < bytes; i++) {
        state = (state ^ key[i]) * 0x9e3779b97f4a7c15ull;
        state ^= state >> 29;
    }
    return noise(state, bytes) >> 32;
}

#define TEXT_PER_THREAD 16

__device__ inline bool in_word(u8 byte) { return byte > ' '; }

// Word count's map. A word belongs to the thread in whose stretch of the text it begins.
KERNEL map_words(u64 *counts, Pair *out, u8 *out_heap, u64 threads, const u8 *text, u64 bytes) {
    if (thread_index() >= threads) return;
    Emitter emitter(counts, out, out_heap);
    u32 at = thread_index() * TEXT_PER_THREAD, end = min((u64) at + TEXT_PER_THREAD, bytes);
    if (at > 0 && in_word(text[at - 1]))
        while (at < end && in_word(text[at])) at++;
    for (; at < end; at++) {
        u32 start = at;
        while (at < bytes && in_word(text[at])) at++;
        if (at > start) emitter.emit_number(text + start, at - start, 1);
    }
    emitter.finish();
}

// An entry of the order is a key's hash in the high half, and its pair's index in the low.
KERNEL hash_keys(u64 *order, const Pair *pairs, const u8 *heap, u64 count, u64 round) {
    u64 i = thread_index();
    if (i >= count) return;
    u32 index = round == 0 ? i : (u32) order[i];
    Pair pair = pairs[index];
    order[i] = (u64) hash(heap + pair.start, pair.key_bytes, round) << 32 | index;
}

// Marks each entry whose key differs from the one before, and reads its value as a number. Where two such keys were
// alike in all rounds of hashing, their pairs may be mingled, and `mingled` is set.
KERNEL mark_groups(u64 *heads, u64 *numbers, u64 *mingled, const u64 *order, const Pair *pairs, const u8 *heap, u64 count,
                   u64 rounds) {
    u64 i = thread_index();
    if (i >= count) return;
    Pair pair = pairs[(u32) order[i]];
    const u8 *key = heap + pair.start;
    u64 number = 0;
    for (u32 b = 0; b < pair.value_bytes; b++) number |= (u64) key[pair.key_bytes + b] << 8 * b;
    numbers[i] = number;

    bool same = i > 0 && order[i - 1] >> 32 == order[i] >> 32;
    if (same) {
        Pair previous = pairs[(u32) order[i - 1]];
        const u8 *other = heap + previous.start;
        same = previous.key_bytes == pair.key_bytes;
        for (u32 b = 0; same && b < pair.key_bytes; b++) same = key[b] == other[b];
        bool alike = !same;
        for (u64 round = 0; alike && round < rounds; round++)
            alike = hash(key, pair.key_bytes, round) == hash(other, previous.key_bytes, round);
        if (alike) *mingled = 1;
    }
    heads[i] = !same;
}

// `groups` holds the prefix sums of the heads. The last start is the end of the last group.
KERNEL find_starts(u32 *starts, const u64 *groups, u64 count) {
    u64 i = thread_index();
    if (i == count || (i < count && groups[i + 1] != groups[i])) starts[groups[i]] = i;
}

// Word count's reduce. A group's total is the difference of two prefix sums, so a common word costs no more than a rare one.
KERNEL reduce_sums(u64 *counts, Pair *out, u8 *out_heap, u64 threads, const u32 *starts, const u64 *sums, const u64 *order,
                   const Pair *pairs, const u8 *heap) {
    u64 group = thread_index();
    if (group >= threads) return;
    Emitter emitter(counts, out, out_heap);
    Pair pair = pairs[(u32) order[starts[group]]];
    emitter.emit_number(heap + pair.start, pair.key_bytes, sums[starts[group + 1]] - sums[starts[group]]);
    emitter.finish();
}

// Emits the pairs whose keys belong to that rank.
KERNEL select_owned(u64 *counts, Pair *out, u8 *out_heap, u64 threads, const Pair *pairs, const u8 *heap, u64 owner,
                    u64 ranks) {
    if (thread_index() >= threads) return;
    Emitter emitter(counts, out, out_heap);
    Pair pair = pairs[thread_index()];
    const u8 *key = heap + pair.start;
    if (hash(key, pair.key_bytes, ~0ull) % ranks == owner) emitter.emit(key, pair.key_bytes, key + pair.key_bytes, pair.value_bytes);
    emitter.finish();
}

// Copies pairs whose heap has been moved on by `shift` bytes.
KERNEL move_pairs(Pair *out, const Pair *pairs, u64 count, u64 shift) {
    u64 i = thread_index();
    if (i < count) out[i] = {pairs[i].start + (u32) shift, pairs[i].key_bytes, pairs[i].value_bytes};
}
