// The CUDA and CUB side of `bench gpu`: cuda SIDE CUBE
//
// It reads lines of "WORK REPEATS", and answers each with the seconds that the repeats took,
// up to the end of a wait for the device, and a number by which the result can be checked.
// For cg, REPEATS is the steps between reads of the residual, and the number is the steps taken.

#include <chrono>
#include <cstdio>
#include <cstdlib>
#include <functional>
#include <iostream>
#include <map>
#include <string>
#include <vector>

#include <cub/cub.cuh>

constexpr unsigned THREADS = 256;
constexpr unsigned EACH = 4;  // items for each thread in the kernels of cg

static void check(cudaError_t status) {
  if (status != cudaSuccess) {
    std::fprintf(stderr, "CUDA: %s\n", cudaGetErrorString(status));
    std::exit(1);
  }
}

template <typename T>
static T* allocate(size_t items) {
  T* memory = nullptr;
  check(cudaMalloc(&memory, items * sizeof(T)));
  check(cudaMemset(memory, 0, items * sizeof(T)));
  return memory;
}

template <typename T>
static T fetch(const T* item) {
  T value = 0;
  check(cudaMemcpy(&value, item, sizeof value, cudaMemcpyDeviceToHost));
  return value;
}

static double seconds(const std::function<void()>& work) {
  check(cudaDeviceSynchronize());
  auto start = std::chrono::steady_clock::now();
  work();
  check(cudaDeviceSynchronize());
  std::chrono::duration<double> took = std::chrono::steady_clock::now() - start;
  check(cudaGetLastError());
  return took.count();
}

static unsigned blocks(unsigned items, unsigned each) { return (items + each - 1) / each; }

// The same numbers as `uniform` on the Rust side.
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

// A thread takes ITEMS items, a block apart.
template <unsigned ITEMS>
__global__ void triad(float* __restrict__ a, const float* __restrict__ b,
                      const float* __restrict__ c, float scale, unsigned n) {
  unsigned first = blockIdx.x * THREADS * ITEMS + threadIdx.x;
  if (first + (ITEMS - 1) * THREADS < n) {
#pragma unroll
    for (unsigned k = 0; k < ITEMS; ++k) a[first + k * THREADS] = b[first + k * THREADS] + scale * c[first + k * THREADS];
  } else {
    for (unsigned i = first; i < n; i += THREADS) a[i] = b[i] + scale * c[i];
  }
}

// A thread takes ROWS neighbouring rows, and so loads most values once.
template <unsigned ROWS>
__global__ void stencil(float* __restrict__ next, const float* __restrict__ u, float k, unsigned n) {
  unsigned j = 1 + blockIdx.x * blockDim.x + threadIdx.x;
  unsigned top = 1 + (blockIdx.y * blockDim.y + threadIdx.y) * ROWS;
  if (j >= n - 1) return;
  auto point = [=](size_t at) {
    next[at] = u[at] + k * (u[at - n] + u[at + n] + u[at - 1] + u[at + 1] - 4.0f * u[at]);
  };
  if (top + ROWS <= n - 1) {
#pragma unroll
    for (unsigned row = 0; row < ROWS; ++row) point(size_t(top) * n + j + size_t(row) * n);
  } else {
    for (unsigned i = top; i < n - 1; ++i) point(size_t(i) * n + j);
  }
}

__global__ void bump(float* x) { x[threadIdx.x] += 1.0f; }

// The solver of examples/src/cg.rs, kernel for kernel.
struct Cg {
  unsigned n;
  const unsigned *starts, *columns;
  const double *values, *b;
  double *x, *r, *p, *q, *partials, *rr, *alpha, *beta;
};

static double exact(unsigned i) { return 1.0 + (i % 7) / 8.0; }

template <typename T>
static T* upload(const std::vector<T>& items) {
  T* memory = allocate<T>(items.size());
  check(cudaMemcpy(memory, items.data(), items.size() * sizeof(T), cudaMemcpyHostToDevice));
  return memory;
}

static Cg poisson(unsigned side) {
  unsigned n = side * side * side;
  std::vector<unsigned> starts{0}, columns;
  std::vector<double> values, b(n);
  for (unsigned row = 0; row < n; ++row) {
    auto add = [&](unsigned column, double value) {
      columns.push_back(column), values.push_back(value), b[row] += value * exact(column);
    };
    for (unsigned stride : {side * side, side, 1u}) {
      if (row / stride % side > 0) add(row - stride, -1);
    }
    add(row, 6);
    for (unsigned stride : {1u, side, side * side}) {
      if (row / stride % side + 1 < side) add(row + stride, -1);
    }
    starts.push_back(columns.size());
  }
  auto vector = [n] { return allocate<double>(n); };
  auto scalar = [] { return allocate<double>(1); };
  return {n,        upload(starts), upload(columns), upload(values), upload(b), vector(), vector(),
          vector(), vector(),       vector(),        scalar(),       scalar(),  scalar()};
}

