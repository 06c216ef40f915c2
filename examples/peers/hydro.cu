// The hydro solver in CUDA: hydro SIZE
//
// It answers each line "hydro STEPS" with the seconds for so many steps from the start, and a
// checksum. The time step stays on the device, and the block is the fastest of four.
#include <chrono>
#include <cstdio>
#include <cstdlib>
#include <iostream>
#include <map>
#include <string>
#include <vector>

#include "hydro.hpp"

static void check(cudaError_t status) {
  if (status == cudaSuccess) return;
  std::fprintf(stderr, "CUDA: %s\n", cudaGetErrorString(status));
  std::exit(1);
}

template <class Cell>
__global__ void over_box(int first, int rows_end, int columns_end, Cell cell) {
  const int i = first + blockIdx.y * blockDim.y + threadIdx.y, j = first + blockIdx.x * blockDim.x + threadIdx.x;
  if (i < rows_end && j < columns_end) cell(i, j);
}

template <class Cell>
static void each_cell(dim3 block, int first, int rows_end, int columns_end, Cell cell) {
  const dim3 grid((columns_end - first + block.x - 1) / block.x, (rows_end - first + block.y - 1) / block.y);
  over_box<<<grid, block>>>(first, rows_end, columns_end, cell);
}

// A speed is not negative, so its bits have its order. A block takes 4 rows of 256 cells.
__global__ void find_fastest(Grids g, unsigned long long* fastest) {
  __shared__ double warps[8];
  const int j = GHOSTS + blockIdx.x * 256 + threadIdx.x, top = GHOSTS + blockIdx.y * 4, end = GHOSTS + g.size;
  double most = 0;
#pragma unroll
  for (int i = top; i < top + 4; ++i) {
    if (i < end && j < end) most = fmax(most, signal_speed(g.primitive.at(i * g.side + j)));
  }
  for (int by = 16; by > 0; by /= 2) most = fmax(most, __shfl_down_sync(~0u, most, by));
  if (threadIdx.x % 32 == 0) warps[threadIdx.x / 32] = most;
  __syncthreads();
  if (threadIdx.x != 0) return;
  for (int warp = 1; warp < 8; ++warp) most = fmax(most, warps[warp]);
  atomicMax(fastest, (unsigned long long)__double_as_longlong(most));
}

static void restart(Grids g, dim3 block) {
  const int end = GHOSTS + g.size;
  each_cell(block, GHOSTS, end, end, [=] __device__(int i, int j) { g.conserved.set(i * g.side + j, initial(i, g.size)); });
}

static void step(Grids g, double* fastest, dim3 block) {
  const int side = g.side, end = GHOSTS + g.size;
  each_cell(dim3(128, GHOSTS), 0, GHOSTS, side, [=] __device__(int layer, int j) {
    walls(g, layer, j);
    if (layer == 0 && j == 0) *fastest = 0;
  });
  each_cell(dim3(GHOSTS, 64), 0, side, GHOSTS, [=] __device__(int i, int layer) { repeats(g, i, layer); });
  each_cell(block, 0, side, side, [=] __device__(int i, int j) {
    g.primitive.set(i * side + j, to_primitive(g.conserved.at(i * side + j)));
  });
  find_fastest<<<dim3((g.size + 255) / 256, (g.size + 3) / 4), 256>>>(g, (unsigned long long*)fastest);
  each_cell(block, 1, end + 1, end + 1, [=] __device__(int i, int j) {
    g.slope_x.set(i * side + j, slope(g.primitive, i * side + j, side));
  });
  each_cell(block, 1, end + 1, end + 1, [=] __device__(int i, int j) {
    g.slope_y.set(i * side + j, slope(g.primitive, i * side + j, 1));
  });
  each_cell(block, 1, end + 1, end + 1, [=] __device__(int i, int j) {
    g.predicted.set(i * side + j, predicted(g, i * side + j, COURANT / *fastest));
  });
  each_cell(block, GHOSTS, end + 1, end, [=] __device__(int i, int j) {
    g.flux_x.set(i * side + j, flux<0>(g.predicted, g.slope_x, i * side + j, side));
  });
  each_cell(block, GHOSTS, end, end + 1, [=] __device__(int i, int j) {
    g.flux_y.set(i * side + j, flux<1>(g.predicted, g.slope_y, i * side + j, 1));
  });
  each_cell(block, GHOSTS, end, end, [=] __device__(int i, int j) {
    g.conserved.set(i * side + j, updated(g, i * side + j, COURANT / *fastest));
  });
}

static double seconds(Grids g, double* fastest, dim3 block, int steps) {
  restart(g, block);
  check(cudaDeviceSynchronize());
  const auto start = std::chrono::steady_clock::now();
  while (steps-- > 0) step(g, fastest, block);
  check(cudaDeviceSynchronize());
  const std::chrono::duration<double> took = std::chrono::steady_clock::now() - start;
  check(cudaGetLastError());
  return took.count();
}

static double* allocate(std::size_t items) {
  double* memory = nullptr;
  check(cudaMalloc(&memory, items * sizeof(double)));
  check(cudaMemset(memory, 0, items * sizeof(double)));
  return memory;
}

int main(int count, char** arguments) {
  if (count != 2) return 2;
  const Grids g = Grids::of(std::stoi(arguments[1]), allocate);
  double* fastest = allocate(1);
  std::map<double, dim3> by_time;
  for (dim3 block : {dim3(256, 1), dim3(128, 1), dim3(64, 4), dim3(32, 8)}) {
    seconds(g, fastest, block, 2);
    by_time[seconds(g, fastest, block, 20)] = block;
  }
  std::vector<double> momentum(std::size_t(g.side) * g.side);
  std::string name;
  for (int steps = 0; std::cin >> name >> steps;) {
    const double took = seconds(g, fastest, by_time.begin()->second, steps);
    check(cudaMemcpy(momentum.data(), g.conserved.x, momentum.size() * sizeof(double), cudaMemcpyDeviceToHost));
    double sum = 0;
    for (std::size_t c = 0; c < momentum.size(); ++c) sum += double(1 + c % 3) * momentum[c];
    std::printf("%.9f %.17g\n", took, sum);
    std::fflush(stdout);
  }
}
