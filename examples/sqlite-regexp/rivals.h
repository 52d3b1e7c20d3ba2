/* The other ways to keep compiled patterns, as SQL functions like regexp(). What they allocate lasts as long
 * as the process, and any failure ends it. */
#ifndef REGEXP_RIVALS_H
#define REGEXP_RIVALS_H

#include <stdint.h>

#include <sqlite3.h>

/* Gives a connection, one of `threads`, these functions:
 *
 *     in_statement   SQLite's own way, sqlite3_set_auxdata(), which keeps only a constant pattern
 *     shared_lru     one LRU cache behind a mutex, which compiles outside it
 *     locking_lru    the same, but it compiles under the mutex, and so only once
 *     divided_lru    an LRU cache for each connection, with its share of the room
 *     private_lru    the same, with all the room for each */
void rivals_add(sqlite3 *database, unsigned threads);

/* By all of them so far. */
uint64_t rivals_compilations(void);

#endif
