/* Reading and writing files and folders. Each call fails with CANON_IO_ERROR. */
#ifndef CANON_TF_FILES_H
#define CANON_TF_FILES_H

#include "job.h"

/* Reads a file, or the model file of a SavedModel's folder. For a folder, `*out_folder` gets its real path.
 */
canon_bytes read_model_file(struct job *job, const char *path, const char **out_folder);

/* Gives all of its output or none, by building it beside `path` and then renaming it. `source_folder` may be
 * NULL. */
void write_model_file(struct job *job, const char *path, const char *source_folder, canon_bytes model);

#endif
