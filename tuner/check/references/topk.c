// The start of a stable sort, found without sorting the rest.
#include "kernels/topk/topk.h"

#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>

#include "kernels/error.h"
#include "tuner/check/data.h"
#include "tuner/check/inspect.h"
#include "tuner/check/reference.h"

enum { X, LENGTHS, VALUES, INDICES };
enum { BLOCK = 1024 };

typedef struct {
  int64_t rank, position;
} entry;

static bool precedes(entry a, entry b) {
  return (a.rank > b.rank) | ((a.rank == b.rank) & (a.position < b.position));
}

static void swap(entry *a, entry *b) {
  const entry first = *a;
  *a = *b;
  *b = first;
}

// A quicksort that settles only the places from `first` up to `end`.
// NOLINTNEXTLINE(misc-no-recursion)
static void settle(entry *entries, int64_t count, int64_t first, int64_t end) {
  if (count < 2 || end <= 0 || first >= count) return;
  swap(&entries[dlo_mix(first, count) % count], &entries[count - 1]);
  const entry pivot = entries[count - 1];
  int64_t before = 0;
  for (int64_t i = 0; i < count - 1; ++i) {
    // Swapping either way spares a branch that cannot be predicted.
    const bool goes_before = precedes(entries[i], pivot);
    swap(&entries[i], &entries[before]);
    before += goes_before;
  }
  swap(&entries[before], &entries[count - 1]);
  settle(entries, before, first, end);
  settle(entries + before + 1, count - before - 1, first - before - 1, end - before - 1);
}

typedef struct {
  const char *start;
  int64_t pitch, length;
  dlo_dtype dtype;
  bool largest;
} source_row;

DLO_ALWAYS_INLINE int64_t rank_at(const char *element, dlo_dtype dtype) {
  return (int)dtype < DLO_FLOAT_DTYPE_COUNT
             ? dlo_rank_of(dlo_load_bits(element, dlo_dtype_bytes(dtype)), dtype)
             : dlo_load_integer(element, dtype);
}

// The dtypes that are tuned most are constants, which makes this several times as fast.
DLO_ALWAYS_INLINE entry entry_at(const source_row *row, int64_t position) {
  const char *element = row->start + position * row->pitch;
  const int64_t rank = row->dtype == DLO_F32    ? rank_at(element, DLO_F32)
                       : row->dtype == DLO_BF16 ? rank_at(element, DLO_BF16)
                                                : rank_at(element, row->dtype);
  return (entry){row->largest ? rank : ~rank, position};
}

// Puts the row's best first in `entries`, which has room for 2 * (wanted + BLOCK), and returns
// their count. Blocks are visited in a scattered order, so sorted rows are as quick as others.
static int64_t select_best(const source_row *row, int64_t wanted, entry *entries) {
  const int64_t prime = 2654435761;
  const int64_t length = row->length;
  const int64_t blocks = dlo_ceil_div(length, BLOCK);
  entry worst = {INT64_MIN, INT64_MAX};
  int64_t count = 0;
  for (int64_t step = 0; step < blocks; ++step) {
    const int64_t first = step * prime % blocks * BLOCK;
    for (int64_t i = first; i < dlo_min(first + BLOCK, length); ++i) {
      const entry next = entry_at(row, i);
      if (precedes(next, worst)) entries[count++] = next;
    }
    if (count <= (step + 1 < blocks ? 2 * wanted + BLOCK : wanted)) continue;
    settle(entries, count, wanted - 1, wanted);
    count = wanted;
    worst = entries[wanted - 1];
  }
  return count;
}

typedef struct {
  const source_row *row;
  const dlo_buckets *buckets;
  entry *kept;
} bucketing;

// Leaves the best two of each of these buckets in `kept`.
static void fill_buckets(const void *context, int64_t begin, int64_t end) {
  const bucketing *job = context;
  const source_row *row = job->row;
  const dlo_buckets *buckets = job->buckets;
  for (int64_t stripe = 0; stripe * buckets->count < row->length; ++stripe) {
    for (uint32_t bucket = begin; bucket < end; ++bucket) {
      const int64_t position = dlo_bucket_position(buckets, stripe, bucket);
      if (position >= row->length) continue;
      entry *const best = job->kept + (int64_t)DLO_BUCKET_KEEPS * bucket;
      entry next = entry_at(row, position);
      for (int place = 0; place < DLO_BUCKET_KEEPS; ++place) {
        if (place == stripe || precedes(next, best[place])) swap(&next, &best[place]);
        if (place == stripe) break;
      }
    }
  }
}

// Puts a group's best first in `entries`, which has room for twice what its buckets keep.
static void select_in_group(const entry *kept, const dlo_buckets *buckets, uint32_t group,
                            int64_t wanted, entry *entries) {
  int64_t count = 0;
  for (int64_t bucket = group; bucket < buckets->count; bucket += buckets->groups) {
    for (int i = 0; i < DLO_BUCKET_KEEPS; ++i)
      entries[count++] = kept[DLO_BUCKET_KEEPS * bucket + i];
  }
  entry *const ranked = memcpy(entries + count, entries, count * sizeof *entries);
  settle(ranked, count, wanted - 1, wanted);
  const entry worst = ranked[wanted - 1];
  for (int64_t i = 0, taken = 0; i < count; ++i) {
    if (!precedes(worst, entries[i])) entries[taken++] = entries[i];
  }
}

