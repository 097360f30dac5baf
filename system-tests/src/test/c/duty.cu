/* duty SECONDS PERIOD_MS BUSY_MS: keeps the GPU busy for that part of each period, and prints the share that it was. */
#include <chrono>
#include <cstdio>
#include <cstdlib>
#include <thread>

__global__ void work(float *values) {
    float value = values[threadIdx.x];
    for (int i = 0; i < 200000; i++) value = value * 1.000001f + 0.5f;
    values[threadIdx.x] = value;
}

int main(int count, char **arguments) {
    using namespace std::chrono;
    float *values;
    if (count != 4 || cudaMalloc(&values, 1 << 30) != cudaSuccess) return 1;
    milliseconds period(atoi(arguments[2])), busy(atoi(arguments[3]));
    auto start = steady_clock::now(), end = start + seconds(atoi(arguments[1]));
    duration<double> worked(0);
    for (auto cycle = start; cycle < end; std::this_thread::sleep_until(cycle += period)) {
        while (steady_clock::now() < cycle + busy) {
            work<<<1024, 256>>>(values);
            if (cudaDeviceSynchronize() != cudaSuccess) return 1;
        }
        worked += steady_clock::now() - cycle;
    }
    printf("%.3f\n", worked.count());
}
