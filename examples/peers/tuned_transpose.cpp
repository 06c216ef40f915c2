// A Kokkos program that knows nothing of Granum and leaves its tiles open, for libgranum_tuner.
//
// Run as `tuned_transpose [SIDE] [REPEATS]`. It prints the median milliseconds of the last 21
// transposes, and the total of all. `docs/performance.md` has the method.
#include <Kokkos_Core.hpp>
#include <algorithm>
#include <cstdio>
#include <cstdlib>
#include <numeric>
#include <vector>

int main(int argc, char** argv) {
  Kokkos::ScopeGuard kokkos(argc, argv);
  const int side = argc > 1 ? std::atoi(argv[1]) : 4096;
  const int repeats = std::max(21, argc > 2 ? std::atoi(argv[2]) : 200);
  Kokkos::View<double**> from("from", side, side), to("to", side, side);
  Kokkos::parallel_for(
      "fill", side, KOKKOS_LAMBDA(int i) {
        for (int j = 0; j < side; ++j) from(i, j) = double(i) * side + j;
      });

  std::vector<double> millis;
  for (int repeat = 0; repeat < repeats; ++repeat) {
    Kokkos::Timer timer;
    Kokkos::parallel_for(
        "transpose", Kokkos::MDRangePolicy<Kokkos::Rank<2>>({0, 0}, {side, side}),
        KOKKOS_LAMBDA(int i, int j) { to(i, j) = from(j, i); });
    Kokkos::fence();
    millis.push_back(1e3 * timer.seconds());
  }

  long wrong = 0;
  Kokkos::parallel_reduce(
      "check", side,
      KOKKOS_LAMBDA(int i, long& count) {
        for (int j = 0; j < side; ++j) count += to(i, j) != double(j) * side + i;
      },
      wrong);
  const double total = std::accumulate(millis.begin(), millis.end(), 0.0);
  std::sort(millis.end() - 21, millis.end());
  std::printf("settled_ms %.2f\ntotal_ms %.0f\n", millis.end()[-11], total);
  return wrong != 0;
}
