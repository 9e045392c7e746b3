// The canonical problem that every kernel receives, on the CPU and on the GPU.
//
// Lowering sorts an op's dimensions into a few loops, such as "kept" and "reduced". A loop is a
// list of dimensions, innermost first, each with one stride per operand. A family's header says
// what its operands, loops and attributes mean.
#ifndef KERNELS_PROBLEM_H_
#define KERNELS_PROBLEM_H_

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#ifdef __CUDACC__
#define DLO_INLINE static __host__ __device__ __forceinline__
#else
#define DLO_INLINE static inline
#endif

#ifdef __cplusplus
extern "C" {
#endif

enum {
  DLO_MAX_OPERANDS = 7,
  DLO_MAX_ATTRS = 6,
  DLO_MAX_LOOPS = 5,
  DLO_MAX_DIMS = 11,
  DLO_VECTOR_BYTES = 16,
  DLO_MAX_THREADS = 512,  // Of a block, unless its kernel names another bound.
};

// The float types come first, so that they index per-type kernel tables.
typedef enum {
  DLO_F16,
  DLO_BF16,
  DLO_F32,
  DLO_F64,
  DLO_I8,
  DLO_I16,
  DLO_I32,
  DLO_I64,
  DLO_U8,
  DLO_U16,
  DLO_U32,
  DLO_U64,
  DLO_BOOL,
  DLO_DTYPE_COUNT,
} dlo_dtype;

enum { DLO_FLOAT_DTYPE_COUNT = DLO_F64 + 1 };

typedef union {
  int64_t integer;
  double real;
} dlo_attr;

typedef struct {
  int64_t size;
  uint64_t reciprocal;               // Divides by `size`; unset on a loop's outermost dimension.
  int64_t stride[DLO_MAX_OPERANDS];  // In elements; 0 where the operand lacks the dimension.
} dlo_dim;

typedef struct {
  void *data[DLO_MAX_OPERANDS];   // NULL for an absent operand.
  int64_t extent[DLO_MAX_LOOPS];  // The product of each loop's sizes.
  uint8_t
      first[DLO_MAX_LOOPS + 1];  // Loop i owns dim[first[i]] up to dim[first[i + 1]]: one or more.
  uint8_t dtype[DLO_MAX_OPERANDS];
  dlo_attr attr[DLO_MAX_ATTRS];
  dlo_dim dim[DLO_MAX_DIMS];
} dlo_problem;

// A hex digit per dtype, last first.
DLO_INLINE int dlo_dtype_log2_bytes(int dtype) { return (int)(0x0321032103211 >> (4 * dtype)) & 3; }
DLO_INLINE int dlo_dtype_bytes(int dtype) { return 1 << dlo_dtype_log2_bytes(dtype); }

// The size of the type that kernels compute in.
DLO_INLINE int dlo_compute_bytes(int dtype) { return dtype == DLO_F64 ? 8 : 4; }

DLO_INLINE int dlo_loop_rank(const dlo_problem *problem, int loop) {
  return problem->first[loop + 1] - problem->first[loop];
}

// The innermost dimension of a loop.
DLO_INLINE const dlo_dim *dlo_inner(const dlo_problem *problem, int loop) {
  return &problem->dim[loop == 0 ? 0 : problem->first[loop]];
}

DLO_INLINE int64_t dlo_min(int64_t a, int64_t b) { return a < b ? a : b; }
DLO_INLINE int64_t dlo_max(int64_t a, int64_t b) { return a > b ? a : b; }
DLO_INLINE int64_t dlo_abs(int64_t a) { return a < 0 ? -a : a; }
DLO_INLINE int64_t dlo_ceil_div(int64_t a, int64_t b) { return (a + b - 1) / b; }
DLO_INLINE int64_t dlo_round_up(int64_t a, int64_t b) { return dlo_ceil_div(a, b) * b; }

DLO_INLINE int64_t dlo_clamp(int64_t value, int64_t low, int64_t high) {
  return dlo_max(low, dlo_min(value, high));
}

DLO_INLINE int dlo_ceil_log2(int64_t value) {
#ifdef __CUDA_ARCH__
  return value <= 1 ? 0 : 64 - __clzll(value - 1);
#else
  return value <= 1 ? 0 : 64 - __builtin_clzll((uint64_t)value - 1);
#endif
}

DLO_INLINE int64_t dlo_ceil_pow2(int64_t value) { return (int64_t)1 << dlo_ceil_log2(value); }

// The room that this many states take in a padded matrix in shared memory.
DLO_INLINE int dlo_padded_states(int count) { return count + (count >> 3); }

// index / dim->size, for a dimension that is not its loop's outermost.
DLO_INLINE int64_t dlo_divide(int64_t index, const dlo_dim *dim) {
#ifdef __CUDA_ARCH__
  const uint64_t high = __umul64hi(index, dim->reciprocal);
#else
  const uint64_t high = (uint64_t)(((unsigned __int128)(uint64_t)index * dim->reciprocal) >> 64);
#endif
  // NOLINTNEXTLINE(clang-analyzer-core.BitwiseShift): lowering drops dimensions of size 1.
  return (int64_t)(high >> (dlo_ceil_log2(dim->size) - 1));
}

// A divisor below 2^15, by which a GPU divides numbers below 2^15 in two instructions.
typedef struct {
  uint32_t reciprocal;
} dlo_small_divisor;

DLO_INLINE dlo_small_divisor dlo_small_divisor_of(int64_t divisor) {
  const dlo_small_divisor made = {(1U << 31) / (uint32_t)dlo_max(divisor, 1)};
  return made;
}

// Where one step of a loop lies in each operand, in elements.
typedef struct {
  int64_t of[DLO_MAX_OPERANDS];
} dlo_offsets;

DLO_INLINE dlo_offsets dlo_step_along(const dlo_dim *dim, int64_t index) {
  dlo_offsets offsets;
  for (int i = 0; i < DLO_MAX_OPERANDS; ++i) offsets.of[i] = index * dim->stride[i];
  return offsets;
}

// Once this is inlined, the offsets that the caller does not read cost nothing.
DLO_INLINE dlo_offsets dlo_locate(const dlo_problem *problem, int loop, int64_t index) {
  int d = loop == 0 ? 0 : problem->first[loop];
  // For loop 0 these strides lie at fixed addresses, which a GPU reads without a load.
  if (problem->first[loop + 1] == d + 1) return dlo_step_along(&problem->dim[d], index);
  dlo_offsets offsets = {{0}};
#ifdef __CUDA_ARCH__
#pragma unroll 1
#endif
  for (; d + 1 < problem->first[loop + 1]; ++d) {
    const int64_t outer = dlo_divide(index, &problem->dim[d]);
    const int64_t coordinate = index - outer * problem->dim[d].size;
    for (int i = 0; i < DLO_MAX_OPERANDS; ++i) {
      offsets.of[i] += coordinate * problem->dim[d].stride[i];
    }
    index = outer;
  }
  for (int i = 0; i < DLO_MAX_OPERANDS; ++i) offsets.of[i] += index * problem->dim[d].stride[i];
  return offsets;
}

// Sets loop number `loop`, which must follow the loops already set, from `count` dimensions in any
// order. Drops those of size 1, sorts the rest by the strides of operand `lead`, reverses those
// that run backwards in it (which moves `data`) and joins neighbours.
void dlo_set_free_loop(dlo_problem *problem, int loop, const dlo_dim *dims, int count, int lead);

// Sets a loop of one dimension, whose order is kept.
void dlo_set_ordered_loop(dlo_problem *problem, int loop, const dlo_dim *dim);

// Exchanges two operands' slots in loops 0 up to `loop_count`.
void dlo_swap_operands(dlo_problem *problem, int loop_count, int a, int b);

// Whether each step of the loop lies `pitch` elements after the last in this operand.
bool dlo_loop_has_pitch(const dlo_problem *problem, int loop, int operand, int64_t pitch);

// The addresses from an operand's lowest element to just past its highest.
typedef struct {
  const void *begin, *end;
} dlo_span;

// Looks at loops 0 up to `loop_count`, none of them empty.
dlo_span dlo_span_of(const dlo_problem *problem, int loop_count, int operand);

// Whether the operand is contiguous along the inner dimension of `loop`, and every such run starts
// on a 16-byte boundary and fills whole vectors. Looks at loops 0 up to `loop_count`.
bool dlo_runs_are_aligned(const dlo_problem *problem, int loop_count, int loop, int operand);

#ifdef __cplusplus
}
#endif

#endif  // KERNELS_PROBLEM_H_
