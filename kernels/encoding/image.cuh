// Where an image lies in the operands and in scratch.
#ifndef KERNELS_ENCODING_IMAGE_CUH_
#define KERNELS_ENCODING_IMAGE_CUH_

#include "kernels/encoding/matrix.cuh"

namespace dlo {

// An image, counted through all batches.
struct Image {
  const dlo_problem &problem;
  const dlo_encoding_geometry &geometry;
  int64_t batch, index;
  dlo_offsets offsets = dlo_encoding_offsets(&problem, batch, index);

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
    return {geometry.layout[slot], operand<T>(problem, slot) + offsets.of[slot]};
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
};

// Where a part of a group leaves what it has gathered.
template <class C>
DLO_DEVICE Matrix<C> partial_sums(const dlo_problem &problem, const dlo_encoding_geometry &geometry,
                                  int64_t task) {
  const int codewords = static_cast<int>(problem.extent[DLO_ENCODING_K]);
  return Matrix<C>::dense(static_cast<C *>(geometry.partials) + task * codewords * geometry.quad_d,
                          codewords, geometry.quad_d, geometry.quad_d);
}

// Calls visit(image, first band, end) for each image in a part of a group.
template <class Visit>
DLO_DEVICE void each_run(const dlo_problem &problem, const dlo_encoding_geometry &geometry,
                         int64_t task, Visit visit) {
  const dlo_encoding_division &cut = geometry.division;
  const int64_t group = task / cut.parts;
  const int64_t start = (task - group * cut.parts) * cut.part_bands;
  int64_t left = dlo_min(cut.part_bands, cut.group_bands - start);
  if (left <= 0) return;
  const int64_t skipped = cut.group_images == 1 ? 0 : start / cut.image_bands;
  int64_t index = group * cut.group_images + skipped;
#pragma unroll 1
  for (auto first = static_cast<int>(start - skipped * cut.image_bands); left > 0; first = 0) {
    const auto count = static_cast<int>(dlo_min(left, cut.image_bands - first));
    visit(Image::at(problem, geometry, index++), first, first + count);
    left -= count;
  }
}

}  // namespace dlo

#endif  // KERNELS_ENCODING_IMAGE_CUH_
