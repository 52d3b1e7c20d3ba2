/* Writing a SavedModel's folder: the new model, with a copy of the source's other files. */
#ifndef CANON_TF_FOLDER_H
#define CANON_TF_FOLDER_H

#include "draft.h"

/* `target` is a real path, and not the source's. */
void folder_write(struct job *job, const struct output *output, const char *target);

#endif
