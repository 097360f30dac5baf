// The baseline of 'gpuplace check memory': the same copies, of the same sizes and timed alike, in CUDA C.
#include <cstdio>
#include <cstdlib>

#define CHECK(call) check(call, #call)

static void check(cudaError_t status, const char *call) {
    if (status != cudaSuccess) {
        fprintf(stderr, "%s: %s\n", call, cudaGetErrorString(status));
        exit(1);
    }
}

// In GB/s.
static double best_rate(void *to, const void *from, size_t bytes) {
    cudaEvent_t start, end;
    CHECK(cudaEventCreate(&start));
    CHECK(cudaEventCreate(&end));
    float best = 1e30f, milliseconds;
    for (int repeat = 0; repeat < 6; repeat++) {
        CHECK(cudaEventRecord(start));
        CHECK(cudaMemcpyAsync(to, from, bytes, cudaMemcpyDefault));
        CHECK(cudaEventRecord(end));
        CHECK(cudaEventSynchronize(end));
        CHECK(cudaEventElapsedTime(&milliseconds, start, end));
        if (milliseconds < best) best = milliseconds;
    }
    return bytes / (best * 1e6);
}

int main() {
    const size_t host_bytes = 256 << 20, device_bytes = 1 << 30;
    char *pinned, *source, *target;
    CHECK(cudaMallocHost(&pinned, host_bytes));
    CHECK(cudaMalloc(&source, device_bytes));
    CHECK(cudaMalloc(&target, device_bytes));
    // Zeros can move faster than real data.
    for (size_t i = 0; i < host_bytes / sizeof(int); i++) ((int *) pinned)[i] = mrand48();
    for (size_t at = 0; at < device_bytes; at += host_bytes) CHECK(cudaMemcpy(source + at, pinned, host_bytes, cudaMemcpyDefault));

    double in = best_rate(target, pinned, host_bytes);
    double out = best_rate(pinned, source, host_bytes);
    double on_device = 2 * best_rate(target, source, device_bytes);
    printf("{\"hostToDeviceGBps\": %.1f,\n \"deviceToHostGBps\": %.1f,\n \"onDeviceGBps\": %.1f}\n", in, out, on_device);
}
