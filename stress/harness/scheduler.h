/* Runs threads one at a time, and changes between them only at pause points and futex waits. It stands in for
 * the kernel's futex and clock (the program is linked with --wrap), so a lost wake-up fails at once, and a
 * timeout repeats. */
#ifndef CANON_STRESS_SCHEDULER_H
#define CANON_STRESS_SCHEDULER_H

#include <stdint.h>

/* Once in a process. Exactly `threads` threads then enter, and later leave. */
void scheduler_prepare(unsigned threads, uint64_t seed);
void scheduler_enter(unsigned index);
void scheduler_leave(void);

/* Does nothing on a thread that has not entered. */
void scheduler_pause(const char *point);

/* Before the library's first call: makes this a system that cannot fence all threads. */
void scheduler_refuse_membarrier(void);

#endif
