/* Where a folder is. The default one is the program's and the salt's own:
 *
 *     $XDG_CACHE_HOME/canon/PROGRAM/ID
 *
 * PROGRAM is the executable's file name, and that of the library which made the store if there is one. ID is
 * a hash of the executable's whole path and of the salt. So a program that has moved or has a new salt starts
 * afresh, next to its earlier folders, which siblings.h then keeps from piling up. */
#ifndef CANON_LIB_STORE_PLACE_H
#define CANON_LIB_STORE_PLACE_H

#include "support.h"

#define PLACE_VARIABLE "CANON_STORE"
#define PLACE_OFF "off"

enum {
    PLACE_ID_DIGITS = 16
};

/* The value of PLACE_VARIABLE, or NULL if it is unset or empty. */
const char *place_from_environment(void);

/* Each writes an absolute path to PATH_MAX bytes at `out`, which is empty after a failure. Only the caller's
 * own mistake is CANON_INVALID_ARGUMENT. A NULL `location` is the folder that holds all the default ones. */
canon_status place_of_location(const char *location, char *out, canon_error *error);
canon_status place_of_program(const canon_store_options *options, char *out, canon_error *error);

/* Whether an absolute path lies in $HOME or $XDG_CACHE_HOME. */
bool place_is_in_home(const char *path);

#endif
