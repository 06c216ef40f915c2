// The CUDA and CUB side of `bench gpu`: peer ITEMS SIDE GRID
//
// It reads lines of "WORK REPEATS", and answers each with the seconds that the repeats took,
// up to the end of a wait for the device, and a number by which the result can be checked.

#include <chrono>
#include <cstdio>
#include <cstdlib>
#include <functional>
#include <iostream>
#include <map>
#include <string>

#include <cub/cub.cuh>

constexpr unsigned THREADS = 256;
constexpr unsigned EACH = 8;  // items for each thread in the kernels of cg
constexpr int STEPS_BETWEEN_READS = 10;

static void check(cudaError_t status) {
  if (status != cudaSuccess) {
    std::fprintf(stderr, "CUDA: %s\n", cudaGetErrorString(status));
    std::exit(1);
  }
}

static float* allocate(size_t items) {
  float* memory = nullptr;
  check(cudaMalloc(&memory, items * sizeof(float)));
  check(cudaMemset(memory, 0, items * sizeof(float)));
  return memory;
}

static float fetch(const float* item) {
  float value = 0;
  check(cudaMemcpy(&value, item, sizeof value, cudaMemcpyDeviceToHost));
  return value;
}

static unsigned blocks(unsigned items, unsigned each) { return (items + each - 1) / each; }

// The same numbers as `uniform` in kernels.rs.
__device__ float uniform(unsigned index, unsigned seed) {
  unsigned bits = index + seed * 0x9e3779b9u;
  bits = (bits ^ (bits >> 16)) * 0x85ebca6bu;
  bits = (bits ^ (bits >> 13)) * 0xc2b2ae35u;
  return float((bits ^ (bits >> 16)) >> 8) / 16777216.0f;
}

__global__ void fill(float* x, unsigned n, unsigned seed) {
  unsigned i = blockIdx.x * THREADS + threadIdx.x;
  if (i < n) x[i] = uniform(i, seed);
}

__global__ void triad(float* __restrict__ a, const float* __restrict__ b,
                      const float* __restrict__ c, float scale, unsigned n) {
  unsigned i = blockIdx.x * THREADS + threadIdx.x;
  if (i < n) a[i] = b[i] + scale * c[i];
}

__global__ void stencil(float* __restrict__ next, const float* __restrict__ u, float k, unsigned n) {
  unsigned j = 1 + blockIdx.x * blockDim.x + threadIdx.x;
  unsigned i = 1 + blockIdx.y * blockDim.y + threadIdx.y;
  if (i < n - 1 && j < n - 1) {
    unsigned at = i * n + j;
    next[at] = u[at] + k * (u[at - n] + u[at + n] + u[at - 1] + u[at + 1] - 4.0f * u[at]);
  }
}

__global__ void bump(float* x) { x[threadIdx.x] += 1.0f; }

// Conjugate gradients for Poisson's equation on n^3 unknowns, inside a border of zeros.
struct Cg {
  unsigned n, side, all;
  float *x, *r, *p, *q, *partials, *rr, *alpha, *beta;
};

__device__ float block_sum(float mine) {
  using Reduce = cub::BlockReduce<float, 32, cub::BLOCK_REDUCE_WARP_REDUCTIONS, THREADS / 32>;
  __shared__ typename Reduce::TempStorage shared;
  return Reduce(shared).Sum(mine);
}

__device__ void keep_partial(float mine, float* partials) {
  float sum = block_sum(mine);
  if (threadIdx.x == 0 && threadIdx.y == 0) {
    partials[(blockIdx.z * gridDim.y + blockIdx.y) * gridDim.x + blockIdx.x] = sum;
  }
}

template <typename Body>
__device__ void over_interior(const Cg& cg, Body body) {
  unsigned k = 1 + blockIdx.x * 32 + threadIdx.x, j = 1 + blockIdx.y * blockDim.y + threadIdx.y;
  if (k > cg.n || j > cg.n) return;
#pragma unroll
  for (unsigned item = 0; item < EACH; ++item) {
    unsigned i = 1 + blockIdx.z * EACH + item;
    if (i <= cg.n) body((i * cg.side + j) * cg.side + k);
  }
}

template <typename Body>
__device__ void over_all(const Cg& cg, Body body) {
  unsigned first = blockIdx.x * THREADS * EACH + threadIdx.y * 32 + threadIdx.x;
  if (first + (EACH - 1) * THREADS < cg.all) {
#pragma unroll
    for (unsigned item = 0; item < EACH; ++item) body(first + item * THREADS);
  } else {
    for (unsigned at = first; at < cg.all; at += THREADS) body(at);
  }
}

__global__ void cg_start(Cg cg) {
  float sum = 0;
  over_interior(cg, [&](unsigned at) {
    float b = uniform(at, 3) - 0.5f;
    cg.x[at] = 0, cg.r[at] = b, cg.p[at] = b, sum += b * b;
  });
  keep_partial(sum, cg.partials);
}

__global__ void cg_apply(Cg cg, float* __restrict__ q, const float* __restrict__ p) {
  float sum = 0;
  unsigned row = cg.side, plane = row * row;
  over_interior(cg, [&](unsigned at) {
    float value = 6.0f * p[at] -
        (p[at - plane] + p[at + plane] + p[at - row] + p[at + row] + p[at - 1] + p[at + 1]);
    q[at] = value, sum += p[at] * value;
  });
  keep_partial(sum, cg.partials);
}

