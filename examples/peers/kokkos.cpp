// The benchmark kernels in Kokkos, on its OpenMP back end.
#include <Kokkos_Core.hpp>
#include <algorithm>

#include "harness.hpp"

using Index = std::int64_t;
using Space = Kokkos::OpenMP;
using Range = Kokkos::RangePolicy<Space, Kokkos::IndexType<Index>>;
using Team = Kokkos::TeamPolicy<Space>::member_type;
template <class Data>
using View = Kokkos::View<Data, Kokkos::LayoutRight, Kokkos::HostSpace>;

template <class T, class Fill>
static void fill(View<T*> x, Fill value) {
  Kokkos::parallel_for("fill", Range(0, x.size()), [=](Index i) { x(i) = value(i); });
}

template <class T = double, class Fill>
static View<T*> view(Index n, Fill value) {
  return View<T*>(array<T>(n, value), n);
}

static std::function<double(double)> check(View<double*> x) {
  return [=](double) { return checksum(x.data(), x.size()); };
}

static double inclusive_scan(View<double*> in, View<double*> out) {
  Kokkos::parallel_scan("scan", Range(0, in.size()), [=](Index i, double& prefix, bool last_pass) {
    prefix += in(i);
    if (last_pass) out(i) = prefix;
  });
  return 0;
}

template <class Policy, class Body>
static double sum(const char* label, Policy policy, Body body) {
  double result = 0;
  Kokkos::parallel_reduce(label, policy, body, result);
  return result;
}

template <class Policy, class Body>
static double each(const char* label, Policy policy, Body body) {
  Kokkos::parallel_for(label, policy, body);
  return 0;
}

Benchmark add(Index n) {
  const auto x = view(n, first_input);
  return {[=] { return each("add", Range(0, n), [=](Index i) { x(i) += 1; }); }, check(x),
          [=] { fill(x, first_input); }};
}

// Kokkos has no streaming stores.
Benchmark triad(Index n, bool) {
  const auto a = view(n, zero), b = view(n, first_input), c = view(n, second_input);
  return {[=] { return each("triad", Range(0, n), [=](Index i) { a(i) = b(i) + 3 * c(i); }); },
          check(a)};
}

Benchmark dot(Index n) {
  const auto x = view(n, first_input), y = view(n, second_input);
  return {[=] { return sum("dot", Range(0, n), [=](Index i, double& s) { s += x(i) * y(i); }); },
          [](double result) { return result; }};
}

Benchmark scan(Index n) {
  const auto in = view(n, first_input), out = view(n, zero);
  return {[=] { return inclusive_scan(in, out); }, check(out)};
}

Benchmark stencil(Index side) {
  const auto in = view(side * side * side, first_input), out = view(side * side * side, zero);
  const auto run = [=] {
    const View<double***> u(in.data(), side, side, side), next(out.data(), side, side, side);
    const Kokkos::MDRangePolicy<Space, Kokkos::Rank<3>> inside({1, 1, 1}, {side - 1, side - 1, side - 1});
    return each("stencil", inside, [=](Index i, Index j, Index k) {
      next(i, j, k) = 0.4 * u(i, j, k) + 0.1 * (u(i - 1, j, k) + u(i + 1, j, k) + u(i, j - 1, k) +
                                                u(i, j + 1, k) + u(i, j, k - 1) + u(i, j, k + 1));
    });
  };
  return {run, check(out)};
}

Benchmark cg(Index side) {
  const Index n = side * side * side;
  const auto starts = laplacian_offsets(side);
  const auto offsets = view<std::uint32_t>(n + 1, [&](Index row) { return starts[row]; });
  const auto columns = view<std::uint32_t>(starts.back(), zero);
  const auto values = view(starts.back(), zero);
  const auto b = view(n, [=](Index row) {
    double product = 0;
    std::uint32_t at = offsets(row);
    laplacian_row(side, row, [&](Index column, double value) {
      columns(at) = column, values(at++) = value;
      product += value * first_input(column);
    });
    return product;
  });
  const auto x = view(n, zero), r = view(n, zero), p = view(n, zero), q = view(n, zero);

  const auto solve = [=] {
    const Range rows(0, n);
    double rr = sum("start", rows, [=](Index i, double& s) {
      x(i) = 0, r(i) = p(i) = b(i), s += b(i) * b(i);
    });
    const double enough = cg_tolerance * cg_tolerance * rr;
    int steps = 0;
    for (; rr > enough; ++steps) {
      const double alpha = rr / sum("product", rows, [=](Index row, double& s) {
        double product = 0;
        for (Index at = offsets(row); at < offsets(row + 1); ++at) product += values(at) * p(columns(at));
        q(row) = product, s += p(row) * product;
      });
      const double next_rr = sum("update", rows, [=](Index i, double& s) {
        x(i) += alpha * p(i), r(i) -= alpha * q(i), s += r(i) * r(i);
      });
      const double beta = next_rr / rr;
      each("direction", rows, [=](Index i) { p(i) = r(i) + beta * p(i); });
      rr = next_rr;
    }
    return double(steps);
  };
  return {solve, check(x)};
}