template <unsigned BLOCK = THREADS>
__device__ double block_sum(double mine) {
  using Reduce = cub::BlockReduce<double, BLOCK>;
  __shared__ typename Reduce::TempStorage shared;
  return Reduce(shared).Sum(mine);
}

__device__ void keep_partial(double mine, double* partials) {
  double sum = block_sum(mine);
  if (threadIdx.x == 0) partials[blockIdx.x] = sum;
}

template <typename Body>
__device__ void each_item(unsigned n, Body body) {
  unsigned first = blockIdx.x * THREADS * EACH + threadIdx.x;
  if (first + (EACH - 1) * THREADS < n) {
#pragma unroll
    for (unsigned item = 0; item < EACH; ++item) body(first + item * THREADS);
  } else {
    for (unsigned i = first; i < n; i += THREADS) body(i);
  }
}

__global__ void start(Cg cg) {
  double sum = 0;
  each_item(cg.n, [&](unsigned i) {
    double b = cg.b[i];
    cg.x[i] = 0, cg.r[i] = b, cg.p[i] = b, sum += b * b;
  });
  keep_partial(sum, cg.partials);
}

// A block takes THREADS rows, and LANES threads share each of them.
template <unsigned LANES>
__global__ void product(Cg cg, double* __restrict__ q, const double* __restrict__ p,
                        const unsigned* __restrict__ starts, const unsigned* __restrict__ columns,
                        const double* __restrict__ values) {
  double pq = 0;
  unsigned lane = threadIdx.x % LANES;
  for (unsigned k = threadIdx.x / LANES; k < THREADS; k += THREADS / LANES) {
    unsigned row = blockIdx.x * THREADS + k;
    double sum = 0;
    if (row < cg.n) {
      for (unsigned at = starts[row] + lane, end = starts[row + 1]; at < end; at += LANES) {
        sum += values[at] * p[columns[at]];
      }
    }
    for (unsigned by = LANES / 2; by > 0; by /= 2) sum += __shfl_down_sync(~0u, sum, by, LANES);
    if (row < cg.n && lane == 0) q[row] = sum, pq += p[row] * sum;
  }
  keep_partial(pq, cg.partials);
}

__global__ void update(Cg cg, double* __restrict__ x, double* __restrict__ r,
                       const double* __restrict__ p, const double* __restrict__ q) {
  double sum = 0, alpha = *cg.alpha;
  each_item(cg.n, [&](unsigned i) {
    double residual = r[i] - alpha * q[i];
    x[i] += alpha * p[i], r[i] = residual, sum += residual * residual;
  });
  keep_partial(sum, cg.partials);
}

__global__ void direction(Cg cg, double* __restrict__ p, const double* __restrict__ r) {
  double beta = *cg.beta;
  each_item(cg.n, [&](unsigned i) { p[i] = r[i] + beta * p[i]; });
}

enum class Scalar { Residual, StepLength, Momentum };

__global__ void conclude(Cg cg, unsigned count, Scalar scalar) {
  double mine = 0;
#pragma unroll 16
  for (unsigned i = threadIdx.x; i < count; i += 1024) mine += cg.partials[i];
  double sum = block_sum<1024>(mine);
  if (threadIdx.x != 0) return;
  if (scalar == Scalar::StepLength) {
    *cg.alpha = sum == 0 ? 0 : *cg.rr / sum;
  } else {
    if (scalar == Scalar::Momentum) *cg.beta = *cg.rr == 0 ? 0 : sum / *cg.rr;
    *cg.rr = sum;
  }
}

using Product = decltype(&product<1>);

static void multiply(const Cg& cg, Product kernel) {
  kernel<<<blocks(cg.n, THREADS), THREADS>>>(cg, cg.q, cg.p, cg.starts, cg.columns, cg.values);
}

static Product fastest_product(const Cg& cg) {
  std::map<double, Product> by_time;
  for (Product kernel : {product<1>, product<2>, product<4>, product<8>}) {
    multiply(cg, kernel);
    by_time[seconds([&] { for (int i = 0; i < 10; ++i) multiply(cg, kernel); })] = kernel;
  }
  return by_time.begin()->second;
}

