// Matrices in any layout, read and written in patches of 4x4 elements.
#ifndef KERNELS_ENCODING_MATRIX_CUH_
#define KERNELS_ENCODING_MATRIX_CUH_

#include "kernels/device/merge.cuh"
#include "kernels/device/vector.cuh"
#include "kernels/encoding/geometry.h"

namespace dlo {

constexpr int kSide = DLO_ENCODING_SIDE, kStep = DLO_ENCODING_STEP, kQuad = DLO_ENCODING_QUAD;

template <class Body>
DLO_DEVICE void each_of_four(Body body) {
#pragma unroll
  for (int i = 0; i < kQuad; ++i) body(i);
}

template <class Body>
DLO_DEVICE void each_of_patch(Body body) {
  each_of_four([&](int i) { each_of_four([&](int j) { body(i, j); }); });
}

template <class C>
struct Patch {
  C at[kQuad][kQuad];
};

template <class T>
struct alignas(sizeof(T) == 2 ? DLO_VECTOR_BYTES / 2 : DLO_VECTOR_BYTES) Quad {
  T at[kQuad];
};

template <class T>
DLO_DEVICE Quad<T> &quad_at(T *aligned) {
  return *reinterpret_cast<Quad<T> *>(aligned);
}

// A float32 infinity turns into NaN when it is split for the tensor cores. So all others do too.
template <class C>
DLO_DEVICE C finite_or_nan(C value) {
  return fma(value, C{0}, value);
}

// Elements beyond the rows and columns read as 0.
template <class T>
struct Matrix : dlo_matrix_layout {
  using C = Compute<T>;

  T *data;

  static DLO_DEVICE Matrix dense(T *data, int rows, int columns, int pitch) {
    return {{pitch, 1, rows, columns, DLO_QUADS_ACROSS}, data};
  }

  DLO_DEVICE T &operator()(int row, int column) const {
    return data[row * row_stride + column * column_stride];
  }

  DLO_DEVICE Matrix transposed() const {
    const dlo_quads turned = quads == DLO_QUADS_ACROSS ? DLO_QUADS_DOWN
                             : quads == DLO_QUADS_DOWN ? DLO_QUADS_ACROSS
                                                       : DLO_NO_QUADS;
    return {{column_stride, row_stride, columns, rows, turned}, data};
  }

  DLO_DEVICE Matrix from(int row, int column) const {
    return {{row_stride, column_stride, rows - row, columns - column, quads},
            &(*this)(row, column)};
  }

  DLO_DEVICE Matrix first_rows(int count) const {
    return {{row_stride, column_stride, count, columns, quads}, data};
  }

  // The patch at the origin.
  DLO_DEVICE Patch<C> load() const {
    Patch<C> patch;
    if (quads == DLO_NO_QUADS) {
      T raw[kQuad][kQuad];
      each_of_patch(
          [&](int i, int j) { raw[i][j] = i < rows && j < columns ? (*this)(i, j) : T{}; });
      each_of_patch([&](int i, int j) { patch.at[i][j] = widen(raw[i][j]); });
      return patch;
    }
    const bool across = quads == DLO_QUADS_ACROSS;
    const int64_t pitch = across ? row_stride : column_stride;
    const int count = (across ? columns : rows) <= 0 ? 0 : across ? rows : columns;
    constexpr int V = sizeof(T) == 8 ? 2 : kQuad;
    Vector<T, V> raw[kQuad][kQuad / V] = {};
    each_of_four([&](int i) {
      for (int v = 0; v < kQuad / V; ++v) {
        if (i < count) raw[i][v] = reinterpret_cast<const Vector<T, V> *>(data + i * pitch)[v];
      }
    });
    if (across) {
      each_of_patch([&](int i, int j) { patch.at[i][j] = widen(raw[i][j / V][j % V]); });
    } else {
      each_of_patch([&](int i, int j) { patch.at[i][j] = widen(raw[j][i / V][i % V]); });
    }
    return patch;
  }

