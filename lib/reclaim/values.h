/* The host's values that an owner has dropped, on the way from the scan to their destructor.
 *
 * Those that nobody holds wait in a shared list, and are taken off it one at a time. So a thread that stalls
 * in a destructor delays only that one value, and the next thread destroys the rest. */
#ifndef CANON_LIB_VALUES_H
#define CANON_LIB_VALUES_H

#include "reclaim/scan.h"

struct values {
    struct inbox inbox;
    shared_list unheld;

    /* Set by the owner. The first may be NULL, and is called in the section that took the object off the
     * list. The second runs the destructor, and retires the object. */
    void (*unlink)(struct values *values, struct thread *thread, struct object *object);
    void (*destroy)(struct values *values, struct object *object);
};

/* Whether the calling thread is inside one of this owner's destructors. A fiber that leaves one takes its
 * stack along but not this mark, which stays with the thread until the destructor returns. */
bool values_are_being_destroyed_here(const struct values *values);

/* Destroys the values of `list`, which is `unheld` or another of the owner's, and returns whether there were
 * any. Inside a destructor it does nothing, and leaves them to the call that is running that one. */
bool values_destroy(struct values *values, shared_list *list);

#endif
