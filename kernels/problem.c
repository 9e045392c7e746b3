#include "kernels/problem.h"

// Exact for every index below 2^63 (Granlund and Montgomery's round-up method).
static uint64_t reciprocal_of(int64_t size) {
  return (uint64_t)(((unsigned __int128)1 << (63 + dlo_ceil_log2(size))) / (uint64_t)size) + 1;
}

static void reverse(dlo_problem *problem, dlo_dim *dim) {
  for (int i = 0; i < DLO_MAX_OPERANDS; ++i) {
    if (problem->data[i] != NULL) {
      const int64_t bytes = (dim->size - 1) * dim->stride[i] * dlo_dtype_bytes(problem->dtype[i]);
      problem->data[i] = (void *)((uintptr_t)problem->data[i] + bytes);
    }
    dim->stride[i] = -dim->stride[i];
  }
}

static bool continues(const dlo_dim *inner, const dlo_dim *outer) {
  for (int i = 0; i < DLO_MAX_OPERANDS; ++i) {
    if (outer->stride[i] != inner->stride[i] * inner->size) return false;
  }
  return true;
}

// A broadcast dimension sorts last, so that the inner one is the closest in memory.
static uint64_t sort_key(const dlo_dim *dim, int lead) { return (uint64_t)dim->stride[lead] - 1; }

void dlo_set_ordered_loop(dlo_problem *problem, int loop, const dlo_dim *dim) {
  if (loop == 0) problem->first[0] = 0;
  problem->dim[problem->first[loop]] = *dim;
  problem->first[loop + 1] = problem->first[loop] + 1;
  problem->extent[loop] = dim->size;
}

void dlo_set_free_loop(dlo_problem *problem, int loop, const dlo_dim *dims, int count, int lead) {
  int64_t extent = 1;
  for (int i = 0; i < count; ++i) extent *= dims[i].size;
  if (extent <= 1) {
    dlo_set_ordered_loop(problem, loop, &(dlo_dim){.size = extent});
    return;
  }
  if (loop == 0) problem->first[0] = 0;
  dlo_dim *sorted = &problem->dim[problem->first[loop]];
  int rank = 0;
  for (int i = count - 1; i >= 0; --i) {
    if (dims[i].size == 1) continue;
    dlo_dim dim = dims[i];
    if (dim.stride[lead] < 0) reverse(problem, &dim);
    int at = rank++;
    for (; at > 0 && sort_key(&sorted[at - 1], lead) > sort_key(&dim, lead); --at) {
      sorted[at] = sorted[at - 1];
    }
    sorted[at] = dim;
  }
  int last = 0;
  for (int i = 1; i < rank; ++i) {
    if (continues(&sorted[last], &sorted[i])) {
      sorted[last].size *= sorted[i].size;
    } else {
      sorted[last].reciprocal = reciprocal_of(sorted[last].size);
      sorted[++last] = sorted[i];
    }
  }
  problem->first[loop + 1] = (uint8_t)(problem->first[loop] + last + 1);
  problem->extent[loop] = extent;
}

void dlo_swap_operands(dlo_problem *problem, int loop_count, int a, int b) {
  void *const data = problem->data[a];
  problem->data[a] = problem->data[b];
  problem->data[b] = data;
  const uint8_t dtype = problem->dtype[a];
  problem->dtype[a] = problem->dtype[b];
  problem->dtype[b] = dtype;
  for (int d = 0; d < problem->first[loop_count]; ++d) {
    const int64_t stride = problem->dim[d].stride[a];
    problem->dim[d].stride[a] = problem->dim[d].stride[b];
    problem->dim[d].stride[b] = stride;
  }
}

bool dlo_loop_has_pitch(const dlo_problem *problem, int loop, int operand, int64_t pitch) {
  for (int d = problem->first[loop]; d < problem->first[loop + 1]; ++d) {
    if (problem->dim[d].size > 1 && problem->dim[d].stride[operand] != pitch) return false;
    pitch *= problem->dim[d].size;
  }
  return true;
}

dlo_span dlo_span_of(const dlo_problem *problem, int loop_count, int operand) {
  const int64_t bytes = dlo_dtype_bytes(problem->dtype[operand]);
  const char *begin = problem->data[operand];
  const char *end = begin + bytes;
  for (int d = 0; d < problem->first[loop_count]; ++d) {
    const int64_t reach = (problem->dim[d].size - 1) * problem->dim[d].stride[operand] * bytes;
    *(reach < 0 ? &begin : &end) += reach;
  }
  return (dlo_span){begin, end};
}

bool dlo_runs_are_aligned(const dlo_problem *problem, int loop_count, int loop, int operand) {
  const dlo_dim *run = dlo_inner(problem, loop);
  if (run->stride[operand] != 1) return false;
  uint64_t elements = (uint64_t)run->size;
  for (int d = 0; d < problem->first[loop_count]; ++d) {
    if (&problem->dim[d] != run) elements |= (uint64_t)problem->dim[d].stride[operand];
  }
  const uint64_t bytes = elements << dlo_dtype_log2_bytes(problem->dtype[operand]);
  return (bytes | (uintptr_t)problem->data[operand]) % DLO_VECTOR_BYTES == 0;
}
