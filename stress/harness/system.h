/* What the harness asks of the system, beyond POSIX threads. Each system has a file in systems/, and
 * supervise() is there too. */
#ifndef CANON_STRESS_SYSTEM_H
#define CANON_STRESS_SYSTEM_H

#include <stddef.h>
#include <stdint.h>

void *system_allocate(size_t size, size_t alignment); /* NULL when out of memory */
void system_free(void *memory);

/* How much the process has allocated, or 0 if its allocator does not say. */
int64_t system_allocated_bytes(void);

/* For the child of a fork(), where the system can. */
void system_die_with_parent(void);

/* The first call of main(). Where there is no fork(), a run's process starts afresh, and never returns from
 * this. */
void system_run_if_child(void);

#endif
