// A Kokkos program that knows nothing of Granum.
#include <Kokkos_Core.hpp>
#include <cstdio>

int main(int argc, char** argv) {
  Kokkos::ScopeGuard kokkos(argc, argv);
  const int n = 1000;
  Kokkos::View<long*> x(Kokkos::view_alloc("x", Kokkos::WithoutInitializing), n);
  Kokkos::View<long*> y(Kokkos::view_alloc("y", Kokkos::WithoutInitializing), n);
  long total = 0;

  Kokkos::Profiling::pushRegion("solve");
  for (int step = 0; step < 25; ++step) {
    Kokkos::parallel_for("fill", n, [=](int i) { x(i) = i; });
    if (step % 5 == 0) Kokkos::parallel_reduce("sum", n, [=](int i, long& s) { s += x(i); }, total);
  }
  Kokkos::Profiling::popRegion();
  Kokkos::deep_copy(y, x);
  Kokkos::parallel_scan("offsets", n, [=](int i, long& s, bool last) {
    if (last) x(i) = s;
    s += y(i);
  });
  std::printf("%ld\n", total);
}
