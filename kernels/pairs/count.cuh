// Counts the columns within each row's radius, for one comparison a pair: the radius is first
// turned into the highest level whose root, rounded to the dtype, is within it.
#ifndef KERNELS_PAIRS_COUNT_CUH_
#define KERNELS_PAIRS_COUNT_CUH_

#include "kernels/pairs/tiles.cuh"
#include "kernels/select/team.cuh"

namespace dlo {

template <class C>
DLO_DEVICE C rounded_to(int dtype, C value) {
  if (sizeof(C) == sizeof(double) || dtype == DLO_F32) return value;
  return dtype == DLO_F16 ? widen(static_cast<__half>(value))
                          : widen(static_cast<__nv_bfloat16>(value));
}

// Negative if no level is within the radius. Levels order as their bits do, so those are searched.
template <class M>
DLO_DEVICE typename M::Real highest_level(const dlo_problem &problem, typename M::Real radius) {
  using C = typename M::Real;
  const bool strict = problem.attr[DLO_COUNT_STRICT].integer != 0;
  const auto is_within = [&](Bits<C> level) {
    const C distance = rounded_to(problem.dtype[DLO_PAIRS_X], distance_at<M>(bit_cast<C>(level)));
    return strict ? distance < radius : distance <= radius;
  };
  if (!is_within(0)) return -1;
  // Unless the dtype is narrower or the square is out of range, the level is close to this guess.
  constexpr Bits<C> kReach = 8;
  const Bits<C> below = bit_cast<Bits<C>>(M::kSquared ? radius * radius : radius) - kReach;
  const bool is_close = is_within(below) && !is_within(below + 2 * kReach);
  Bits<C> level = is_close ? below : 0;
#pragma unroll 1
  for (Bits<C> step = is_close ? kReach : Bits<C>{1} << (8 * sizeof(C) - 2); step != 0;
       step >>= 1) {
    if (is_within(level + step)) level += step;
  }
  return bit_cast<C>(level);
}

DLO_DEVICE void add_count(const dlo_problem &problem, int64_t offset, unsigned count) {
  if (problem.dtype[DLO_COUNT_OUT] == DLO_I64) {
    atomicAdd(operand<unsigned long long>(problem, DLO_COUNT_OUT) + offset, count);
  } else {
    atomicAdd(operand<unsigned>(problem, DLO_COUNT_OUT) + offset, count);
  }
}

// Lane i keeps the bound and the count of the warp's row i, which in a tall tile is its own. Where
// several warps have the same row, they add to counts that clear_counts has cleared.
template <class Engine>
DLO_DEVICE void count_within(const dlo_problem &problem, const dlo_pairs_geometry &geometry) {
  using C = typename Engine::C;
  Engine tiles(problem, geometry);
  const int own_row = tiles.row(Engine::kIsTall ? 0 : Engine::lane());
  const bool has_row = (Engine::kIsTall || Engine::lane() < Engine::R) && own_row < tiles.rows();
  auto radius = static_cast<C>(problem.attr[DLO_COUNT_FIXED_RADIUS].real);
  if (has_row && problem.data[DLO_COUNT_RADIUS] != nullptr) {
    radius = load_real<C>(problem, DLO_COUNT_RADIUS,
                          pair_offset(problem, DLO_COUNT_RADIUS, tiles.batch(), own_row));
  }
  const C own_bound = has_row ? highest_level<typename Engine::Metric>(problem, radius) : -1;
  unsigned own_count = 0;
  while (tiles.next()) {
    C levels[Engine::R][Engine::N];
    tiles.find_levels(levels);
    // Counting in floats takes two instructions a pair, with the test for the end.
    float exists[Engine::N];
#pragma unroll
    for (int j = 0; j < Engine::N; ++j)
      exists[j] = static_cast<float>(tiles.column(j) < tiles.columns());
#pragma unroll
    for (int i = 0; i < Engine::R; ++i) {
      const C bound = Engine::kIsTall ? own_bound : shuffle(own_bound, i);
      float within = 0;
#pragma unroll
      for (int j = 0; j < Engine::N; ++j) {
        within = fma(static_cast<float>(levels[i][j] <= bound), exists[j], within);
      }
      auto count = static_cast<unsigned>(within);
      if (!Engine::kIsTall) count = merge_warp(count);
      if (Engine::kIsTall || Engine::lane() == i) own_count += count;
    }
  }
  if (!has_row) return;
  const int64_t offset = pair_offset(problem, DLO_COUNT_OUT, tiles.batch(), own_row);
  if (geometry.parts == 1 && Engine::kAcross <= kWarp) {
    store_index(problem, DLO_COUNT_OUT, offset, own_count);
  } else if (own_count > 0) {
    add_count(problem, offset, own_count);
  }
}

DLO_DEVICE void clear_counts(const dlo_problem &problem, const dlo_pairs_geometry &) {
  const auto [batch, row] = split_index(thread_index(), problem.extent[DLO_PAIRS_ROWS]);
  if (batch >= problem.extent[DLO_PAIRS_BATCHES]) return;
  store_index(problem, DLO_COUNT_OUT, pair_offset(problem, DLO_COUNT_OUT, batch, row), 0);
}

}  // namespace dlo

#endif  // KERNELS_PAIRS_COUNT_CUH_
