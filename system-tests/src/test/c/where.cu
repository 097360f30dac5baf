/* Prints the UUID of the GPU that a kernel ran on and the CPUs that the process has, beside what gpuplace said of both. */
#include <cstdio>
#include <cstdlib>
#include <cstring>

__global__ void answer(int *result) { *result = 42; }

int main() {
    int *result, value = 0;
    cudaDeviceProp properties;
    cudaSetDevice(atoi(getenv("GPUPLACE_DEVICE")));
    cudaGetDeviceProperties(&properties, atoi(getenv("GPUPLACE_DEVICE")));
    cudaMalloc(&result, sizeof value);
    answer<<<1, 1>>>(result);
    cudaMemcpy(&value, result, sizeof value, cudaMemcpyDeviceToHost);

    char uuid[48] = "GPU", cpus[4096] = "", line[4096];
    for (int i = 0; i < 16; i++)
        sprintf(uuid + strlen(uuid), i == 0 || i == 4 || i == 6 || i == 8 || i == 10 ? "-%02x" : "%02x", properties.uuid.bytes[i] & 0xff);
    FILE *status = fopen("/proc/self/status", "r");
    while (fgets(line, sizeof line, status)) sscanf(line, "Cpus_allowed_list: %4095s", cpus);
    printf("cuda rank %s: %s cpus %s\n", getenv("GPUPLACE_RANK"), uuid, cpus);
    return value != 42 || strcmp(uuid, getenv("GPUPLACE_GPUS")) != 0 || strcmp(cpus, getenv("GPUPLACE_CPUS")) != 0;
}