  DLO_DEVICE void store(const Patch<C> &patch) const {
    const auto value = [&](int i, int j) { return static_cast<T>(finite_or_nan(patch.at[i][j])); };
    if (rows <= 0 || columns <= 0) return;
    if (quads == DLO_QUADS_ACROSS) {
      each_of_four([&](int i) {
        if (i < rows)
          quad_at(&(*this)(i, 0)) = {value(i, 0), value(i, 1), value(i, 2), value(i, 3)};
      });
    } else if (quads == DLO_QUADS_DOWN) {
      each_of_four([&](int j) {
        if (j >= columns) return;
        quad_at(&(*this)(0, j)) = {value(0, j), value(1, j), value(2, j), value(3, j)};
      });
    } else {
      each_of_patch([&](int i, int j) {
        if (i < rows && j < columns) (*this)(i, j) = value(i, j);
      });
    }
  }

  // Asks the L2 for the patches that a warp will load so far on. With one element from each lane,
  // that reaches every row and every column.
  DLO_DEVICE void prefetch(int row, int column) const {
    row += static_cast<int>(threadIdx.x) % kQuad;
    column += static_cast<int>(threadIdx.x) / kQuad % kQuad;
    if (row < rows && column < columns) prefetch_to_l2(&(*this)(row, column));
  }
};

// An image, counted through all batches.
struct Image {
  const dlo_problem &problem;
  const dlo_encoding_geometry &geometry;
  int64_t batch, index;

  static DLO_DEVICE Image at(const dlo_problem &problem, const dlo_encoding_geometry &geometry,
                             int64_t index) {
    const int64_t batch =
        problem.extent[DLO_ENCODING_BATCHES] == 1 ? 0 : index / problem.extent[DLO_ENCODING_IMAGES];
    return {problem, geometry, batch, index};
  }

  // The first of the group. A batch may have none, and still has its codewords and their gradient.
  static DLO_DEVICE Image of_group(const dlo_problem &problem,
                                   const dlo_encoding_geometry &geometry, int64_t group) {
    const int64_t images = geometry.division.group_images;
    return images == 1 ? at(problem, geometry, group)
                       : Image{problem, geometry, group, group * images};
  }

  template <class T>
  DLO_DEVICE Matrix<T> matrix(int slot) const {
    return {geometry.layout[slot],
            operand<T>(problem, slot) + dlo_encoding_offset(&problem, slot, batch, index)};
  }

  // Its codebook's entries in an array of scratch.
  template <class C>
  DLO_DEVICE C *of_codebook(void *array, int64_t entries) const {
    return static_cast<C *>(array) + (geometry.codebooks > 1 ? batch * entries : 0);
  }

  template <class C>
  DLO_DEVICE C *totals(int band, int plane) const {
    const int64_t row = (index * geometry.division.image_bands + band) * 2 + plane - DLO_PLANE_A;
    return static_cast<C *>(geometry.totals) + row * geometry.quad_k;
  }

  template <class C>
  DLO_DEVICE Matrix<C> staged_weights() const {
    const int64_t rows = problem.extent[DLO_ENCODING_N];
    return Matrix<C>::dense(static_cast<C *>(geometry.weights) + index * rows * geometry.quad_k,
                            static_cast<int>(rows), geometry.quad_k, geometry.quad_k);
  }

  // Calls visit(image, first band, end) for each image in a part of the group that this one starts.
  template <class Visit>
  DLO_DEVICE void each_run(int64_t part, Visit visit) const {
    const dlo_encoding_division &cut = geometry.division;
    const int64_t start = part * cut.part_bands;
    int64_t left = dlo_min(cut.part_bands, cut.group_bands - start);
    if (left <= 0) return;
    const int64_t skipped = cut.group_images == 1 ? 0 : start / cut.image_bands;
    Image image{problem, geometry, batch, index + skipped};
    for (auto first = static_cast<int>(start - skipped * cut.image_bands); left > 0; first = 0) {
      const auto count = static_cast<int>(dlo_min(left, cut.image_bands - first));
      visit(image, first, first + count);
      left -= count;
      ++image.index;
    }
  }
};

}  // namespace dlo

#endif  // KERNELS_ENCODING_MATRIX_CUH_
