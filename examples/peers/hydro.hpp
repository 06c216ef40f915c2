// The scheme of examples/src/hydro, for one cell: what the OpenMP and the CUDA solver share.
// The tube lies along x, the first axis. Both run the same kernels as the Rust solver.
#pragma once

#include <cmath>
#include <cstddef>

#ifdef __CUDACC__
#define CELL __host__ __device__ __forceinline__
#else
#define CELL inline __attribute__((always_inline))
#endif

constexpr int GHOSTS = 2;
constexpr double GAMMA = 1.4, COURANT = 0.8;

// The density, the momentum or velocity along x and y, and the energy or pressure.
struct State {
  double a, x, y, e;
};

CELL State operator+(State l, State r) { return {l.a + r.a, l.x + r.x, l.y + r.y, l.e + r.e}; }
CELL State operator-(State l, State r) { return {l.a - r.a, l.x - r.x, l.y - r.y, l.e - r.e}; }
CELL State operator*(State s, double k) { return {s.a * k, s.x * k, s.y * k, s.e * k}; }

CELL State pick(bool first, State l, State r) {
  return {first ? l.a : r.a, first ? l.x : r.x, first ? l.y : r.y, first ? l.e : r.e};
}

// An array for each of a state's values.
struct Grid {
  double *a, *x, *y, *e;

  CELL State at(std::ptrdiff_t c) const { return {a[c], x[c], y[c], e[c]}; }
  CELL void set(std::ptrdiff_t c, State s) const { a[c] = s.a, x[c] = s.x, y[c] = s.y, e[c] = s.e; }
};

struct Grids {
  int size, side;
  Grid conserved, primitive, predicted, slope_x, slope_y, flux_x, flux_y;

  template <class Allocate>
  static Grids of(int size, Allocate allocate) {
    const int side = size + 2 * GHOSTS;
    const auto array = [&] { return allocate(std::size_t(side) * side); };
    const auto grid = [&] { return Grid{array(), array(), array(), array()}; };
    return {size, side, grid(), grid(), grid(), grid(), grid(), grid(), grid()};
  }
};

template <int Axis>
CELL State turned(State s) {
  return Axis == 0 ? s : State{s.a, s.y, s.x, s.e};
}

CELL State to_conserved(State p) {
  return {p.a, p.a * p.x, p.a * p.y, p.e / (GAMMA - 1) + 0.5 * p.a * (p.x * p.x + p.y * p.y)};
}

CELL State to_primitive(State c) {
  const double u = c.x / c.a, v = c.y / c.a;
  return {c.a, u, v, (GAMMA - 1) * (c.e - 0.5 * (c.x * u + c.y * v))};
}

CELL double sound(State p) { return sqrt(GAMMA * p.e / p.a); }

CELL double signal_speed(State p) { return fabs(p.x) + fabs(p.y) + 2 * sound(p); }

CELL State initial(int i, int size) {
  const double right = fmin(fmax(i - GHOSTS + 1 - 0.5 * size, 0.0), 1.0);
  return to_conserved({1, 0, 0.25, 1}) * (1 - right) + to_conserved({0.125, 0, -0.125, 0.1}) * right;
}

// The ghosts of one `layer` at both walls, in column `j`.
CELL void walls(const Grids& g, int layer, int j) {
  const std::ptrdiff_t side = g.side;
  State low = g.conserved.at((2 * GHOSTS - 1 - layer) * side + j);
  State high = g.conserved.at((g.size + GHOSTS - 1 - layer) * side + j);
  low.x = -low.x, high.x = -high.x;
  g.conserved.set(layer * side + j, low);
  g.conserved.set((g.size + GHOSTS + layer) * side + j, high);
}

// The ghosts of one `layer` at both ends of row `i`, which repeats.
CELL void repeats(const Grids& g, int i, int layer) {
  const std::ptrdiff_t row = std::ptrdiff_t(i) * g.side;
  g.conserved.set(row + layer, g.conserved.at(row + g.size + layer));
  g.conserved.set(row + g.size + GHOSTS + layer, g.conserved.at(row + GHOSTS + layer));
}

CELL double limited(double before, double after) {
  const double product = before * after, mean = 2 * product / (before + after);
  return product > 0 ? mean : 0;
}

CELL State slope(Grid primitive, std::ptrdiff_t c, std::ptrdiff_t step) {
  const State here = primitive.at(c), l = here - primitive.at(c - step), r = primitive.at(c + step) - here;
  return {limited(l.a, r.a), limited(l.x, r.x), limited(l.y, r.y), limited(l.e, r.e)};
}

template <int Axis>
CELL State decline(State state, State slope) {
  const State p = turned<Axis>(state), d = turned<Axis>(slope);
  return turned<Axis>(d * p.x + State{p.a * d.x, d.e / p.a, 0, GAMMA * p.e * d.x});
}

CELL State predicted(const Grids& g, std::ptrdiff_t c, double ratio) {
  const State p = g.primitive.at(c);
  return p - (decline<0>(p, g.slope_x.at(c)) + decline<1>(p, g.slope_y.at(c))) * (0.5 * ratio);
}

// The HLLC flux through the face before a cell. It has no branch, so that it vectorises.
template <int Axis>
CELL State flux(Grid state, Grid slope, std::ptrdiff_t c, std::ptrdiff_t step) {
  const State l = turned<Axis>(state.at(c - step) + slope.at(c - step) * 0.5);
  const State r = turned<Axis>(state.at(c) - slope.at(c) * 0.5);
  const double l_sound = sound(l), r_sound = sound(r);
  const double l_slow = l.x - l_sound, r_slow = r.x - r_sound, l_fast = l.x + l_sound, r_fast = r.x + r_sound;
  const double slowest = l_slow < r_slow ? l_slow : r_slow, fastest = l_fast > r_fast ? l_fast : r_fast;
  const double l_mass = l.a * (slowest - l.x), r_mass = r.a * (fastest - r.x);
  const double contact = (r.e - l.e + l_mass * l.x - r_mass * r.x) / (l_mass - r_mass);
  const bool is_left = contact >= 0;
  const State p = pick(is_left, l, r), conserved = to_conserved(p);
  const double wave = is_left ? slowest : fastest, mass = is_left ? l_mass : r_mass;
  const State own = conserved * p.x + State{0, p.e, 0, p.e * p.x};
  const double energy = conserved.e / p.a + (contact - p.x) * (contact + p.e / mass);
  const State between = State{1, contact, p.y, energy} * (mass / (wave - contact));
  return turned<Axis>(pick((slowest >= 0) | (fastest <= 0), own, own + (between - conserved) * wave));
}

CELL State updated(const Grids& g, std::ptrdiff_t c, double ratio) {
  const State x = g.flux_x.at(c + g.side) - g.flux_x.at(c), y = g.flux_y.at(c + 1) - g.flux_y.at(c);
  return g.conserved.at(c) - (x + y) * ratio;
}
