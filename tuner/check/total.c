#include "tuner/check/total.h"

// Values that repeat or vanish beside the sum round the same way time after time.
static bool roundings_are_independent(const dlo_scene *scene) {
  const dlo_recipe *recipe = scene->recipe;
  return !scene->repeats_inputs &&
         (recipe->data == DLO_DATA_NORMAL || recipe->data == DLO_DATA_HUNDRED ||
          (recipe->data == DLO_DATA_FAR && dlo_dtype_bytes(recipe->dtype) >= 4));
}

// Independent errors add like a random walk, and 2 sqrt(count) is over 4 of its deviations even if
// every partial result is as large as the bound on them.
double dlo_chain_error(const dlo_scene *scene, int64_t count) {
  const double steps = (double)count;
  return scene->unit * (roundings_are_independent(scene) ? fmin(steps, 2 * sqrt(steps)) : steps);
}

double dlo_total_tolerance(const dlo_scene *scene, const dlo_total *total) {
  const bool exact = !total->fractional && total->term_errors == 0;
  if (total->count <= 1 || (exact && total->magnitude * scene->unit <= 1))
    return total->term_errors;
  double largest_partial = total->magnitude;
  if (roundings_are_independent(scene)) {
    largest_partial = fmin(largest_partial, fabs(total->sum) + 4 * sqrt(total->squares));
  }
  return total->term_errors + dlo_chain_error(scene, total->count) * largest_partial;
}