static unsigned solve(const Cg& cg, Product kernel, unsigned batch) {
  unsigned runs = blocks(cg.n, THREADS * EACH), steps = 0;
  start<<<runs, THREADS>>>(cg);
  conclude<<<1, 1024>>>(cg, runs, Scalar::Residual);
  for (double rr = fetch(cg.rr), enough = 1e-16 * rr; rr > enough && steps < cg.n; rr = fetch(cg.rr)) {
    for (unsigned step = 0; step < batch; ++step, ++steps) {
      multiply(cg, kernel);
      conclude<<<1, 1024>>>(cg, blocks(cg.n, THREADS), Scalar::StepLength);
      update<<<runs, THREADS>>>(cg, cg.x, cg.r, cg.p, cg.q);
      conclude<<<1, 1024>>>(cg, runs, Scalar::Momentum);
      direction<<<runs, THREADS>>>(cg, cg.p, cg.r);
    }
  }
  return steps;
}

struct Work {
  std::function<void(unsigned)> run;
  std::function<double()> result;
};

static Work repeated(std::function<void()> launch, const float* result) {
  return {[=](unsigned repeats) { while (repeats-- > 0) launch(); }, [=] { return fetch(result); }};
}

// The work of bench/gpu/black_scholes.rs.
namespace black_scholes {

__device__ double normal_below(double d) {
  double k = 1.0 / (1.0 + 0.2316419 * fabs(d));
  double series = 0.31938153 + k * (-0.356563782 + k * (1.781477937 + k * (-1.821255978 + k * 1.330274429)));
  double tail = 0.3989422804014327 * exp(-0.5 * d * d) * k * series;
  return d > 0 ? 1.0 - tail : tail;
}

__device__ void price(double& call, double& put, double spot, double strike, double years,
                      double rate, double volatility) {
  double spread = volatility * sqrt(years);
  double d = (log(spot / strike) + (rate + 0.5 * volatility * volatility) * years) / spread;
  double present = strike * exp(-rate * years);
  call = spot * normal_below(d) - present * normal_below(d - spread);
  put = call - spot + present;
}

// A thread prices WIDTH options, which it loads and stores at once.
template <unsigned WIDTH>
__global__ void prices(double* __restrict__ call, double* __restrict__ put,
                       const double* __restrict__ spot, const double* __restrict__ strike,
                       const double* __restrict__ years, double rate, double volatility, unsigned n) {
  struct alignas(8 * WIDTH) Pack { double at[WIDTH]; };
  unsigned i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i * WIDTH >= n) return;
  Pack s = ((const Pack*)spot)[i], x = ((const Pack*)strike)[i], t = ((const Pack*)years)[i], c, p;
#pragma unroll
  for (unsigned k = 0; k < WIDTH; ++k) price(c.at[k], p.at[k], s.at[k], x.at[k], t.at[k], rate, volatility);
  ((Pack*)call)[i] = c, ((Pack*)put)[i] = p;
}

__global__ void draw(double* x, unsigned n, unsigned seed, double least, double range) {
  unsigned i = blockIdx.x * THREADS + threadIdx.x;
  if (i < n) x[i] = least + range * uniform(i, seed);
}

// Uses the fastest of two widths and three sizes of block.
static Work work(unsigned side) {
  unsigned n = side * side / 8 * 2;
  auto drawn = [n](unsigned seed, double least, double range) {
    double* x = allocate<double>(n);
    draw<<<blocks(n, THREADS), THREADS>>>(x, n, seed, least, range);
    return x;
  };
  double *spot = drawn(3, 5, 96), *strike = drawn(4, 1, 88), *years = drawn(5, 0.25, 9);
  double *call = allocate<double>(n), *put = allocate<double>(n);
  std::map<double, std::function<void(unsigned)>> by_time;
  for (unsigned width : {1u, 2u}) {
    for (unsigned threads : {128u, 256u, 512u}) {
      auto kernel = width == 1 ? prices<1> : prices<2>;
      auto run = [=](unsigned repeats) {
        while (repeats-- > 0) {
          kernel<<<blocks(n / width, threads), threads>>>(call, put, spot, strike, years, 0.02, 0.3, n);
        }
      };
      run(1);
      by_time[seconds([&] { run(10); })] = run;
    }
  }
  return {by_time.begin()->second, [=] { return fetch(call + n - 1) + fetch(put + n - 1); }};
}

}  // namespace black_scholes

