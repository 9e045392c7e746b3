#include "tuner/check/image.h"

#include "tuner/check/reference.h"

// For the thread that launches kernels, and for the driver's own.
enum { IDLE_CORES = 2 };

static const dlo_workspace host;

static void join_maker(dlo_image *image) {
  if (image->has_maker) pthread_join(image->maker, NULL);
  image->has_maker = false;
}

static bool lay_out(dlo_image *image, const dlo_recipe *recipe, const dlo_gpu *gpu) {
  join_maker(image);
  image->is_complete = false;
  image->asked = image->recipe = *recipe;
  dlo_case *layout = &image->layout;
  if (!dlo_make_case(recipe, gpu, NULL, layout)) return false;
  image->recipe.data = layout->data;
  const size_t result_bytes = layout->scratch_place.begin - layout->results_begin;
  image->bytes = layout->scratch_place.begin + result_bytes;
  if (!dlo_buffer_reserve(&host, &image->memory, image->bytes)) return false;
  dlo_scene_init(&image->scene, &image->recipe, layout, image->memory.data, result_bytes);
  return true;
}

static void *complete(void *argument) {
  dlo_image *image = argument;
  image->is_complete = dlo_fill_image(&image->scene, &image->layout);
  return NULL;
}

bool dlo_image_make(dlo_image *image, const dlo_recipe *recipe, const dlo_gpu *gpu) {
  if (lay_out(image, recipe, gpu)) complete(image);
  return image->is_complete;
}

void dlo_image_start(dlo_image *image, const dlo_recipe *recipe, const dlo_gpu *gpu) {
  if (!lay_out(image, recipe, gpu)) return;
  image->scene.threads = (int)dlo_max(dlo_cpu_count() - IDLE_CORES, 1);
  image->has_maker = pthread_create(&image->maker, NULL, complete, image) == 0;
}

static bool same_recipe(const dlo_recipe *a, const dlo_recipe *b) {
  return a->op == b->op && strcmp(a->spec, b->spec) == 0 && a->dtype == b->dtype &&
         a->inputs == b->inputs && a->results == b->results && a->data == b->data &&
         a->seed == b->seed;
}

bool dlo_image_await(dlo_image *image, const dlo_recipe *recipe) {
  join_maker(image);
  return image->is_complete && same_recipe(&image->asked, recipe);
}

void dlo_image_release(dlo_image *image) {
  join_maker(image);
  image->is_complete = false;
  dlo_buffer_release(&host, &image->memory);
}
