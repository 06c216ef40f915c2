// The benchmark kernels in plain OpenMP.
#ifdef __AVX__
#include <immintrin.h>
#endif

#include "harness.hpp"

using Index = std::int64_t;

static void refill(double* x, Index n) {
#pragma omp parallel for schedule(static)
  for (Index i = 0; i < n; ++i) x[i] = first_input(i);
}

// Two passes: each thread sums its part, then scans it from the sum of the parts before it.
static void two_pass_scan(const double* in, double* out, Index n) {
  std::vector<double> sums(omp_get_max_threads());
#pragma omp parallel
  {
    const int me = omp_get_thread_num(), all = omp_get_num_threads();
    const Index begin = n * me / all, end = n * (me + 1) / all;
    double sum = 0;
#pragma omp simd simdlen(16) reduction(+ : sum)
    for (Index i = begin; i < end; ++i) sum += in[i];
    sums[me] = sum;
#pragma omp barrier
    double prefix = 0;
    for (int before = 0; before < me; ++before) prefix += sums[before];
    // Four at a time, so that the running sum waits for one addition in four.
    Index i = begin;
    for (; i + 4 <= end; i += 4) {
      const double a = in[i], b = a + in[i + 1], c = b + in[i + 2], d = c + in[i + 3];
      out[i] = prefix + a, out[i + 1] = prefix + b, out[i + 2] = prefix + c;
      out[i + 3] = prefix += d;
    }
    for (; i < end; ++i) out[i] = prefix += in[i];
  }
}

Benchmark add(Index n) {
  double* x = array(n, first_input);
  const auto run = [=] {
#pragma omp parallel for simd schedule(static)
    for (Index i = 0; i < n; ++i) x[i] += 1;
    return 0.0;
  };
  return {run, [=](double) { return checksum(x, n); }, [=] { refill(x, n); }};
}

Benchmark triad(Index n, [[maybe_unused]] bool streams) {
  double *a = array(n, zero), *b = array(n, first_input), *c = array(n, second_input);
  std::function<double()> run = [=] {
#pragma omp parallel for simd schedule(static)
    for (Index i = 0; i < n; ++i) a[i] = b[i] + 3 * c[i];
    return 0.0;
  };
#ifdef __AVX__
  const auto streaming = [=] {
#pragma omp parallel
    {
#pragma omp for schedule(static) nowait
      for (Index i = 0; i < n; i += 4) _mm256_stream_pd(a + i, _mm256_load_pd(b + i) + 3 * _mm256_load_pd(c + i));
      _mm_sfence();
    }
    return 0.0;
  };
  if (streams && n % 4 == 0) run = fastest({run, streaming});
#endif
  return {run, [=](double) { return checksum(a, n); }};
}

Benchmark dot(Index n) {
  const double *x = array(n, first_input), *y = array(n, second_input);
  const auto run = [=] {
    double sum = 0;
#pragma omp parallel for simd schedule(static) reduction(+ : sum)
    for (Index i = 0; i < n; ++i) sum += x[i] * y[i];
    return sum;
  };
  return {run, [](double sum) { return sum; }};
}

Benchmark scan(Index n) {
  double *in = array(n, first_input), *out = array(n, zero);
  return {[=] { return two_pass_scan(in, out, n), 0.0; }, [=](double) { return checksum(out, n); }};
}

Benchmark stencil(Index side) {
  const Index plane = side * side, n = plane * side;
  double *u = array(n, first_input), *next = array(n, zero);
  // A thread takes a band of rows through its planes, so that it finds its neighbours in the cache.
  const auto in_bands = [=](Index rows) -> std::function<double()> {
    return [=] {
#pragma omp parallel for collapse(2) schedule(static)
      for (Index band = 1; band < side - 1; band += rows)
        for (Index i = 1; i < side - 1; ++i)
          for (Index j = band; j < std::min(band + rows, side - 1); ++j) {
            const double* in = u + i * plane + j * side;
            double* out = next + i * plane + j * side;
#pragma omp simd
            for (Index k = 1; k < side - 1; ++k)
              out[k] = 0.4 * in[k] + 0.1 * (in[k - plane] + in[k + plane] + in[k - side] +
                                            in[k + side] + in[k - 1] + in[k + 1]);
          }
      return 0.0;
    };
  };
  return {fastest({in_bands(side), in_bands(64), in_bands(16)}), [=](double) { return checksum(next, n); }};
}

Benchmark cg(Index side) {
  const Index n = side * side * side;
  const auto starts = laplacian_offsets(side);
  const auto* offsets = array<std::uint32_t>(n + 1, [&](Index row) { return starts[row]; });
  auto* columns = array<std::uint32_t>(starts.back(), zero);
  double* values = array(starts.back(), zero);
  const double* b = array(n, [=](Index row) {
    double sum = 0;
    std::uint32_t at = offsets[row];
    laplacian_row(side, row, [&](Index column, double value) {
      columns[at] = column, values[at++] = value;
      sum += value * first_input(column);
    });
    return sum;
  });
  double *x = array(n, zero), *r = array(n, zero), *p = array(n, zero), *q = array(n, zero);

  const auto solve = [=] {
    double rr = 0;
#pragma omp parallel for simd schedule(static) reduction(+ : rr)
    for (Index i = 0; i < n; ++i) x[i] = 0, r[i] = p[i] = b[i], rr += b[i] * b[i];
    const double enough = cg_tolerance * cg_tolerance * rr;
    int steps = 0;
    for (; rr > enough; ++steps) {
      double pq = 0, next_rr = 0;
#pragma omp parallel for schedule(static) reduction(+ : pq)
      for (Index row = 0; row < n; ++row) {
        double sum = 0;
        for (Index at = offsets[row]; at < offsets[row + 1]; ++at) sum += values[at] * p[columns[at]];
        q[row] = sum, pq += p[row] * sum;
      }
      const double alpha = rr / pq;
#pragma omp parallel for simd schedule(static) reduction(+ : next_rr)
      for (Index i = 0; i < n; ++i)
        x[i] += alpha * p[i], r[i] -= alpha * q[i], next_rr += r[i] * r[i];
      const double beta = next_rr / rr;
#pragma omp parallel for simd schedule(static)
      for (Index i = 0; i < n; ++i) p[i] = r[i] + beta * p[i];
      rr = next_rr;
    }
    return double(steps);
  };
  return {solve, [=](double) { return checksum(x, n); }};
}

