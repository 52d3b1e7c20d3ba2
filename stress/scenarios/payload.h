/* The values that scenarios store. One knows its key and who holds it, so it shows a lookup that returns
 * another key's value, and a destructor that runs early or twice. One never destroyed shows as a leak. */
#ifndef CANON_STRESS_PAYLOAD_H
#define CANON_STRESS_PAYLOAD_H

#include "harness/stress.h"

struct payload {
    uint64_t key;
    uint64_t content; /* the scenario's own */
    canon_ref *part;  /* may be NULL; held until this is destroyed */
    uint64_t seal;
    _Atomic int holders;
};

struct payload *payload_make(uint64_t key, uint64_t content);
void payload_destroy(void *user, void *value);

/* Fails the run unless `value` is a live payload. */
struct payload *payload_check(void *value);

/* Checks a new reference. The caller ends it with one of the two calls after this. */
const struct payload *payload_hold(canon_ref *ref, uint64_t key);
void payload_release(canon_ref *ref); /* ignores NULL */

uint64_t payload_content(const canon_ref *ref);

/* Leaves the reference, or a duplicate, for any thread to release later. */
void payload_pass_on(canon_ref *ref);
void payload_release_passed(void);

#endif
