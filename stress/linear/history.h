/* Decides whether a history of calls on one key is linearizable: whether the calls have an order that a
 * sequential model accepts, in which no call precedes one that had returned before it began. Keys are
 * independent, so a whole history is linearizable exactly when each key's is. */
#ifndef CANON_STRESS_HISTORY_H
#define CANON_STRESS_HISTORY_H

#include <canon/base.h>

struct call {
    uint64_t began, ended; /* on a clock that never gives the same time twice */
    unsigned thread, key;
    int kind; /* the model's own */
    canon_status status;
    bool only_reads;   /* no state that could have given its results is changed by it */
    uint64_t value;    /* read or written */
    uint64_t expected; /* by a compare-and-swap */
};

/* Returns whether `call` could have had its results in `*state`, and if so applies it. */
typedef bool sequential_model(uint64_t *state, const struct call *call);

enum verdict {
    LINEARIZABLE,
    NOT_LINEARIZABLE,
    OUT_OF_MEMORY
};

/* Starts from state 0, and sorts `calls` by when they began. If they are not linearizable, `*out_stuck` is
 * the index of the call that ended the longest attempt. */
enum verdict history_check(struct call *calls, size_t count, sequential_model *model, size_t *out_stuck);

#endif