using Run = std::function<void(unsigned)>;

// The fastest of several ways to launch the same work.
static Run fastest(const std::vector<std::function<void()>>& launches) {
  std::map<double, std::function<void()>> by_time;
  for (const auto& launch : launches) {
    launch();
    by_time[seconds([&] { for (int i = 0; i < 4; ++i) launch(); })] = launch;
  }
  return [launch = by_time.begin()->second](unsigned repeats) { while (repeats-- > 0) launch(); };
}

// The kernels of examples/src/matmul.rs. Like those, they take any side.
namespace matmul {

__global__ void draw(float* x, unsigned n, unsigned seed) {
  unsigned at = blockIdx.x * THREADS + threadIdx.x, i = at / n, j = at % n;
  if (i < n) x[at] = float((i * 0x9e3779b9u ^ (j + seed) * 0x85ebca6bu) * 0xc2b2ae35u >> 29) - 4;
}

__global__ void naive(float* __restrict__ c, const float* __restrict__ a, const float* __restrict__ b, unsigned n) {
  unsigned i = blockIdx.y * blockDim.y + threadIdx.y, j = blockIdx.x * blockDim.x + threadIdx.x;
  if (i >= n || j >= n) return;
  float sum = 0;
  for (unsigned k = 0; k < n; ++k) sum += a[i * n + k] * b[k * n + j];
  c[i * n + j] = sum;
}

// A block of 16 x 16 threads, each with BLOCK x BLOCK sums.
template <unsigned BLOCK>
__global__ void __launch_bounds__(256)
    tiled(float* __restrict__ c, const float* __restrict__ a, const float* __restrict__ b, unsigned n) {
  constexpr unsigned WIDE = 16 * BLOCK;
  __shared__ __align__(16) float rows[WIDE][16], columns[16][WIDE];
  unsigned y = threadIdx.x / 16, x = threadIdx.x % 16, top = blockIdx.y * WIDE, left = blockIdx.x * WIDE;
  auto padded = [n](const float* m, unsigned i, unsigned j) { return i < n && j < n ? m[i * n + j] : 0.0f; };
  float sums[BLOCK][BLOCK] = {};
  for (unsigned start = 0; start < n; start += 16) {
#pragma unroll
    for (unsigned turn = 0; turn < BLOCK; ++turn) {
      unsigned at = turn * 256 + threadIdx.x;
      rows[at / 16][at % 16] = padded(a, top + at / 16, start + at % 16);
      columns[at / WIDE][at % WIDE] = padded(b, start + at / WIDE, left + at % WIDE);
    }
    __syncthreads();
#pragma unroll
    for (unsigned k = 0; k < 16; ++k) {
#pragma unroll
      for (unsigned at = 0; at < BLOCK * BLOCK; ++at) {
        sums[at / BLOCK][at % BLOCK] += rows[y * BLOCK + at / BLOCK][k] * columns[k][x * BLOCK + at % BLOCK];
      }
    }
    __syncthreads();
  }
#pragma unroll
  for (unsigned at = 0; at < BLOCK * BLOCK; ++at) {
    unsigned i = top + y * BLOCK + at / BLOCK, j = left + x * BLOCK + at % BLOCK;
    if (i < n && j < n) c[i * n + j] = sums[at / BLOCK][at % BLOCK];
  }
}

static void add_works(std::map<std::string, Work>& works, unsigned side) {
  unsigned n = blocks(std::max(side / 4, 1u), 64) * 64;
  float *a = allocate<float>(n * n), *b = allocate<float>(n * n), *c = allocate<float>(n * n);
  draw<<<blocks(n * n, THREADS), THREADS>>>(a, n, 1);
  draw<<<blocks(n * n, THREADS), THREADS>>>(b, n, 2);
  std::vector<std::function<void()>> shapes;
  for (unsigned wide : {16u, 32u, 64u}) {
    shapes.push_back([=] { naive<<<dim3(n / wide, n / (256 / wide)), dim3(wide, 256 / wide)>>>(c, a, b, n); });
  }
  works["matmul_naive"] = {fastest(shapes), [=] { return fetch(c + n * n - 1); }};
  works["matmul_tiled"] = repeated([=] { tiled<1><<<dim3(n / 16, n / 16), 256>>>(c, a, b, n); }, c + n * n - 1);
  works["matmul_blocked"] = repeated([=] { tiled<4><<<dim3(n / 64, n / 64), 256>>>(c, a, b, n); }, c + n * n - 1);
}

}  // namespace matmul

