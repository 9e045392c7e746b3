#include "tuner/check/checker.h"

#include <stdio.h>
#include <stdlib.h>

#include "dlpack_ops/config.h"
#include "kernels/error.h"
#include "tuner/check/image.h"
#include "tuner/check/verdict.h"
#include "tuner/check/workspace.h"

static const dlo_workspace host;

// Between calls the block holds the inputs, and poison everywhere else.
struct dlo_checker {
  dlo_workspace device;
  dlo_buffer block, gpu_image, findings, copied_blocks;  // On the device.
  dlo_buffer host_findings, copied_cases;                // On the host.
  dlo_image images[2];
  dlo_image *image, *next_image;  // Of the loaded case, and of the one that was announced.
  dlo_case loaded;
  dlo_inspection inspection;
};

dlo_checker *dlo_checker_create(const dlo_gpu *gpu) {
  dlo_checker *checker = calloc(1, sizeof *checker);
  if (checker == NULL) {
    dlo_fail("out of memory for a checker");
    return NULL;
  }
  checker->image = &checker->images[0];
  checker->next_image = &checker->images[1];
  if (!dlo_workspace_open(&checker->device, gpu)) {
    dlo_checker_destroy(checker);
    return NULL;
  }
  return checker;
}

void dlo_checker_destroy(dlo_checker *checker) {
  if (checker == NULL) return;
  bool pushed = false;
  if (dlo_workspace_enter(&checker->device, &pushed)) {
    dlo_buffer_release(&checker->device, &checker->block);
    dlo_buffer_release(&checker->device, &checker->gpu_image);
    dlo_buffer_release(&checker->device, &checker->findings);
    dlo_buffer_release(&checker->device, &checker->copied_blocks);
    dlo_workspace_close(&checker->device);
  }
  dlo_cuda_leave(pushed);
  dlo_image_release(checker->image);
  dlo_image_release(checker->next_image);
  dlo_buffer_release(&host, &checker->host_findings);
  dlo_buffer_release(&host, &checker->copied_cases);
  free(checker);
}

void *dlo_checker_stream(const dlo_checker *checker) { return checker->device.stream; }

static void add_region(dlo_inspection *inspection, dlo_region_kind kind, dlo_dtype dtype,
                       size_t begin, size_t end) {
  inspection->regions[inspection->region_count++] =
      (dlo_region){kind, dtype, (int64_t)begin, (int64_t)(end - begin) / dlo_dtype_bytes(dtype)};
}

static void add_regions(dlo_inspection *inspection, const dlo_case *made) {
  const dlo_op *op = made->call.op;
  add_region(inspection, DLO_REGION_INPUTS, DLO_U64, 0, made->results_begin);
  for (int i = op->input_count; i < dlo_operand_count(op); ++i) {
    if (!(made->call.present >> i & 1)) continue;
    const dlo_dtype dtype = made->call.operand[i].dtype;
    const size_t misalignment = made->place[i].origin % dlo_dtype_bytes(dtype);
    add_region(inspection, DLO_REGION_RESULT, dtype, made->place[i].begin + misalignment,
               made->place[i].end);
  }
  const dlo_place *scratch = &made->scratch_place;
  const size_t end = scratch->origin + made->call.scratch_bytes;
  add_region(inspection, DLO_REGION_GUARD, DLO_U8, scratch->begin, scratch->origin);
  add_region(inspection, DLO_REGION_SCRATCH, DLO_U64, scratch->origin, end);
  add_region(inspection, DLO_REGION_GUARD, DLO_U8, end, scratch->end);
}

// It waits even for the image of another recipe, whose maker holds the thread pool.
static bool take_image(dlo_checker *checker, const dlo_recipe *recipe) {
  dlo_image *const last = checker->image;
  if (!dlo_image_await(checker->next_image, recipe)) {
    return dlo_image_make(last, recipe, checker->device.gpu);
  }
  checker->image = checker->next_image;
  checker->next_image = last;
  last->is_complete = false;  // Its spec may be freed now.
  return true;
}

static bool load(dlo_checker *checker, const dlo_recipe *recipe) {
  const dlo_workspace *device = &checker->device;
  if (!take_image(checker, recipe)) return false;
  const dlo_image *image = checker->image;
  dlo_case *made = &checker->loaded;
  if (!dlo_buffer_reserve(device, &checker->block, image->layout.bytes) ||
      !dlo_make_case(recipe, device->gpu, checker->block.data, made)) {
    return false;
  }
  if (device->gpu != NULL &&
      !(dlo_buffer_reserve(device, &checker->gpu_image, image->bytes) &&
        dlo_workspace_copy(device, checker->gpu_image.data, image->memory.data, image->bytes))) {
    return false;
  }
  checker->inspection = (dlo_inspection){
      .block = checker->block.data,
      .image = device->gpu != NULL ? checker->gpu_image.data : image->memory.data,
      .to_highest = (int64_t)image->scene.to_highest,
      .progress = device->progress,
  };
  add_regions(&checker->inspection, made);
  return dlo_workspace_inspect(device, &checker->inspection);
}

