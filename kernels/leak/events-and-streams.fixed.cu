// Destroys each generation's stream and event.
#include <cstdio>
#include <cstdlib>

static void check(cudaError_t status) {
    if (status == cudaSuccess) return;
    std::fprintf(stderr, "CUDA error: %s\n", cudaGetErrorString(status));
    std::exit(1);
}

constexpr int generations = 100;
__device__ int evolved;

__global__ void evolve() { atomicAdd(&evolved, 1); } // Generations may overlap.

static void runGeneration() {
    cudaStream_t stream;
    cudaEvent_t done;
    check(cudaStreamCreate(&stream));
    check(cudaEventCreate(&done));
    evolve<<<1, 1, 0, stream>>>();
    check(cudaGetLastError());
    check(cudaEventRecord(done, stream));
    // FIX: destroy both; the work that is queued still completes.
    check(cudaEventDestroy(done));
    check(cudaStreamDestroy(stream));
}

int main() {
    for (int generation = 0; generation < generations; ++generation) runGeneration();
    check(cudaDeviceSynchronize());

    int count = 0;
    check(cudaMemcpyFromSymbol(&count, evolved, sizeof count));
    std::printf("generations: %d\n", count);
    return count == generations ? 0 : 1;
}
