// A lane is a CUDA graph of many calls between two events, so the host's cost of launching stays
// out of its time. The GPU is given other work first, so that it never waits for the host either.
#include <math.h>
#include <stdlib.h>

#include "kernels/error.h"
#include "tuner/stopwatch.h"

// Building a graph costs more than running it, so a lane may go round only part of a long ring.
enum { LONG_RING = 32, LEAST_CALLS = 12 };
enum { COPY_BYTES = 1 << 30, COPY_REPEATS = 8 };

typedef struct {
  CUgraphExec graph;
  CUevent start, stop;
} track;

typedef struct {
  dlo_stopwatch base;
  const dlo_driver *driver;
  CUstream stream;
  CUdeviceptr sweeper;  // Writing it pushes all else out of the L2.
  size_t sweeper_bytes;
  track *tracks;  // One for each lane. Their events are kept for later lanes.
  int track_count;
} gpu_stopwatch;

#define CUDA(function, ...) dlo_cuda_check(watch->driver->function(__VA_ARGS__), #function)

static bool reserve_tracks(gpu_stopwatch *watch, int count) {
  if (count <= watch->track_count) return true;
  track *tracks = reallocarray(watch->tracks, (size_t)count, sizeof *tracks);
  if (tracks == NULL) {
    dlo_fail("out of memory");
    return false;
  }
  watch->tracks = tracks;
  while (watch->track_count < count) {
    track *added = &tracks[watch->track_count++];
    *added = (track){0};
    if (!CUDA(cuEventCreate, &added->start, CU_EVENT_DEFAULT) ||
        !CUDA(cuEventCreate, &added->stop, CU_EVENT_DEFAULT)) {
      return false;
    }
  }
  return true;
}

static void release_graphs(gpu_stopwatch *watch) {
  for (int i = 0; i < watch->track_count; ++i) {
    if (watch->tracks[i].graph != NULL) watch->driver->cuGraphExecDestroy(watch->tracks[i].graph);
    watch->tracks[i].graph = NULL;
  }
}

static bool read_track(const gpu_stopwatch *watch, const track *timed, double *us) {
  float milliseconds = 0;
  if (!CUDA(cuEventElapsedTime, &milliseconds, timed->start, timed->stop)) return false;
  *us = 1e3 * milliseconds;
  return true;
}

// Whether whole turns of the ring keep the lane's inputs out of the L2. If not, the lane takes
// each case at most once, and the L2 is swept before it.
static bool turns_suffice(const dlo_ring *ring, int calls) {
  return ring->outgrows_cache && (ring->count <= LONG_RING || calls >= ring->count);
}

static bool capture(gpu_stopwatch *watch, const dlo_ring *ring, const dlo_lane *lane,
                    CUgraphExec *executable) {
  if (!CUDA(cuStreamBeginCapture, watch->stream, CU_STREAM_CAPTURE_MODE_THREAD_LOCAL)) return false;
  bool ok = true;
  for (int i = 0; ok && i < lane->calls; ++i) {
    const dlo_case *copy = &ring->cases[i % ring->count];
    ok = dlo_run(&copy->call, &lane->config, watch->stream, copy->scratch,
                 copy->call.scratch_bytes) == DLO_OK;
  }
  CUgraph graph = NULL;
  const CUresult ended = watch->driver->cuStreamEndCapture(watch->stream, &graph);
  ok = ok && dlo_cuda_check(ended, "cuStreamEndCapture") &&
       CUDA(cuGraphInstantiate, executable, graph, 0);
  if (graph != NULL) watch->driver->cuGraphDestroy(graph);
  return ok && CUDA(cuGraphUpload, *executable, watch->stream);
}

static bool prepare(dlo_stopwatch *self, const dlo_ring *ring, dlo_lane *lanes, int count) {
  gpu_stopwatch *watch = (gpu_stopwatch *)self;
  release_graphs(watch);
  bool ok = reserve_tracks(watch, count);
  for (int i = 0; ok && i < count; ++i) {
    const int calls = lanes[i].calls;
    lanes[i].calls =
        (int)(turns_suffice(ring, calls) ? dlo_round_up(calls, ring->count)
                                         : dlo_min(dlo_max(calls, LEAST_CALLS), ring->count));
    ok = capture(watch, ring, &lanes[i], &watch->tracks[i].graph);
  }
  return ok;
}

static bool enqueue_lane(gpu_stopwatch *watch, const track *timed, bool sweep, bool idle) {
  CUstream stream = watch->stream;
  if (sweep && !CUDA(cuMemsetD8Async, watch->sweeper, 0, watch->sweeper_bytes, stream))
    return false;
  if (!sweep && idle && !CUDA(cuGraphLaunch, timed->graph, stream)) return false;
  return CUDA(cuEventRecord, timed->start, stream) && CUDA(cuGraphLaunch, timed->graph, stream) &&
         CUDA(cuEventRecord, timed->stop, stream);
}

