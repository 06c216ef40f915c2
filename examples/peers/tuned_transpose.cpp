// A Kokkos program that knows nothing of Granum, for measuring libgranum_tuner.
//
// Run as `tuned_transpose open|own [SIDE] [REPEATS]`. With `open` it leaves its tile to Kokkos, and
// with `own` it declares the tile's sides as tuning variables. It prints the median milliseconds of
// the last 21 transposes and the total of all. `docs/performance.md` has the method.
#include <Kokkos_Core.hpp>
#include <algorithm>
#include <cstdio>
#include <cstdlib>
#include <numeric>
#include <string>
#include <vector>

namespace tuning = Kokkos::Tools::Experimental;
using Policy = Kokkos::MDRangePolicy<Kokkos::Rank<2>>;

static size_t declare_side(const char* name) {
  static int64_t sides[] = {2, 4, 8, 16, 32, 64, 128, 256, 512, 1024, 4096};
  tuning::VariableInfo info;
  info.type = tuning::ValueType::kokkos_value_int64;
  info.category = tuning::StatisticalCategory::kokkos_value_ordinal;
  info.valueQuantity = tuning::CandidateValueType::kokkos_value_set;
  info.candidates = tuning::make_candidate_set(std::size(sides), sides);
  return tuning::declare_output_type(name, info);
}

int main(int argc, char** argv) {
  Kokkos::ScopeGuard kokkos(argc, argv);
  const bool own = argc > 1 && std::string(argv[1]) == "own";
  const int side = argc > 2 ? std::atoi(argv[2]) : 4096;
  const int repeats = std::max(21, argc > 3 ? std::atoi(argv[3]) : 200);
  Kokkos::View<double**> from("from", side, side), to("to", side, side);
  Kokkos::parallel_for(
      "fill", side, KOKKOS_LAMBDA(int i) {
        for (int j = 0; j < side; ++j) from(i, j) = double(i) * side + j;
      });
  const auto transpose = KOKKOS_LAMBDA(int i, int j) { to(i, j) = from(j, i); };
  const size_t rows = declare_side("rows"), columns = declare_side("columns");

  std::vector<double> millis;
  for (int repeat = 0; repeat < repeats; ++repeat) {
    Kokkos::Timer timer;
    if (own) {
      // The defaults are the tile that Kokkos picks on a host.
      tuning::VariableValue tile[] = {tuning::make_variable_value(rows, int64_t(2)),
                                      tuning::make_variable_value(columns, int64_t(4096))};
      const size_t context = tuning::get_new_context_id();
      tuning::begin_context(context);
      tuning::request_output_values(context, 2, tile);
      const Policy policy({0, 0}, {side, side}, {tile[0].value.int_value, tile[1].value.int_value});
      Kokkos::parallel_for("transpose", policy, transpose);
      Kokkos::fence();
      tuning::end_context(context);
    } else {
      Kokkos::parallel_for("transpose", Policy({0, 0}, {side, side}), transpose);
      Kokkos::fence();
    }
    millis.push_back(1e3 * timer.seconds());
  }

  // Counting the right ones also shows a Kokkos that visits an index more than once.
  long right = 0;
  Kokkos::parallel_reduce(
      "check", Policy({0, 0}, {side, side}),
      KOKKOS_LAMBDA(int i, int j, long& count) { count += to(i, j) == double(j) * side + i; }, right);
  if (right != long(side) * side) {
    std::fprintf(stderr, "%ld of %ld elements are right\n", right, long(side) * side);
    return 1;
  }
  const double total = std::accumulate(millis.begin(), millis.end(), 0.0);
  std::sort(millis.end() - 21, millis.end());
  std::printf("settled_ms %.2f\ntotal_ms %.0f\n", millis.end()[-11], total);
}
