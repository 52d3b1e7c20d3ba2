/* Telling by its content what a file is. */
#ifndef CANON_TF_RECOGNIZE_H
#define CANON_TF_RECOGNIZE_H

#include "text.h"

/* Each reads binary or text. On other bytes it fails, and says what it expected and what they seem to be. */
struct document recognize_model(struct job *job, canon_bytes bytes); /* with a root as in graph.h */
struct document recognize_op_list(struct job *job, canon_bytes bytes);

#endif