const dlo_case *dlo_checker_load(dlo_checker *checker, const dlo_recipe *recipe) {
  bool pushed = false;
  const bool loaded = dlo_workspace_enter(&checker->device, &pushed) && load(checker, recipe);
  dlo_cuda_leave(pushed);
  return loaded ? &checker->loaded : NULL;
}

void dlo_checker_announce(dlo_checker *checker, const dlo_recipe *recipe) {
  dlo_image_start(checker->next_image, recipe, checker->device.gpu);
}

// A config that cannot be launched gets its reason as its verdict's message.
static bool run_configs(dlo_checker *checker, const dlo_config *configs, int count,
                        dlo_verdict *verdicts) {
  const dlo_workspace *device = &checker->device;
  const dlo_case *made = &checker->loaded;
  dlo_inspection inspection = checker->inspection;
  for (int i = 0; i < count; ++i) {
    verdicts[i] = (dlo_verdict){0};
    if (dlo_run(&made->call, &configs[i], device->stream, made->scratch,
                made->call.scratch_bytes) != DLO_OK) {
      snprintf(verdicts[i].message, sizeof verdicts[i].message, "%s", dlo_failure());
    }
    inspection.findings = (dlo_findings *)checker->findings.data + i;
    inspection.step = i + 1 < count ? i + 1 : 0;
    if (!dlo_workspace_inspect(device, &inspection)) return false;
  }
  return dlo_workspace_copy(device, checker->host_findings.data, checker->findings.data,
                            count * sizeof(dlo_findings)) &&
         dlo_workspace_wait(device);
}

static bool verify(dlo_checker *checker, const dlo_config *configs, int count,
                   dlo_verdict *verdicts) {
  const dlo_workspace *device = &checker->device;
  const size_t bytes = count * sizeof(dlo_findings);
  if (!dlo_buffer_reserve(device, &checker->findings, bytes) ||
      !dlo_buffer_reserve(&host, &checker->host_findings, bytes) ||
      !dlo_workspace_clear(device, checker->findings.data, bytes)) {
    return false;
  }
  if (!run_configs(checker, configs, count, verdicts)) {
    char config[DLO_CONFIG_TEXT_BYTES];
    dlo_format_config(&configs[dlo_clamp(*device->progress, 0, count - 1)], config);
    return dlo_fail("the GPU stopped under \"%s\": %s", config, dlo_failure());
  }
  for (int i = 0; i < count; ++i) {
    if (verdicts[i].message[0] != '\0') continue;
    verdicts[i] = dlo_make_verdict(&checker->image->scene, &checker->loaded,
                                   (const dlo_findings *)checker->host_findings.data + i);
  }
  return true;
}

bool dlo_checker_verify(dlo_checker *checker, const dlo_config *configs, int count,
                        dlo_verdict *verdicts) {
  if (count == 0) return true;
  bool pushed = false;
  const bool ran =
      dlo_workspace_enter(&checker->device, &pushed) && verify(checker, configs, count, verdicts);
  dlo_cuda_leave(pushed);
  return ran;
}

static bool copy(dlo_checker *checker, int count) {
  const dlo_workspace *device = &checker->device;
  const size_t bytes = checker->loaded.bytes;
  bool copied = dlo_buffer_reserve(device, &checker->copied_blocks, count * bytes) &&
                dlo_buffer_reserve(&host, &checker->copied_cases, (count + 1) * sizeof(dlo_case));
  for (int i = 0; copied && i < count; ++i) {
    char *const block = checker->copied_blocks.data + i * bytes;
    copied = dlo_make_case(&checker->image->recipe, device->gpu, block,
                           (dlo_case *)checker->copied_cases.data + i) &&
             dlo_workspace_copy(device, block, checker->block.data, bytes);
  }
  return copied;
}

const dlo_case *dlo_checker_copy(dlo_checker *checker, int count) {
  bool pushed = false;
  const bool copied = dlo_workspace_enter(&checker->device, &pushed) && copy(checker, count);
  dlo_cuda_leave(pushed);
  return copied ? (const dlo_case *)checker->copied_cases.data : NULL;
}
