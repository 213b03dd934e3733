// Hand-written CUDA and CUB. Each function queues its work on our stream, and returns a cudaError_t.
#include <cub/cub.cuh>
#include <cuda.h>
#include <dlfcn.h>

namespace {

constexpr unsigned THREADS = 256;

unsigned blocks_for(size_t items) { return static_cast<unsigned>((items + THREADS - 1) / THREADS); }

__device__ size_t global_index() { return size_t{blockIdx.x} * blockDim.x + threadIdx.x; }

__global__ void triad_scalar(float* __restrict__ a, const float* __restrict__ b, const float* __restrict__ c, float s,
                             size_t n) {
  const size_t i = global_index();
  if (i < n) a[i] = b[i] + s * c[i];
}

__global__ void triad_vector(float* __restrict__ a, const float* __restrict__ b, const float* __restrict__ c, float s,
                             size_t n) {
  const size_t i = 4 * global_index();
  if (i + 4 <= n) {
    const float4 x = *reinterpret_cast<const float4*>(b + i), y = *reinterpret_cast<const float4*>(c + i);
    *reinterpret_cast<float4*>(a + i) = make_float4(x.x + s * y.x, x.y + s * y.y, x.z + s * y.z, x.w + s * y.w);
  } else {
    for (size_t j = i; j < n; j++) a[j] = b[j] + s * c[j];
  }
}

__global__ void heat_step(float* __restrict__ next, const float* __restrict__ u, float rate, unsigned side) {
  const unsigned x = blockIdx.x * blockDim.x + threadIdx.x + 1, y = blockIdx.y * blockDim.y + threadIdx.y + 1;
  if (x >= side - 1 || y >= side - 1) return;
  const size_t i = size_t{y} * side + x;
  next[i] = (1 - 4 * rate) * u[i] + rate * (u[i - side] + u[i + side] + u[i - 1] + u[i + 1]);
}

__global__ void gravity(float3* __restrict__ pulls, const float4* __restrict__ bodies, float softening, size_t n) {
  __shared__ float4 batch[THREADS];
  const size_t i = global_index();
  const float4 own = bodies[i < n ? i : 0];
  float3 pull = {};
  for (size_t first = 0; first < n; first += THREADS) {
    batch[threadIdx.x] = first + threadIdx.x < n ? bodies[first + threadIdx.x] : float4{};
    __syncthreads();
#pragma unroll 8
    for (unsigned j = 0; j < THREADS; j++) {
      const float4 source = batch[j];
      const float dx = source.x - own.x, dy = source.y - own.y, dz = source.z - own.z;
      const float inverse = rsqrtf(dx * dx + (dy * dy + (dz * dz + softening)));
      const float strength = source.w * inverse * inverse * inverse;
      pull = {pull.x + strength * dx, pull.y + strength * dy, pull.z + strength * dz};
    }
    __syncthreads();
  }
  if (i < n) pulls[i] = pull;
}

// A warp for each row, whose length is a multiple of 4.
__global__ void softmax_rows(float4* __restrict__ y, const float4* __restrict__ x, size_t rows, unsigned vectors) {
  const size_t row = global_index() / 32;
  if (row >= rows) return;
  x += row * vectors, y += row * vectors;
  const unsigned lane = threadIdx.x % 32;
  float most = -INFINITY, sum = 0;
  for (unsigned j = lane; j < vectors; j += 32) {
    const float4 v = x[j];
    most = fmaxf(most, fmaxf(fmaxf(v.x, v.y), fmaxf(v.z, v.w)));
  }
  for (int apart = 16; apart; apart /= 2) most = fmaxf(most, __shfl_xor_sync(~0u, most, apart));
  for (unsigned j = lane; j < vectors; j += 32) {
    const float4 v = x[j];
    sum += expf(v.x - most) + expf(v.y - most) + expf(v.z - most) + expf(v.w - most);
  }
  for (int apart = 16; apart; apart /= 2) sum += __shfl_xor_sync(~0u, sum, apart);
  const float scale = 1 / sum;
  for (unsigned j = lane; j < vectors; j += 32) {
    const float4 v = x[j];
    y[j] = {scale * expf(v.x - most), scale * expf(v.y - most), scale * expf(v.z - most), scale * expf(v.w - most)};
  }
}

// Calls a CUB algorithm with scratch memory that is kept, and asks for its size only when `n` changes.
template <class Call> int with_scratch(size_t n, Call call) {
  static void* scratch;
  static size_t bytes, sized_for;
  if (sized_for != n) {
    if (const cudaError_t error = cudaFree(scratch)) return error;
    scratch = nullptr;
    if (const cudaError_t error = call(nullptr, bytes)) return error;
    if (const cudaError_t error = cudaMalloc(&scratch, bytes)) return error;
    sized_for = n;
  }
  return call(scratch, bytes);
}

}  // namespace

