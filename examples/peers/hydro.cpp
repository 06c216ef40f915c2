// The hydro solver in OpenMP: hydro hydro SIZE
//
// A step is one parallel region, whose threads keep their rows and wait only where they must.
#include "hydro.hpp"

#include "harness.hpp"

using Index = std::ptrdiff_t;

// Calls `cell` for this thread's part of a box, and does not wait for the others.
template <class Cell>
static void each_cell(Index side, int first, int rows_end, int columns_end, Cell cell) {
#pragma omp for schedule(static) nowait
  for (int i = first; i < rows_end; ++i) {
#pragma GCC ivdep
    for (Index c = i * side + first; c < i * side + columns_end; ++c) cell(c);
  }
}

static void step(const Grids& shared) {
  double fastest = 0;
#pragma omp parallel
  {
    const Grids g = shared;
    const Index side = g.side;
    const int end = GHOSTS + g.size;
#pragma omp for schedule(static)
    for (int j = 0; j < side; ++j)
      for (int layer = 0; layer < GHOSTS; ++layer) walls(g, layer, j);
#pragma omp for schedule(static) nowait
    for (int i = 0; i < side; ++i)
      for (int layer = 0; layer < GHOSTS; ++layer) repeats(g, i, layer);
    each_cell(side, 0, side, side, [=](Index c) { g.primitive.set(c, to_primitive(g.conserved.at(c))); });
#pragma omp barrier
#pragma omp for schedule(static) reduction(max : fastest) nowait
    for (int i = GHOSTS; i < end; ++i) {
      double in_row = 0;
#pragma omp simd reduction(max : in_row)
      for (Index c = i * side + GHOSTS; c < i * side + end; ++c) {
        const double speed = fabs(g.primitive.x[c]) + fabs(g.primitive.y[c]) +
                             2 * sqrt(GAMMA * g.primitive.e[c] / g.primitive.a[c]);
        in_row = speed > in_row ? speed : in_row;
      }
      fastest = in_row > fastest ? in_row : fastest;
    }
    each_cell(side, 1, end + 1, end + 1, [=](Index c) { g.slope_x.set(c, slope(g.primitive, c, side)); });
    each_cell(side, 1, end + 1, end + 1, [=](Index c) { g.slope_y.set(c, slope(g.primitive, c, 1)); });
#pragma omp barrier
    const double ratio = COURANT / fastest;
    each_cell(side, 1, end + 1, end + 1, [=](Index c) { g.predicted.set(c, predicted(g, c, ratio)); });
#pragma omp barrier
    each_cell(side, GHOSTS, end + 1, end, [=](Index c) { g.flux_x.set(c, flux<0>(g.predicted, g.slope_x, c, side)); });
    each_cell(side, GHOSTS, end, end + 1, [=](Index c) { g.flux_y.set(c, flux<1>(g.predicted, g.slope_y, c, 1)); });
#pragma omp barrier
    each_cell(side, GHOSTS, end, end, [=](Index c) { g.conserved.set(c, updated(g, c, ratio)); });
  }
}

int main(int argc, char** argv) {
  const Grids g = Grids::of(std::atoi(argv[argc - 1]), [](Index n) { return array(n, zero); });
  const Index side = g.side;
  const auto restart = [=] {
#pragma omp parallel
    each_cell(side, GHOSTS, GHOSTS + g.size, GHOSTS + g.size,
              [=](Index c) { g.conserved.set(c, initial(c / side, g.size)); });
  };
  serve({[=] { return step(g), 0.0; }, [=](double) { return checksum(g.conserved.x, side * side); }, restart});
}
