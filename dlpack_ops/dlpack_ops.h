// dlpack_ops: fast GPU and CPU ops over DLPack tensors.
//
// Tensors are borrowed: the library never calls a deleter. They may have any strides and alignment
// and up to DLO_MAX_RANK dimensions, and all those of a call lie on one device. A GPU call only
// enqueues work on the caller's stream. A refused call has written nothing. Every function may be
// called from many threads.
//
// "Float" means float16, bfloat16, float32 or float64. Unless an op says otherwise, its tensors
// share one float dtype.
#ifndef DLPACK_OPS_DLPACK_OPS_H_
#define DLPACK_OPS_DLPACK_OPS_H_

#include <dlpack/dlpack.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define DLO_VERSION "0.1.0"
#define DLO_API __attribute__((visibility("default")))

#ifdef __cplusplus
extern "C" {
#endif

enum { DLO_MAX_RANK = 8, DLO_MAX_RESULTS = 3 };

typedef enum {
  DLO_OK = 0,
  DLO_ERROR_VALUE,     // A shape, axis, size, address or config does not fit.
  DLO_ERROR_TYPE,      // A dtype does not fit.
  DLO_ERROR_DEVICE,    // There is no driver or no such device, or the driver refused.
  DLO_ERROR_MEMORY,    // The host is out of memory.
  DLO_ERROR_DATABASE,  // The tuning database cannot be read. Ops never give this.
} dlo_status;

// The message of the calling thread's last failed call, valid until its next call.
DLO_API const char *dlo_last_error(void);

// The DLO_VERSION of the loaded library.
DLO_API const char *dlo_version(void);

// A view of a versioned tensor for any op, valid while `tensor` is. Its version and flags are
// checked by the op.
DLO_API DLManagedTensor dlo_borrow(const DLManagedTensorVersioned *tensor);

// The tuned configs of one database, in memory.
typedef struct dlo_context dlo_context;

// Reads the database at `path`. NULL means $DLPACK_OPS_DB, else dlpack_ops/tuning.db in the XDG
// cache. A missing or unusable database is no error: ops then use their default configs.
DLO_API dlo_status dlo_context_create(const char *path, dlo_context **context);
DLO_API void dlo_context_destroy(dlo_context *context);

// These take NULL for the default context, and may run while other threads call ops with it.

// Reads the database again. After a failure the context keeps its rows.
DLO_API dlo_status dlo_context_reload(dlo_context *context);

// Replaces what $DLPACK_OPS_CONFIG pinned: entries such as "sum: cpu threads=4" or "heuristic",
// between semicolons. NULL pins nothing. A pinned config is laid out alike on every machine.
DLO_API dlo_status dlo_context_pin(dlo_context *context, const char *configs);

// A row of a database. Its strings last until the visitor returns.
typedef struct {
  const char *device, *op, *dtypes, *layout, *bucket;
  const char *problem;  // What was timed.
  const char *config;
  const char *state;  // "current", "stale" or "invalid".
  double median_us, default_us, limit_us;
} dlo_tuned_row;

// Visits the rows of the database at `path`, which may be NULL as above. A missing one has none.
DLO_API dlo_status dlo_list_tuned(const char *path,
                                  void (*visit)(const dlo_tuned_row *row, void *argument),
                                  void *argument);

// What a call would produce and how it would run.
typedef struct {
  int result_count;
  struct {
    DLDataType dtype;
    int32_t ndim;
    int64_t shape[DLO_MAX_RANK];
  } results[DLO_MAX_RESULTS];
  size_t scratch_bytes;  // Tuning never changes this. It is 0 on the CPU.
  const char *variant;
  char config[128];    // Such as "rows threads=256 vector=16 items=8 split=4".
  const char *source;  // "override", "user", "shipped" or "heuristic".
  char reason[1024];
} dlo_query;

// How to run a call. Zero is a valid value for each field, and NULL for the whole.
typedef struct {
  void *stream;   // A CUstream or cudaStream_t of the tensors' GPU.
  void *scratch;  // 16-byte aligned memory on that GPU, which the call owns until it has finished.
  size_t scratch_bytes;        // At least what a query reports.
  const dlo_context *context;  // NULL: the default database, read at the first call.
  const char *config;          // Runs this config instead of the chosen one.
  dlo_query *query;            // If set, it is filled and nothing runs; results may then be NULL.
} dlo_options;

// The axes of a reduction, counted from the end if negative. A NULL dlo_axes means all of them,
// without keepdims.
typedef struct {
  const int *axes;  // NULL for all.
  int count;
  bool keepdims;  // Reduced axes stay in the results, with size 1.
} dlo_axes;

// x [..., D], center [D] -> out [...]: the largest abs(x - center) of each row. D is at least 1.
DLO_API dlo_status dlo_chebyshev(const DLManagedTensor *x, const DLManagedTensor *center,
                                 DLManagedTensor *out, const dlo_options *options);

// grad_out [...] -> grad_x [..., D], grad_center [D], one of which may be NULL. Tied coordinates
// share the gradient evenly; at distance 0 it is 0.
DLO_API dlo_status dlo_chebyshev_backward(const DLManagedTensor *grad_out, const DLManagedTensor *x,
                                          const DLManagedTensor *center, DLManagedTensor *grad_x,
                                          DLManagedTensor *grad_center, const dlo_options *options);

// out = 1 where indices != sentinel, else 0. `indices` has any integer dtype, and `out` is float or
// bool. For unsigned indices a negative sentinel means its two's complement.
DLO_API dlo_status dlo_has_element(const DLManagedTensor *indices, int64_t sentinel,
                                   DLManagedTensor *out, const dlo_options *options);

// The sum of x over the axes.
DLO_API dlo_status dlo_sum(const DLManagedTensor *x, const dlo_axes *axes, DLManagedTensor *out,
                           const dlo_options *options);

// Spreads grad_out over the axes of grad_x, which has the shape of x and is needed by a query too.
DLO_API dlo_status dlo_sum_backward(const DLManagedTensor *grad_out, const dlo_axes *axes,
                                    DLManagedTensor *grad_x, const dlo_options *options);

// The mean and variance of x over the axes. The variance divides by count - correction. For a
// 16-bit x both may be float32, as may each such operand of dlo_moments_backward.
DLO_API dlo_status dlo_moments(const DLManagedTensor *x, const dlo_axes *axes, double correction,
                               DLManagedTensor *mean, DLManagedTensor *variance,
                               const dlo_options *options);

// `mean` is the result of dlo_moments. A NULL grad_mean or grad_variance counts as zero.
DLO_API dlo_status dlo_moments_backward(const DLManagedTensor *grad_mean,
                                        const DLManagedTensor *grad_variance,
                                        const DLManagedTensor *x, const DLManagedTensor *mean,
                                        const dlo_axes *axes, double correction,
                                        DLManagedTensor *grad_x, const dlo_options *options);

// The order of the features of a row of D values, for F frequencies v.
typedef enum {
  DLO_LAYOUT_NGP,         // x, then [F][sin, cos][D] of v x.
  DLO_LAYOUT_TCNN,        // x, then [D][F][sin, cos] of pi v x.
  DLO_LAYOUT_NERFSTUDIO,  // [sin, cos][D][F] of 2 pi v x, then x.
} dlo_freq_layout;

typedef enum {
  DLO_INPUT_BY_LAYOUT,  // Only DLO_LAYOUT_NGP includes x.
  DLO_INPUT_INCLUDED,
  DLO_INPUT_LEFT_OUT,
} dlo_freq_input;

// A frequency encoding. Zero is a valid value for each field.
typedef struct {
  int degree;  // The frequencies are 2^f for f < degree, up to 64. 0 if `frequencies` is set.
  dlo_freq_layout layout;
  dlo_freq_input input;
  const DLManagedTensor *frequencies;  // [F] of any float dtype, for F up to 512.
  const DLManagedTensor *weights;      // [F] of any float dtype: scales each frequency's features.
  const DLManagedTensor *variance;     // Like x: scales features by exp(-v^2 variance / 2).
} dlo_freq_encoding;

// x [..., D] -> out [..., 2 D F], or [..., D + 2 D F] with the input. The features may have another
// float dtype than x, but are float64 exactly if x is.
DLO_API dlo_status dlo_freq_encode(const DLManagedTensor *x, const dlo_freq_encoding *encoding,
                                   DLManagedTensor *out, const dlo_options *options);

// grad_x = the sum over each value's features of grad_out times their order-th derivative in x.
// Order 1 gives the gradient; the most is 8.
DLO_API dlo_status dlo_freq_encode_backward(const DLManagedTensor *grad_out,
                                            const DLManagedTensor *x,
                                            const dlo_freq_encoding *encoding, int order,
                                            DLManagedTensor *grad_x, const dlo_options *options);

// tangent_out = tangent_x, which is like x, times each feature's order-th derivative in x. Order 1
// gives the forward-mode derivative.
DLO_API dlo_status dlo_freq_encode_tangent(const DLManagedTensor *tangent_x,
                                           const DLManagedTensor *x,
                                           const dlo_freq_encoding *encoding, int order,
                                           DLManagedTensor *tangent_out,
                                           const dlo_options *options);

// x [..., N] -> values, indices [..., k], for k from 1 to N: slot j holds the largest element among
// the positions i with i mod k == j. NaN ranks highest and ties go to the lower position. Indices
// are int64 or int32.
DLO_API dlo_status dlo_lazy_kbest(const DLManagedTensor *x, int64_t k, DLManagedTensor *values,
                                  DLManagedTensor *indices, const dlo_options *options);

// grad_x [..., N], which a query needs too, is grad_values at `indices` and 0 elsewhere. A row's
// indices must be distinct; those out of range are passed over.
DLO_API dlo_status dlo_lazy_kbest_backward(const DLManagedTensor *grad_values,
                                           const DLManagedTensor *indices, DLManagedTensor *grad_x,
                                           const dlo_options *options);

// What a top-k selects. NULL means the largest along the last axis, sorted.
typedef struct {
  int axis;  // Counted from the end if negative.
  bool smallest;
  bool unsorted;  // The results may come in another order, which is the same on every run.
  // int32 or int64, shaped like x without the axis: each row ends there. Clamped to the row's size.
  const DLManagedTensor *lengths;
} dlo_selection;

// The first k of a stable sort along an axis of up to 4e9 elements, for k from 0 to its size. x is
// float, int32 or int64, and indices are int64 or int32. NaN ranks above +inf, and -0 ties with +0.
// Slots past a row's length hold index -1 and -inf or the least integer; with `smallest`, +inf or
// the greatest.
DLO_API dlo_status dlo_topk(const DLManagedTensor *x, int64_t k, const dlo_selection *selection,
                            DLManagedTensor *values, DLManagedTensor *indices,
                            const dlo_options *options);

// As dlo_topk, but expected to find at least the share `recall` of the true k, from above 0 to 1.
DLO_API dlo_status dlo_approx_topk(const DLManagedTensor *x, int64_t k, double recall,
                                   const dlo_selection *selection, DLManagedTensor *values,
                                   DLManagedTensor *indices, const dlo_options *options);

// dlo_lazy_kbest_backward along any axis: the gradient of both of the above.
DLO_API dlo_status dlo_topk_backward(const DLManagedTensor *grad_values,
                                     const DLManagedTensor *indices, int axis,
                                     DLManagedTensor *grad_x, const dlo_options *options);

// x [..., M, D], y [..., N, D] -> out [..., M, N]: the Lp distance of each pair of rows, for any p
// above 0, or INFINITY. The leading dimensions broadcast. M, N and D are at most 2e9, and D at
// least 1.
DLO_API dlo_status dlo_cdist(const DLManagedTensor *x, const DLManagedTensor *y, double p,
                             DLManagedTensor *out, const dlo_options *options);

// grad_x [..., M, D] and grad_y [..., N, D], one of which may be NULL. They have the leading
// dimensions of grad_out: the gradient of an input that is broadcast is still to be summed.
DLO_API dlo_status dlo_cdist_backward(const DLManagedTensor *grad_out, const DLManagedTensor *x,
                                      const DLManagedTensor *y, double p, DLManagedTensor *grad_x,
                                      DLManagedTensor *grad_y, const dlo_options *options);

// distances, indices [..., M, k]: the k rows of y that are nearest to each row of x, nearest first,
// for k from 0 to N. NaN comes last, and ties go to the lower index. Indices are int64 or int32.
DLO_API dlo_status dlo_knn(const DLManagedTensor *x, const DLManagedTensor *y, int64_t k, double p,
                           DLManagedTensor *distances, DLManagedTensor *indices,
                           const dlo_options *options);

// dlo_cdist_backward for the pairs that `indices` names, with M k at most 2e9. Those out of range
// are passed over.
DLO_API dlo_status dlo_knn_backward(const DLManagedTensor *grad_distances,
                                    const DLManagedTensor *indices, const DLManagedTensor *x,
                                    const DLManagedTensor *y, double p, DLManagedTensor *grad_x,
                                    DLManagedTensor *grad_y, const dlo_options *options);

typedef struct {
  double fixed;                    // For all rows. It is rounded to the dtype of x.
  const DLManagedTensor *per_row;  // In place of that: [..., M], which broadcasts, or a scalar.
  bool strict;                     // A distance equal to the radius does not count.
} dlo_radius;

// out [..., M], int64 or int32: for each row of x, how many of dlo_cdist's are within the radius.
DLO_API dlo_status dlo_count_within(const DLManagedTensor *x, const DLManagedTensor *y,
                                    dlo_radius radius, double p, DLManagedTensor *out,
                                    const dlo_options *options);

// The next ops take the residuals r = x[n] - codewords[k] of x [..., N, D] and codewords [K, D],
// with K and D at least 1. N, K and D are at most 2e9. An infinity in a tensor other than the scale
// counts as NaN. Up to two of a backward op's gradients may be NULL.

// out [..., N, K] = scale[k] * the sum over d of r^2.
DLO_API dlo_status dlo_scaled_l2(const DLManagedTensor *x, const DLManagedTensor *codewords,
                                 const DLManagedTensor *scale, DLManagedTensor *out,
                                 const dlo_options *options);
DLO_API dlo_status dlo_scaled_l2_backward(const DLManagedTensor *grad_out, const DLManagedTensor *x,
                                          const DLManagedTensor *codewords,
                                          const DLManagedTensor *scale, DLManagedTensor *grad_x,
                                          DLManagedTensor *grad_codewords,
                                          DLManagedTensor *grad_scale, const dlo_options *options);

// out [..., K, D] = the sum over n of weights[n, k] * r.
DLO_API dlo_status dlo_aggregate(const DLManagedTensor *weights, const DLManagedTensor *x,
                                 const DLManagedTensor *codewords, DLManagedTensor *out,
                                 const dlo_options *options);
DLO_API dlo_status dlo_aggregate_backward(const DLManagedTensor *grad_out,
                                          const DLManagedTensor *weights, const DLManagedTensor *x,
                                          const DLManagedTensor *codewords,
                                          DLManagedTensor *grad_weights, DLManagedTensor *grad_x,
                                          DLManagedTensor *grad_codewords,
                                          const dlo_options *options);

// out [..., K, D]: dlo_aggregate, whose weights are the softmax over k of dlo_scaled_l2.
DLO_API dlo_status dlo_encoding(const DLManagedTensor *x, const DLManagedTensor *codewords,
                                const DLManagedTensor *scale, DLManagedTensor *out,
                                const dlo_options *options);
DLO_API dlo_status dlo_encoding_backward(const DLManagedTensor *grad_out, const DLManagedTensor *x,
                                         const DLManagedTensor *codewords,
                                         const DLManagedTensor *scale, DLManagedTensor *grad_x,
                                         DLManagedTensor *grad_codewords,
                                         DLManagedTensor *grad_scale, const dlo_options *options);

#ifdef __cplusplus
}
#endif

#endif  // DLPACK_OPS_DLPACK_OPS_H_