// The work of bench/gpu/nbody.rs, with the fastest of three sizes of block.
namespace nbody {

__global__ void draw(float3* places, float* masses, unsigned n) {
  unsigned i = blockIdx.x * THREADS + threadIdx.x;
  if (i < n) places[i] = {uniform(i, 6), uniform(i, 7), uniform(i, 8)}, masses[i] = uniform(i, 9);
}

// The instruction that `rsqrtf` becomes with fast maths.
__device__ float inverse_root(float x) {
  asm("rsqrt.approx.ftz.f32 %0, %0;" : "+f"(x));
  return x;
}

__device__ void add_pull(float3& total, float3 own, float3 place, float mass) {
  float x = place.x - own.x, y = place.y - own.y, z = place.z - own.z;
  float inverse = inverse_root(0.01f + x * x + y * y + z * z);
  float scale = mass * inverse * inverse * inverse;
  total.x += x * scale, total.y += y * scale, total.z += z * scale;
}

__global__ void direct(float3* __restrict__ out, const float3* __restrict__ places,
                       const float* __restrict__ masses, unsigned n) {
  unsigned i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i >= n) return;
  float3 own = places[i], total = {};
#pragma unroll 8
  for (unsigned j = 0; j < n; ++j) add_pull(total, own, places[j], masses[j]);
  out[i] = total;
}

template <unsigned TILE>
__global__ void tiled(float3* __restrict__ out, const float3* __restrict__ places,
                      const float* __restrict__ masses, unsigned n) {
  __shared__ float4 near[TILE];
  unsigned i = blockIdx.x * TILE + threadIdx.x;
  float3 own = places[min(i, n - 1)], total = {};
  for (unsigned start = 0; start < n; start += TILE) {
    unsigned j = start + threadIdx.x;
    near[threadIdx.x] = j < n ? float4{places[j].x, places[j].y, places[j].z, masses[j]} : float4{};
    __syncthreads();
#pragma unroll 32
    for (unsigned k = 0; k < TILE; ++k) add_pull(total, own, {near[k].x, near[k].y, near[k].z}, near[k].w);
    __syncthreads();
  }
  if (i < n) out[i] = total;
}

static void add_works(std::map<std::string, Work>& works, unsigned side) {
  unsigned n = 16 * side;
  float3 *places = allocate<float3>(n), *out = allocate<float3>(n);
  float* masses = allocate<float>(n);
  draw<<<blocks(n, THREADS), THREADS>>>(places, masses, n);
  auto launch = [=](decltype(&direct) kernel, unsigned threads) -> std::function<void()> {
    return [=] { kernel<<<blocks(n, threads), threads>>>(out, places, masses, n); };
  };
  auto result = [=] { return fetch(&out->x); };
  works["nbody_direct"] = works["nbody_direct_ordered"] =
      Work{fastest({launch(direct, 128), launch(direct, 256), launch(direct, 512)}), result};
  works["nbody_tiled"] = works["nbody_tiled_ordered"] =
      Work{fastest({launch(tiled<128>, 128), launch(tiled<256>, 256), launch(tiled<512>, 512)}), result};
}

}  // namespace nbody

static bool answer_sort(const std::string& name, unsigned repeats, unsigned n);

