// What the OpenMP and Kokkos peers share: their data, and the exchange with `bench`.
//
// A peer is started as `PEER KERNEL SIZE...`. For each repeat count that it reads from standard
// input, it answers with one line: seconds, checksum, result. `bench/peer.rs` defines the kernels.
#pragma once

#include <omp.h>
#include <sys/mman.h>

#include <algorithm>
#include <chrono>
#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <functional>
#include <future>
#include <limits>
#include <string>
#include <utility>
#include <vector>

// Eighths and quarters, so that sums are exact in any order.
inline double first_input(std::int64_t i) { return 1 + double(i % 7) / 8; }
inline double second_input(std::int64_t i) { return 1 + double(i % 5) / 4; }

// A sum that also notices values in the wrong place.
inline double checksum(const double* values, std::int64_t count) {
  double sum = 0;
  for (std::int64_t i = 0; i < count; ++i) sum += double(1 + i % 3) * values[i];
  return sum;
}

// Keeps the compiler from dropping a repeat whose result the next one overwrites.
inline void keep(double value) { asm volatile("" : : "g"(value) : "memory"); }

// Calls `entry(column, value)` along one row of the 7-point Laplacian on side^3 points.
template <class Entry>
void laplacian_row(std::int64_t side, std::int64_t row, Entry entry) {
  const std::int64_t strides[] = {side * side, side, 1};
  for (int axis = 0; axis < 3; ++axis)
    if (row / strides[axis] % side > 0) entry(row - strides[axis], -1.0);
  entry(row, 6.0);
  for (int axis = 2; axis >= 0; --axis)
    if (row / strides[axis] % side < side - 1) entry(row + strides[axis], -1.0);
}

// Where each row of that matrix starts, and where the last one ends.
inline std::vector<std::uint32_t> laplacian_offsets(std::int64_t side) {
  std::vector<std::uint32_t> offsets{0};
  for (std::int64_t row = 0; row < side * side * side; ++row) {
    offsets.push_back(offsets.back());
    laplacian_row(side, row, [&](std::int64_t, double) { ++offsets.back(); });
  }
  return offsets;
}

constexpr double cg_tolerance = 1e-8;

// The arguments of one of the 17 policy kernels.
struct Hierarchy {
  int id, league, team, threads, vector, thread_repeats, vector_repeats;

  std::int64_t members() const { return std::int64_t(league) * team; }
  // The lengths of the three outputs: zero for one that this kernel does not write.
  std::int64_t per_member() const { return id == 100 || id / 10 == 12 ? members() : 0; }
  std::int64_t per_thread() const {
    return id == 110 || id == 112 || id == 210 || id == 212 ? std::int64_t(league) * threads : 0;
  }
  std::int64_t per_lane() const {
    return id % 10 == 1 ? std::int64_t(league) * threads * vector : 0;
  }
};

// One kernel with its data. Only `run` is timed.
struct Benchmark {
  // Returns the reduction's result, the solver's step count, or zero.
  std::function<double()> run;
  // Turns what the last `run` returned, and the outputs, into the checksum.
  std::function<double(double)> check;
  std::function<void()> before_sample = [] {};
  // If set, each run is timed by itself.
  std::function<void()> before_run = nullptr;
};

[[noreturn]] inline void refuse(const std::string& why) {
  std::fprintf(stderr, "peer: %s\n", why.c_str());
  std::exit(2);
}

// Memory as a Granum view has it: on huge pages if it is large, staggered so that equal indices fall
// in different cache sets, and first touched by the threads that will use it. A peer runs one
// kernel, so its arrays last until it exits.
template <class T = double, class Fill>
T* array(std::int64_t n, Fill fill) {
  constexpr std::size_t page = 4 << 10, huge_page = 2 << 20;
  static std::size_t arrays = 0;
  const std::size_t bytes = n * sizeof(T), stagger = arrays++ % 32 * 83 * 64;
  const bool is_huge = bytes >= 2 * huge_page;
  const std::size_t align = is_huge ? huge_page : page, skip = stagger % align;
  char* block = static_cast<char*>(std::aligned_alloc(align, (bytes + skip) / align * align + align));
  if (!block) refuse("out of memory");
#ifdef MADV_HUGEPAGE
  if (is_huge) madvise(block, bytes + skip, MADV_HUGEPAGE);
#endif
  T* values = reinterpret_cast<T*>(block + skip);
#pragma omp parallel for schedule(static)
  for (std::int64_t i = 0; i < n; ++i) values[i] = fill(i);
  return values;
}

