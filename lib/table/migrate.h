/* Arrays, and the move from one to its successor. For table.c alone; every call is made inside a section. */
#ifndef CANON_LIB_MIGRATE_H
#define CANON_LIB_MIGRATE_H

#include "table/slots.h"

/* An array that keeps room for `reserved` copies and takes at least `inserts` more keys, or NULL. */
struct array *array_create(const struct table *table, size_t reserved, size_t inserts);
void array_free(const struct heap *heap, struct array *array);

/* A removal shrinks only an array that is far too large, so that a size which swings is not moved each time.
 * A trim shrinks any that it can. */
bool array_is_oversized(const struct array *array, size_t entries);
bool array_could_be_smaller(const struct table *table, const struct array *array, size_t entries);

/* Sees that `array`, which has been current, has a successor. Returns false if memory ran out.
 *
 * `setbacks` is how often the caller's write has run out of room before, and the successor gets that much
 * more. Otherwise, with more writers than room, they could close one array after another on each other for
 * ever. */
bool migration_start(struct table *table, struct array *array, size_t setbacks);

/* Moves one chunk of `array`. Once all are moved, it makes the successor current. */
void migration_help(struct table *table, struct array *array);
void migration_finish(struct table *table, struct array *array);

/* Closes the place of `key` in `array`, after which its word may be written in the successor. */
void migration_move_key(const struct table *table, struct array *array, uint64_t key);

#endif
