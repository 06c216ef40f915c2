// A Kokkos program whose kernel calls a slow function, and whose set-up has no label.
#include <Kokkos_Core.hpp>
#include <cstdio>
#include <ctime>

static double burn(double seconds) {
  double x = 1;
  for (const auto end = std::clock() + seconds * CLOCKS_PER_SEC; std::clock() < end;)
    for (int turn = 0; turn < 100000; ++turn) x = x * 0.5 + 1;
  return x;
}

static double read_mesh() { return burn(0.2); }

int main(int argc, char** argv) {
  double total = read_mesh();
  Kokkos::ScopeGuard kokkos(argc, argv);
  Kokkos::parallel_reduce("slow", 2, [](int, double& sum) { sum += burn(0.1); }, total);
  std::printf("%g\n", total);
}
