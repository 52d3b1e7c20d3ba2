/* A distinct string for each number, from which the number can be read back. */
#ifndef CANON_STRESS_NAMES_H
#define CANON_STRESS_NAMES_H

#include "harness/stress.h"

enum {
    NAME_SIZES = 56 /* numbers that differ by this have names of one size */
};

struct name {
    char text[sizeof(uint64_t) + NAME_SIZES];
};

/* Points into `name`. */
canon_bytes name_write(struct name *name, uint64_t number);

/* Fails the run unless name_write() could have made `bytes`. */
uint64_t name_read(canon_bytes bytes);

/* The caller releases it. */
canon_string *name_intern(uint64_t number);

#endif
