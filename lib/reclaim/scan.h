/* Finding out who holds an object. Why a value is never destroyed under a reader:
 *
 *     reader                        owner
 *     R1  hazard = object           O1  mark the object as dropped
 *         fence                         fence
 *     R2  load the mark             O2  load every hazard, and then the count
 *
 * One of the two fences comes first. If it is the reader's, O2 sees R1 and the value is spared. If it is the
 * owner's, R2 sees O1 and the reader lets go without touching the value. After O1, a new reference can thus
 * come only from another, and is a count. The count is read last, so a hazard that turns into one meanwhile
 * may be seen twice, but is never missed. */
#ifndef CANON_LIB_SCAN_H
#define CANON_LIB_SCAN_H

#include "reclaim/ref.h"

enum {
    SCAN_BATCH = 256 /* objects for each walk over the threads */
};

/* A quick scan may find an object held that is not, while another thread moves a hazard. An exact one waits
 * for that thread: it is for an owner that is being destroyed. */
enum precision {
    SCAN_QUICK,
    SCAN_EXACT
};

struct scanned {
    struct batch unheld; /* the caller's to destroy */
    struct batch held;   /* named by a hazard, and so to be scanned again */
};

/* Sorts a list of dropped objects into `scanned`, but parks the ones that only their count holds. */
void scan_dropped(struct scanned *scanned, struct object *list, struct inbox *inbox,
                  enum precision precision);

bool object_is_held(struct object *object, enum precision precision);

/* Frees the hazards that name an object to which there is no reference, since whatever next has its address
 * would count as held. False if a quick attempt met one that was moving. */
bool hazards_erase(struct object *object, enum precision precision);

/* A reference to an object that is parked and still held, or else NULL. Its holder may then unpark it. The
 * caller keeps scans of the object from running meanwhile. */
canon_ref *ref_if_parked(struct object *object);
void object_unpark(struct object *object, struct inbox *inbox);

/* Counts the held ones among objects that have not been dropped. It starts zeroed but for `precision`. */
struct census {
    enum precision precision;
    size_t held, waiting;
    struct object *objects[SCAN_BATCH];
};

void census_add(struct census *census, struct object *object);
size_t census_finish(struct census *census);

#endif
