// Each op's formula in float64, with the error that a right kernel can have.
#ifndef TUNER_CHECK_REFERENCE_H_
#define TUNER_CHECK_REFERENCE_H_

#include "dlpack_ops/ops/ops.h"
#include "tuner/check/scene.h"

// Every op has a dlo_<op>_reference in references/. It finds the inputs filled, may refill those
// that need values of their own kind, and calls dlo_expect on every element of the results. False
// after dlo_fail.
typedef bool dlo_reference(const dlo_scene *scene);

#define DLO_DECLARE_REFERENCE(name) dlo_reference dlo_##name##_reference;
DLO_OPS(DLO_DECLARE_REFERENCE)
#undef DLO_DECLARE_REFERENCE

// Fills a scene's image: the inputs, the bounds of the results, and the guards and gaps between.
bool dlo_fill_image(const dlo_scene *scene, const dlo_case *made);

#endif  // TUNER_CHECK_REFERENCE_H_
