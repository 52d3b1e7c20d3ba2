/* Fingerprints for all the functions of a graph, callees before their callers. */
#ifndef CANON_TF_FINGERPRINT_H
#define CANON_TF_FINGERPRINT_H

#include "form.h"

/* A function's place in its cycle: the functions that it calls and that call it. Most are alone in theirs. */
struct membership {
    canon_bytes form;        /* the function's own */
    canon_bytes cycle;       /* the digests of the cycle's forms, and the calls among them */
    size_t cycle_number;     /* the same for the functions of one cycle */
    bool cycle_is_symmetric; /* so some of them have one fingerprint */
};

struct fingerprints {
    struct identity *identities;
    struct membership *memberships;
};

struct fingerprints fingerprint_functions(const struct graph *graph);

#endif
