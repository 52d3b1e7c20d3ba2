/* What a text file has that protobuf would refuse or that is passed over, and that is read all the same. */
#ifndef CANON_TF_WARNINGS_H
#define CANON_TF_WARNINGS_H

#include "job.h"

/* Empty when zeroed. */
struct warnings {
    struct buffer items; /* of canon_error */
    size_t left_out;
};

/* Only the first few of each `cause` are kept, so that one that is on every node does not hide another. */
void warnings_add(struct job *job, struct warnings *warnings, size_t offset, size_t line, const char *cause);

/* After the last: adds one that says how many were left out, if any were. */
void warnings_finish(struct job *job, struct warnings *warnings);

struct warnings warnings_copy(struct job *job, const struct warnings *warnings);

/* NULL past the last. */
const canon_error *warnings_at(const struct warnings *warnings, size_t index);

#endif
