/* The two ways in which a call of the cache sleeps. Both are outside any lock. */
#ifndef CANON_LIB_SLEEP_H
#define CANON_LIB_SLEEP_H

#include <canon/base.h>

struct waiter;

void sleeps_init(void); /* once for the process */

/* For a waiter that has joined a claim: sleeps until its verdict. It follows the process-wide graph of who
 * waits for whom first, and returns CANON_CYCLE if the build is waiting for this thread. Otherwise it may
 * return CANON_TIMED_OUT. After either, the verdict may still come. */
canon_status sleep_for_verdict(struct waiter *waiter, uint64_t deadline_ns);

/* For what wakes nobody: a release, or the return of a callback. It starts with a deadline, and the rest
 * zero. */
struct poller {
    uint64_t deadline_ns, interval_ns;
};

/* Sleeps ever longer, up to a millisecond. False if the deadline has passed. */
bool sleep_and_poll(struct poller *poller);

#endif
