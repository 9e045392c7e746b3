// The host's picture of a case: its inputs, and the bounds of its results.
#ifndef TUNER_CHECK_IMAGE_H_
#define TUNER_CHECK_IMAGE_H_

#include <pthread.h>

#include "tuner/check/scene.h"
#include "tuner/check/workspace.h"

// Starts as all zeros. It points into itself, and keeps its memory for the next recipe.
typedef struct {
  dlo_recipe asked;   // As it was given.
  dlo_recipe recipe;  // With the kind of data that its spec names.
  dlo_case layout;    // Dry.
  dlo_scene scene;
  dlo_buffer memory;
  size_t bytes;
  bool is_complete;  // While it has a maker, only that thread may touch this and the memory.
  bool has_maker;
  pthread_t maker;
} dlo_image;

// False after dlo_fail.
bool dlo_image_make(dlo_image *image, const dlo_recipe *recipe, const dlo_gpu *gpu);

// Makes it in the background, and leaves two cores idle. A failure only leaves it incomplete.
void dlo_image_start(dlo_image *image, const dlo_recipe *recipe, const dlo_gpu *gpu);

// Waits for the background. Returns whether the image is complete, and of this recipe.
bool dlo_image_await(dlo_image *image, const dlo_recipe *recipe);

void dlo_image_release(dlo_image *image);

#endif  // TUNER_CHECK_IMAGE_H_