extern "C" {

int start(cudaStream_t stream, const char*) { return cudaStreamSynchronize(stream); }

int triad(cudaStream_t stream, int variant, float* a, const float* b, const float* c, float s, size_t n) {
  if (variant == 0)
    triad_scalar<<<blocks_for(n), THREADS, 0, stream>>>(a, b, c, s, n);
  else
    triad_vector<<<blocks_for((n + 3) / 4), THREADS, 0, stream>>>(a, b, c, s, n);
  return cudaGetLastError();
}

// The same as `triad`, by the driver's own call.
int raw_launch(cudaStream_t stream, int, float* a, const float* b, const float* c, float s, size_t n) {
  static const auto launch =
      reinterpret_cast<decltype(&cuLaunchKernel)>(dlsym(dlopen("libcuda.so.1", RTLD_NOW), "cuLaunchKernel"));
  static cudaFunction_t function;
  if (!function)
    if (const cudaError_t error = cudaGetFuncBySymbol(&function, reinterpret_cast<void*>(triad_scalar))) return error;
  void* params[] = {&a, &b, &c, &s, &n};
  return launch(function, blocks_for(n), 1, 1, THREADS, 1, 1, 0, stream, params, nullptr);
}

int sum(cudaStream_t stream, float* total, const float* x, size_t n) {
  return with_scratch(n, [&](void* scratch, size_t& bytes) {
    return cub::DeviceReduce::Sum(scratch, bytes, x, total, static_cast<int>(n), stream);
  });
}

int scan(cudaStream_t stream, float* sums, const float* x, size_t n) {
  return with_scratch(n, [&](void* scratch, size_t& bytes) {
    return cub::DeviceScan::InclusiveSum(scratch, bytes, x, sums, static_cast<int>(n), stream);
  });
}

// 256 equal bins from 0 to 1.
int histogram(cudaStream_t stream, unsigned* counts, const float* x, size_t n) {
  return with_scratch(n, [&](void* scratch, size_t& bytes) {
    return cub::DeviceHistogram::HistogramEven(scratch, bytes, x, counts, 257, 0.0f, 1.0f, static_cast<int>(n), stream);
  });
}

int sort(cudaStream_t stream, unsigned* sorted, const unsigned* keys, size_t n) {
  return with_scratch(n, [&](void* scratch, size_t& bytes) {
    return cub::DeviceRadixSort::SortKeys(scratch, bytes, keys, sorted, static_cast<int>(n), 0, 32, stream);
  });
}

int heat2d(cudaStream_t stream, float* next, const float* u, float rate, size_t side) {
  const unsigned cells = static_cast<unsigned>(side);
  heat_step<<<dim3((cells + 63) / 64, (cells + 3) / 4), dim3(64, 4), 0, stream>>>(next, u, rate, cells);
  return cudaGetLastError();
}

int nbody(cudaStream_t stream, float3* pulls, const float4* bodies, float softening, size_t n) {
  gravity<<<blocks_for(n), THREADS, 0, stream>>>(pulls, bodies, softening, n);
  return cudaGetLastError();
}

int softmax(cudaStream_t stream, float4* y, const float4* x, size_t rows, size_t columns) {
  softmax_rows<<<blocks_for(32 * rows), THREADS, 0, stream>>>(y, x, rows, static_cast<unsigned>(columns / 4));
  return cudaGetLastError();
}
}