inline double zero(std::int64_t) { return 0; }

// The fastest of several ways to do the same work, by the best of a few turns each.
inline std::function<double()> fastest(const std::vector<std::function<double()>>& ways) {
  std::vector<double> best(ways.size(), std::numeric_limits<double>::infinity());
  for (std::size_t turn = 0; turn < 5 * ways.size(); ++turn) {
    const double start = omp_get_wtime();
    keep(ways[turn % ways.size()]());
    best[turn % ways.size()] = std::min(best[turn % ways.size()], omp_get_wtime() - start);
  }
  return ways[std::min_element(best.begin(), best.end()) - best.begin()];
}

// Reads the next repeat count, or zero at the end. The other OpenMP threads sleep meanwhile, so
// that they take nothing from another contender's turn, and they are awake again on return.
inline long next_request() {
  long repeats = 0;
  std::promise<void> arrived;
  const std::shared_future<void> arrival = arrived.get_future();
#pragma omp parallel
  if (omp_get_thread_num() == 0) {
    if (std::scanf("%ld", &repeats) != 1) repeats = 0;
    arrived.set_value();
  } else {
    arrival.wait();
  }
  return repeats;
}

inline void serve(const Benchmark& benchmark) {
  using Clock = std::chrono::steady_clock;
  std::puts("ready");
  std::fflush(stdout);
  while (const long repeats = next_request()) {
    const long batch = benchmark.before_run ? 1 : repeats;
    std::chrono::duration<double> spent{};
    double result = 0;
    benchmark.before_sample();
    for (long done = 0; done < repeats; done += batch) {
      if (benchmark.before_run) benchmark.before_run();
      const auto start = Clock::now();
      for (long i = 0; i < batch; ++i) result = benchmark.run();
      spent += Clock::now() - start;
    }
    std::printf("%.17g %.17g %.17g\n", spent.count(), benchmark.check(result), result);
    std::fflush(stdout);
  }
}

// The benchmark of `teams.run<id>()`, which writes the outputs `a`, `b` and `c`.
template <class Teams>
Benchmark with_teams(Teams teams, const double* a, const double* b, const double* c) {
  Benchmark benchmark;
  [&]<int... Id>(std::integer_sequence<int, Id...>) {
    ((teams.id == Id && (benchmark.run = [=] { return teams.template run<Id>(); })), ...);
  }(std::integer_sequence<int, 100, 110, 111, 112, 120, 121, 122, 200, 210, 211, 212, 220, 221, 222>());
  if (!benchmark.run) refuse("no hierarchical kernel " + std::to_string(teams.id));
  benchmark.check = [=](double result) {
    return result + checksum(a, teams.per_member()) + checksum(b, teams.per_thread()) +
           checksum(c, teams.per_lane());
  };
  return benchmark;
}

// The OpenMP and the Kokkos peer each define these.
Benchmark add(std::int64_t n);
Benchmark triad(std::int64_t n, bool streams);
Benchmark dot(std::int64_t n);
Benchmark scan(std::int64_t n);
Benchmark stencil(std::int64_t side);
Benchmark cg(std::int64_t side);
Benchmark flat(int id, std::int64_t n);
Benchmark hierarchical(Hierarchy sizes);

inline Benchmark choose(int argc, char** argv) {
  if (argc < 3) refuse("expected a kernel and its sizes");
  const std::string name = argv[1];
  const auto at = [&](int i) { return std::atoi(argv[2 + i]); };
  const std::int64_t n = std::atoll(argv[argc - 1]);
  if (name == "add") return add(n);
  if (name == "triad" || name == "streaming_triad") return triad(n, name != "triad");
  if (name == "dot") return dot(n);
  if (name == "scan") return scan(n);
  if (name == "stencil") return stencil(n);
  if (name == "cg") return cg(n);
  if (name == "flat" && argc == 4) return flat(at(0), n);
  if (name == "teams" && argc == 9)
    return hierarchical({at(0), at(1), at(2), at(3), at(4), at(5), at(6)});
  refuse("no kernel named " + name + " takes those sizes");
}