Benchmark flat(int id, Index n) {
  const auto a = view(id == 400 ? 0 : n, zero);
  const Kokkos::RangePolicy<Space, Kokkos::IndexType<int>> all(0, n);
  switch (id) {
    case 300: return {[=] { return each("300", all, [=](int i) { a(i) = i; }); }, check(a)};
    case 400:
      return {[=] { return sum("400", all, [](int i, double& s) { s += i; }); },
              [](double result) { return result; }};
    case 500:
      return {[=] { return inclusive_scan(a, a); }, check(a), [] {}, [=] { fill(a, first_input); }};
  }
  refuse("no flat kernel " + std::to_string(id));
}

namespace {

struct Teams : Hierarchy {
  View<double*> a, b, c, ones, ramp;

  void write_lanes(const Team& member, Index row) const {
    for (int repeat = 0; repeat < vector_repeats; ++repeat) {
      if (repeat > 0) keep(0);
      Kokkos::parallel_for(Kokkos::ThreadVectorRange(member, vector),
                           [&](int v) { c(row * vector + v) = ramp(v); });
    }
  }

  double sum_lanes(const Team& member, const View<double*>& addends) const {
    double result = 0;
    for (int repeat = 0; repeat < vector_repeats; ++repeat) {
      if (repeat > 0) keep(result);
      Kokkos::parallel_reduce(Kokkos::ThreadVectorRange(member, vector),
                              [&](int v, double& s) { s += addends(v); }, result);
    }
    return result;
  }

  // One repeat of the thread level. Returns the team's sum, or the member's own vector sum.
  template <int Id>
  double thread_level(const Team& member) const {
    const Index first = Index(member.league_rank()) * threads;
    double result = 0;
    if constexpr (Id / 10 % 10 == 1) {
      Kokkos::parallel_for(Kokkos::TeamThreadRange(member, threads), [&](int t) {
        if constexpr (Id % 10 == 0) b(first + t) = ramp(t);
        if constexpr (Id % 10 == 1) write_lanes(member, first + t);
        if constexpr (Id == 112) b(first + t) = sum_lanes(member, ones);
        if constexpr (Id == 212) b(first + t) = result = sum_lanes(member, ramp);
      });
    } else {
      const auto add = [&](int t, double& s) {
        if constexpr (Id % 10 == 1) write_lanes(member, first + t);
        if constexpr (Id == 120 || Id == 121) s += ones(t);
        if constexpr (Id == 122) s += sum_lanes(member, ones);
        if constexpr (Id == 220) s += ramp(t);
        if constexpr (Id == 221) s += ramp(t) + ones(t);
        if constexpr (Id == 222) s += ramp(t) + sum_lanes(member, ramp);
      };
      Kokkos::parallel_reduce(Kokkos::TeamThreadRange(member, threads), add, result);
    }
    return result;
  }

  // What one member does. Returns what it adds to the outer sum.
  template <int Id>
  double body(const Team& member) const {
    const Index m = Index(member.league_rank()) * team + member.team_rank();
    double result = 0;
    if constexpr (Id % 100 != 0)
      for (int repeat = 0; repeat < thread_repeats; ++repeat) {
        if (repeat > 0) keep(result);
        result = thread_level<Id>(member);
      }
    if constexpr (Id == 100) a(m) = m;
    if constexpr (Id / 10 == 12) a(m) = result;
    if constexpr (Id == 210 || Id == 211) return m + 1;
    if constexpr (Id / 10 == 22) return member.league_rank() * result;
    return m + result;
  }

  template <int Id>
  double run() const {
    const Kokkos::TeamPolicy<Space> policy(league, team);
    if constexpr (Id < 200)
      return each("teams", policy, [*this](const Team& member) { body<Id>(member); });
    else
      return sum("teams", policy, [*this](const Team& member, double& s) { s += body<Id>(member); });
  }
};

}  // namespace

Benchmark hierarchical(Hierarchy sizes) {
  if (sizes.team > Space().concurrency()) refuse("Kokkos needs a thread for each member of a team");
  const Index longest = std::max(sizes.threads, sizes.vector);
  const Teams teams{sizes,
                    view(sizes.per_member(), zero),
                    view(sizes.per_thread(), zero),
                    view(sizes.per_lane(), zero),
                    view(longest, [](Index) { return 1; }),
                    view(longest, [](Index i) { return i; })};
  return with_teams(teams, teams.a.data(), teams.b.data(), teams.c.data());
}

int main(int argc, char** argv) {
  const Kokkos::ScopeGuard kokkos;
  serve(choose(argc, argv));
}