static bool run_round(dlo_stopwatch *self, const dlo_ring *ring, dlo_lane *lanes, int count) {
  gpu_stopwatch *watch = (gpu_stopwatch *)self;
  bool idle = true;
  for (int i = 0; i < count; ++i) {
    if (lanes[i].dropped) continue;
    const bool sweep = !turns_suffice(ring, lanes[i].calls);
    if (!enqueue_lane(watch, &watch->tracks[i], sweep, idle)) return false;
    idle = false;
  }
  if (!CUDA(cuStreamSynchronize, watch->stream)) return false;
  for (int i = 0; i < count; ++i) {
    if (lanes[i].dropped) continue;
    if (!read_track(watch, &watch->tracks[i], &lanes[i].us)) return false;
    lanes[i].us /= lanes[i].calls;
  }
  return true;
}

static bool measure_copy(gpu_stopwatch *watch) {
  size_t free_bytes = 0;
  size_t total_bytes = 0;
  if (!reserve_tracks(watch, 1) || !CUDA(cuMemGetInfo, &free_bytes, &total_bytes)) return false;
  const size_t bytes = (size_t)dlo_min(COPY_BYTES, dlo_ceil_pow2((int64_t)free_bytes / 8));
  CUdeviceptr source = 0;
  if (!CUDA(cuMemAlloc, &source, 2 * bytes)) return false;
  const track *timed = &watch->tracks[0];
  CUstream stream = watch->stream;
  double least_us = INFINITY;
  bool ok = true;
  for (int i = 0; ok && i < COPY_REPEATS; ++i) {
    double us = INFINITY;
    ok = CUDA(cuMemsetD8Async, source, 1, bytes, stream) &&
         CUDA(cuEventRecord, timed->start, stream) &&
         CUDA(cuMemcpyAsync, source + bytes, source, bytes, stream) &&
         CUDA(cuEventRecord, timed->stop, stream) && CUDA(cuStreamSynchronize, stream) &&
         read_track(watch, timed, &us);
    least_us = fmin(least_us, us);
  }
  watch->driver->cuMemFree(source);
  watch->base.copy_bytes_per_us = 2.0 * (double)bytes / least_us;
  return ok;
}

static bool time_sweeps(gpu_stopwatch *watch, int count, double *us) {
  const track *timed = &watch->tracks[0];
  CUstream stream = watch->stream;
  // The first keeps the GPU from waiting for the host.
  bool ok = CUDA(cuMemsetD8Async, watch->sweeper, 0, watch->sweeper_bytes, stream) &&
            CUDA(cuEventRecord, timed->start, stream);
  for (int i = 0; ok && i < count; ++i)
    ok = CUDA(cuMemsetD8Async, watch->sweeper, 0, watch->sweeper_bytes, stream);
  return ok && CUDA(cuEventRecord, timed->stop, stream) && CUDA(cuStreamSynchronize, stream) &&
         read_track(watch, timed, us);
}

// Programs share a GPU in turns of a few milliseconds. Short work fits in one, and long work waits.
static bool is_alone(dlo_stopwatch *self) {
  enum { SHORT_SWEEPS = 4, SHORT_TRIES = 8, LONG_US = 20000, LONG_TRIES = 3 };
  static const double least_share = 0.8;
  gpu_stopwatch *watch = (gpu_stopwatch *)self;
  double sweep_us = INFINITY;
  double us = 0;
  for (int i = 0; i < SHORT_TRIES; ++i) {
    if (!time_sweeps(watch, SHORT_SWEEPS, &us)) return false;
    sweep_us = fmin(sweep_us, us / SHORT_SWEEPS);
  }
  const int sweeps = (int)ceil(LONG_US / sweep_us);
  for (int i = 0; i < LONG_TRIES; ++i) {
    if (!time_sweeps(watch, sweeps, &us)) return false;
    if (sweeps * sweep_us >= least_share * us) return true;
  }
  return dlo_fail(
      "the GPU is busy: other work takes about %.0f%% of its time, so timings would be noise",
      100 * (1 - sweeps * sweep_us / us));
}

static void destroy(dlo_stopwatch *self) {
  gpu_stopwatch *watch = (gpu_stopwatch *)self;
  release_graphs(watch);
  for (int i = 0; i < watch->track_count; ++i) {
    if (watch->tracks[i].start != NULL) watch->driver->cuEventDestroy(watch->tracks[i].start);
    if (watch->tracks[i].stop != NULL) watch->driver->cuEventDestroy(watch->tracks[i].stop);
  }
  if (watch->sweeper != 0) watch->driver->cuMemFree(watch->sweeper);
  free(watch->tracks);
  free(watch);
}

dlo_stopwatch *dlo_gpu_stopwatch(const dlo_gpu *gpu, void *stream) {
  gpu_stopwatch *watch = malloc(sizeof *watch);
  if (watch == NULL) {
    dlo_fail("out of memory");
    return NULL;
  }
  *watch = (gpu_stopwatch){
      .base = {.cache_bytes = gpu->l2_bytes,
               .precise_span_us = 600,
               .resolution = 0.01,
               .prepare = prepare,
               .round = run_round,
               .is_alone = is_alone,
               .destroy = destroy},
      .driver = dlo_cuda_driver(),
      .stream = stream,
      .sweeper_bytes = 2 * (size_t)gpu->l2_bytes,
  };
  if (measure_copy(watch) && CUDA(cuMemAlloc, &watch->sweeper, watch->sweeper_bytes)) {
    return &watch->base;
  }
  destroy(&watch->base);
  return NULL;
}