__global__ void cg_advance(Cg cg, float* __restrict__ x, float* __restrict__ r,
                           const float* __restrict__ p, const float* __restrict__ q) {
  float sum = 0, alpha = *cg.alpha;
  over_all(cg, [&](unsigned at) {
    float residual = r[at] - alpha * q[at];
    x[at] += alpha * p[at], r[at] = residual, sum += residual * residual;
  });
  keep_partial(sum, cg.partials);
}

__global__ void cg_turn(Cg cg, float* __restrict__ p, const float* __restrict__ r) {
  float beta = *cg.beta;
  over_all(cg, [&](unsigned at) { p[at] = r[at] + beta * p[at]; });
}

enum class Scalar { Rr, Alpha, Beta };

__global__ void cg_conclude(Cg cg, unsigned count, Scalar scalar) {
  unsigned local = threadIdx.y * 32 + threadIdx.x;
  float mine = 0;
#pragma unroll 16
  for (unsigned at = local; at < count; at += THREADS) mine += cg.partials[at];
  float sum = block_sum(mine);
  if (local != 0) return;
  if (scalar == Scalar::Alpha) {
    *cg.alpha = *cg.rr / sum;
  } else {
    if (scalar == Scalar::Beta) *cg.beta = sum / *cg.rr;
    *cg.rr = sum;
  }
}

static void solve(const Cg& cg, int steps) {
  dim3 block(32, THREADS / 32), box(blocks(cg.n, 32), blocks(cg.n, block.y), blocks(cg.n, EACH));
  unsigned boxes = box.x * box.y * box.z, runs = blocks(cg.all, THREADS * EACH);
  cg_start<<<box, block>>>(cg);
  cg_conclude<<<1, block>>>(cg, boxes, Scalar::Rr);
  for (int step = 1; step <= steps; ++step) {
    cg_apply<<<box, block>>>(cg, cg.q, cg.p);
    cg_conclude<<<1, block>>>(cg, boxes, Scalar::Alpha);
    cg_advance<<<runs, block>>>(cg, cg.x, cg.r, cg.p, cg.q);
    cg_conclude<<<1, block>>>(cg, runs, Scalar::Beta);
    cg_turn<<<runs, block>>>(cg, cg.p, cg.r);
    if (step % STEPS_BETWEEN_READS == 0) fetch(cg.rr);
  }
}

struct Work {
  std::function<void(int)> run;
  const float* result;
};

static std::function<void(int)> repeated(std::function<void()> launch) {
  return [launch](int repeats) { while (repeats-- > 0) launch(); };
}

int main(int count, char** arguments) {
  if (count != 4) return 2;
  unsigned n = std::stoul(arguments[1]), side = std::stoul(arguments[2]), grid = std::stoul(arguments[3]);
  float *a = allocate(n), *b = allocate(n), *c = allocate(n), *total = allocate(1), *few = allocate(THREADS);
  fill<<<blocks(n, THREADS), THREADS>>>(b, n, 1);
  fill<<<blocks(n, THREADS), THREADS>>>(c, n, 2);

  size_t sum_bytes = 0, scan_bytes = 0;
  check(cub::DeviceReduce::Sum(nullptr, sum_bytes, b, total, n));
  check(cub::DeviceScan::InclusiveSum(nullptr, scan_bytes, b, a, n));
  void* spare = allocate(std::max(sum_bytes, scan_bytes) / sizeof(float) + 1);

  unsigned all = (grid + 2) * (grid + 2) * (grid + 2);
  Cg cg{grid, grid + 2, all, allocate(all), allocate(all), allocate(all), allocate(all),
        allocate(all), allocate(1), allocate(1), allocate(1)};

  dim3 tile(64, THREADS / 64), tiles(blocks(side - 2, tile.x), blocks(side - 2, tile.y));
  std::map<std::string, Work> works = {
      {"copy", {repeated([&] { check(cudaMemcpyAsync(a, b, n * sizeof(float), cudaMemcpyDeviceToDevice)); }), a + n - 1}},
      {"triad", {repeated([&] { triad<<<blocks(n, THREADS), THREADS>>>(a, b, c, 3.0f, n); }), a + n - 1}},
      {"sum", {repeated([&] { check(cub::DeviceReduce::Sum(spare, sum_bytes, b, total, n)); }), total}},
      {"scan", {repeated([&] { check(cub::DeviceScan::InclusiveSum(spare, scan_bytes, b, a, n)); }), a + n - 1}},
      {"stencil", {repeated([&] { stencil<<<tiles, tile>>>(a, b, 0.2f, side); }), a + side * (side - 1) - 2}},
      {"cg", {[&](int steps) { solve(cg, steps); }, cg.rr}},
      {"launch", {[&](int repeats) {
         check(cudaMemsetAsync(few, 0, THREADS * sizeof(float)));
         while (repeats-- > 0) bump<<<1, THREADS>>>(few);
       }, few}},
  };
  check(cudaDeviceSynchronize());

  std::string name;
  for (int repeats = 0; std::cin >> name >> repeats;) {
    const Work& work = works.at(name);
    auto start = std::chrono::steady_clock::now();
    work.run(repeats);
    check(cudaDeviceSynchronize());
    std::chrono::duration<double> took = std::chrono::steady_clock::now() - start;
    check(cudaGetLastError());
    std::printf("%.9f %.9g\n", took.count(), fetch(work.result));
    std::fflush(stdout);
  }
}
