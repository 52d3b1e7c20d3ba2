/* From TensorFlow's ways of storing a constant to the one that a key has. */
#ifndef CANON_TF_CONSTANT_H
#define CANON_TF_CONSTANT_H

#include "wire.h"

canon_shape convert_shape(struct job *job, const Tf__Shape *shape); /* NULL is a scalar */

/* Sets `*inexact` for a tensor that is malformed, or whose elements are not numbers or strings. */
const canon_tensor *convert_tensor(struct job *job, const Tf__Tensor *stored, bool *inexact);

#endif
