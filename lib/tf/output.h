/* Writing a model, whole or not at all, and without losing anything that it replaces. */
#ifndef CANON_TF_OUTPUT_H
#define CANON_TF_OUTPUT_H

#include "draft.h"

/* Whether `content` is to be text. */
bool output_is_text(struct job *job, const struct output *output);

/* Fails as canon_tf_model_write_with(). */
void output_write(struct job *job, const struct output *output);

#endif
