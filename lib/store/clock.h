/* A time that nobody can set, and that all processes of one machine share until it restarts. */
#ifndef CANON_LIB_STORE_CLOCK_H
#define CANON_LIB_STORE_CLOCK_H

#include "support.h"

/* It goes on while the machine sleeps, and is never 0. */
uint64_t store_boot_ns(void);

/* Equal in two processes only if their store_boot_ns() is one clock. The first call reads two files. */
canon_fingerprint store_boot_id(void);

#endif
