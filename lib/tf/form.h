/* A function's form: bytes that hold all that affects its results and placement, and no names. Two functions
 * with one form, and equal functions in the same places of `recursive_calls`, are one computation. */
#ifndef CANON_TF_FORM_H
#define CANON_TF_FORM_H

#include "graph.h"

/* What is known of each function of a graph. */
struct identity {
    bool known;
    canon_fingerprint fingerprint;
    size_t gradient; /* the entry of the library's gradient table that is for this function, or NONE */
};

struct form {
    canon_bytes bytes; /* with the fingerprint of each callee that has one */
    canon_fingerprint digest;
    const size_t *recursive_calls; /* the other callees, in the order of the bytes */
    size_t recursive_call_count;
};

/* `holders` is from resources_find_holders(). */
struct form form_of(const struct graph *graph, const struct identity *identities, const bool *holders,
                    size_t function);

canon_fingerprint digest_of(struct job *job, canon_bytes bytes);

#endif