static void expect_missing(const dlo_scene *scene, dlo_offsets slot, const source_row *row) {
  dlo_expect(scene, INDICES, slot, -1, 0);
  if ((int)row->dtype < DLO_FLOAT_DTYPE_COUNT) {
    dlo_expect(scene, VALUES, slot, row->largest ? -INFINITY : INFINITY, 0);
    return;
  }
  const int64_t greatest = row->dtype == DLO_I32 ? INT32_MAX : INT64_MAX;
  dlo_expect_bits(scene, VALUES, slot, row->largest ? -greatest - 1 : greatest);
}

static void expect_row(const dlo_scene *scene, dlo_offsets at, int64_t index, void *out_of_memory) {
  (void)index;
  const dlo_call *call = scene->call;
  const int64_t k = dlo_size(call, 'K');
  const int64_t columns = dlo_size(call, 'N');
  const source_row row = {
      .start = scene->image + at.of[X],
      .pitch = scene->stride[dlo_label('N')][X],
      .length = dlo_has(scene, LENGTHS)
                    ? dlo_clamp(dlo_read_integer(scene, LENGTHS, at), 0, columns)
                    : columns,
      .dtype = call->operand[X].dtype,
      .largest = dlo_attr_named(scene, "largest").integer != 0,
  };
  const bool sorted = dlo_attr_named(scene, "sorted").integer != 0 || k <= DLO_TOPK_ALWAYS_SORTED;
  const int64_t bucket_count = call->problem.attr[DLO_TOPK_BUCKETS].integer;
  const int64_t room = 2 * (k + BLOCK + DLO_BUCKET_KEEPS * bucket_count);
  entry *entries =
      calloc(dlo_min(columns, room) + DLO_BUCKET_KEEPS * bucket_count, sizeof *entries);
  if (entries == NULL) {
    atomic_store((atomic_bool *)out_of_memory, true);
    return;
  }
  int64_t count = 0;
  if (bucket_count > 0) {
    const dlo_buckets buckets = dlo_buckets_of(bucket_count, row.dtype);
    entry *const kept = entries + dlo_min(columns, room);
    dlo_share_out(scene, buckets.count, row.length / buckets.count, fill_buckets,
                  &(bucketing){&row, &buckets, kept});
    for (uint32_t group = 0; group < buckets.groups; ++group) {
      const int64_t end = dlo_first_slot(&buckets, k, group + 1);
      select_in_group(kept, &buckets, group, end - count, entries + count);
      count = end;
    }
  } else {
    count = select_best(&row, k, entries);
    for (int64_t i = 0; !sorted && i < count; ++i) entries[i].rank = 0;
  }
  if (sorted || bucket_count == 0) settle(entries, count, 0, count);
  for (int64_t j = 0; j < count; ++j) {
    const dlo_offsets slot = dlo_along(scene, at, 'K', j);
    const char *element = row.start + entries[j].position * row.pitch;
    dlo_expect_bits(scene, VALUES, slot, dlo_load_bits(element, dlo_dtype_bytes(row.dtype)));
    dlo_expect_bits(scene, INDICES, slot, entries[j].position);
  }
  for (int64_t j = count; j < k; ++j) expect_missing(scene, dlo_along(scene, at, 'K', j), &row);
  free(entries);
}

// Half of the lengths are uniform over the row, and the others lie at an edge or out of range.
static void choose_length(const dlo_scene *scene, dlo_offsets at, int64_t index, void *context) {
  (void)context;
  const int64_t k = dlo_size(scene->call, 'K');
  const int64_t columns = dlo_size(scene->call, 'N');
  const uint64_t bits = dlo_mix(scene->recipe->seed, index);
  const int64_t draw = (int64_t)(bits >> 8);
  const bool wide = scene->call->operand[LENGTHS].dtype == DLO_I64;
  const int64_t far = wide ? ((int64_t)1 << 32) + 1 : INT32_MAX;
  const int64_t edges[] = {0, draw % (k + 1), k, k + 1, columns + 1, far, -1, 2 - far};
  dlo_write_integer(scene, LENGTHS, at, bits & 8 ? edges[bits & 7] : draw % (columns + 1));
}

bool dlo_topk_reference(const dlo_scene *scene) {
  if (scene->call->empty) return true;
  if (dlo_has(scene, LENGTHS)) {
    dlo_for_each(scene, dlo_stored_axes(scene, LENGTHS), 1, choose_length, NULL);
  }
  atomic_bool out_of_memory = false;
  dlo_for_each(scene, dlo_leading_axes(scene), dlo_size(scene->call, 'N'), expect_row,
               &out_of_memory);
  return !out_of_memory || dlo_fail("out of memory for the reference of a selection");
}

bool dlo_approx_topk_reference(const dlo_scene *scene) { return dlo_topk_reference(scene); }