Benchmark flat(int id, Index n) {
  double* a = array(id == 400 ? 0 : n, zero);
  const auto check = [=](double) { return checksum(a, n); };
  const auto fill = [=] {
#pragma omp parallel for simd schedule(static)
    for (int i = 0; i < int(n); ++i) a[i] = i;
    return 0.0;
  };
  const auto sum = [=] {
    double sum = 0;
#pragma omp parallel for simd schedule(static) reduction(+ : sum)
    for (int i = 0; i < int(n); ++i) sum += i;
    return sum;
  };
  switch (id) {
    case 300: return {fill, check};
    case 400: return {sum, [](double sum) { return sum; }};
    case 500: return {[=] { return two_pass_scan(a, a, n), 0.0; }, check, [] {}, [=] { refill(a, n); }};
  }
  refuse("no flat kernel " + std::to_string(id));
}

namespace {

// The hierarchical kernels. OpenMP has no teams on the host, so a thread runs a whole team.
struct Teams : Hierarchy {
  double *a, *b, *c;
  const double *ones, *ramp;

  void write_lanes(Index row) const {
    double* lanes = c + row * vector;
    for (int repeat = 0; repeat < vector_repeats; ++repeat) {
#pragma omp simd
      for (int v = 0; v < vector; ++v) lanes[v] = ramp[v];
      if (vector_repeats > 1) keep(0);
    }
  }

  double sum_lanes(const double* addends) const {
    for (int repeat = 1;; ++repeat) {
      double sum = 0;
#pragma omp simd reduction(+ : sum)
      for (int v = 0; v < vector; ++v) sum += addends[v];
      if (repeat >= vector_repeats) return sum;
      keep(sum);
    }
  }

  // One repeat of the thread level. Returns the team's sum, where there is one.
  template <int Id>
  double thread_level(Index league_rank) const {
    const Index first = league_rank * threads;
    double sum = 0;
    if constexpr (Id % 10 == 0) {
#pragma omp simd reduction(+ : sum)
      for (int t = 0; t < threads; ++t) {
        if constexpr (Id == 110 || Id == 210) b[first + t] = ramp[t];
        if constexpr (Id == 120) sum += ones[t];
        if constexpr (Id == 220) sum += ramp[t];
      }
    } else {
      for (int t = 0; t < threads; ++t) {
        if constexpr (Id % 10 == 1) write_lanes(first + t);
        if constexpr (Id == 112) b[first + t] = sum_lanes(ones);
        if constexpr (Id == 121) sum += ones[t];
        if constexpr (Id == 122) sum += sum_lanes(ones);
        if constexpr (Id == 212) b[first + t] = sum = sum_lanes(ramp);
        if constexpr (Id == 221) sum += ramp[t] + ones[t];
        if constexpr (Id == 222) sum += ramp[t] + sum_lanes(ramp);
      }
    }
    return sum;
  }

  template <int Id>
  double run() const {
    double total = 0;
#pragma omp parallel reduction(+ : total)
    {
      const Teams self = *this;
#pragma omp for schedule(static) nowait
      for (int league_rank = 0; league_rank < league; ++league_rank) {
        double sum = 0;
        for (int repeat = 0; Id % 100 != 0 && repeat < self.thread_repeats; ++repeat) {
          if (repeat > 0) keep(sum);
          sum = self.thread_level<Id>(league_rank);
        }
        for (Index m = Index(league_rank) * self.team, end = m + self.team; m < end; ++m) {
          if constexpr (Id == 100) self.a[m] = m;
          if constexpr (Id / 10 == 12) self.a[m] = sum;
          if constexpr (Id == 200) total += m;
          if constexpr (Id == 210 || Id == 211) total += m + 1;
          if constexpr (Id == 212) total += m + sum;
          if constexpr (Id / 10 == 22) total += league_rank * sum;
        }
      }
    }
    return total;
  }
};

}  // namespace

Benchmark hierarchical(Hierarchy sizes) {
  const Index longest = std::max(sizes.threads, sizes.vector);
  const Teams teams{sizes,
                    array(sizes.per_member(), zero),
                    array(sizes.per_thread(), zero),
                    array(sizes.per_lane(), zero),
                    array(longest, [](Index) { return 1; }),
                    array(longest, [](Index i) { return i; })};
  return with_teams(teams, teams.a, teams.b, teams.c);
}

int main(int argc, char** argv) { serve(choose(argc, argv)); }