int main(int count, char** arguments) {
  if (count != 3) return 2;
  unsigned side = std::stoul(arguments[1]), n = side * side;
  float *a = allocate<float>(n), *b = allocate<float>(n), *c = allocate<float>(n);
  float *total = allocate<float>(1), *few = allocate<float>(THREADS);
  fill<<<blocks(n, THREADS), THREADS>>>(b, n, 1);
  fill<<<blocks(n, THREADS), THREADS>>>(c, n, 2);

  size_t sum_bytes = 0, scan_bytes = 0;
  check(cub::DeviceReduce::Sum(nullptr, sum_bytes, b, total, n));
  check(cub::DeviceScan::InclusiveSum(nullptr, scan_bytes, b, a, n));
  void* spare = allocate<char>(std::max(sum_bytes, scan_bytes));

  Cg cg = poisson(std::stoul(arguments[2]));
  Product kernel = fastest_product(cg);
  unsigned steps = 0;

  std::vector<std::function<void()>> triads, stencils;
  const decltype(&triad<1>) triad_kernels[] = {triad<1>, triad<2>, triad<4>, triad<8>};
  const decltype(&stencil<2>) stencil_kernels[] = {stencil<2>, stencil<4>, stencil<8>, stencil<16>};
  for (unsigned power = 0; power < 4; ++power) {
    auto one_triad = triad_kernels[power];
    auto one_stencil = stencil_kernels[power];
    triads.push_back([=] { one_triad<<<blocks(n, THREADS << power), THREADS>>>(a, b, c, 3.0f, n); });
    for (dim3 tile : {dim3(64, 4), dim3(128, 1), dim3(256, 1)}) {
      dim3 tiles(blocks(side - 2, tile.x), blocks(side - 2, tile.y * (2u << power)));
      stencils.push_back([=] { one_stencil<<<tiles, tile>>>(a, b, 0.2f, side); });
    }
  }
  const float *last = a + n - 1, *last_inside = last - side - 1;
  std::map<std::string, Work> works = {
      {"copy", repeated([&] { check(cudaMemcpyAsync(a, b, n * sizeof(float), cudaMemcpyDefault)); }, last)},
      {"triad", {fastest(triads), [=] { return fetch(last); }}},
      {"sum", repeated([&] { check(cub::DeviceReduce::Sum(spare, sum_bytes, b, total, n)); }, total)},
      {"scan", repeated([&] { check(cub::DeviceScan::InclusiveSum(spare, scan_bytes, b, a, n)); }, last)},
      {"stencil", {fastest(stencils), [=] { return fetch(last_inside); }}},
      {"launch", repeated([&] { bump<<<1, THREADS>>>(few); }, few)},
      {"cg", {[&](unsigned batch) { steps = solve(cg, kernel, batch); }, [&] { return steps; }}},
  };
  works["black_scholes"] = works["black_scholes_textbook"] = black_scholes::work(side);
  nbody::add_works(works, side);
  matmul::add_works(works, side);

  std::string name;
  for (unsigned repeats = 0; std::cin >> name >> repeats;) {
    if (answer_sort(name, repeats, n)) continue;
    const Work& work = works.at(name);
    double took = seconds([&] { work.run(repeats); });
    std::printf("%.9f %.9g\n", took, work.result());
    std::fflush(stdout);
  }
}

// The sorts of examples/src/bin/bench/gpu/sort.rs. Only the sort is timed, and its memory is kept.
namespace sorts {

__global__ void draw(unsigned* keys, unsigned* values, unsigned n) {
  unsigned i = blockIdx.x * THREADS + threadIdx.x, bits = i + (i * i >> 7);
  bits = (bits ^ (bits >> 16)) * 0x85ebca6bu;
  bits = (bits ^ (bits >> 13)) * 0xc2b2ae35u;
  if (i < n) keys[i] = bits ^ (bits >> 16), values[i] = i;
}

__global__ void weigh(const unsigned* keys, const unsigned* values, unsigned n, unsigned* sum) {
  unsigned mine = 0;
  for (unsigned i = blockIdx.x * THREADS + threadIdx.x; i < n; i += gridDim.x * THREADS) {
    mine += (keys[i] ^ (values[i] >> 1)) * (i | 1);
  }
  atomicAdd(sum, mine);
}

static void answer(bool by_key, unsigned repeats, unsigned n) {
  static cub::DoubleBuffer<unsigned> keys(allocate<unsigned>(n), allocate<unsigned>(n));
  static cub::DoubleBuffer<unsigned> values(allocate<unsigned>(n), allocate<unsigned>(n));
  static unsigned* sum = allocate<unsigned>(1);
  static void* spares[2] = {};
  void*& spare = spares[by_key];
  size_t bytes = 0;
  auto sort = [&](void* memory) {
    check(by_key ? cub::DeviceRadixSort::SortPairs(memory, bytes, keys, values, n)
                 : cub::DeviceRadixSort::SortKeys(memory, bytes, keys, n));
  };
  sort(nullptr);
  if (!spare) spare = allocate<char>(bytes);
  double took = 0;
  while (repeats-- > 0) {
    draw<<<blocks(n, THREADS), THREADS>>>(keys.Current(), values.Current(), n);
    took += seconds([&] { sort(spare); });
  }
  check(cudaMemset(sum, 0, sizeof *sum));
  weigh<<<1024, THREADS>>>(keys.Current(), values.Current(), n, sum);
  std::printf("%.9f %u\n", took, fetch(sum));
  std::fflush(stdout);
}

}  // namespace sorts

static bool answer_sort(const std::string& name, unsigned repeats, unsigned n) {
  bool is_sort = name == "sort" || name == "sort_once" || name == "sort_by_key";
  if (is_sort) sorts::answer(name == "sort_by_key", repeats, n);
  return is_sort;
}
