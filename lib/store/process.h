/* What the stores of one process share so as to survive fork(): one lock, and a list of descriptors.
 *
 * A lease lasts as long as any copy of its descriptor is open. If a child kept its copies, the lease of a
 * parent that died would never lapse, and both would read one socket. So the child closes them all. */
#ifndef CANON_LIB_STORE_PROCESS_H
#define CANON_LIB_STORE_PROCESS_H

#include <stdatomic.h>
#include <stdbool.h>

/* Call it before the rest. False if there is no memory for the fork handlers. */
bool store_process_init(void);

/* Guards a few words at a time. It is never held around a callback, an allocation or a wait. */
void store_process_lock(void);
void store_process_unlock(void);

/* Most system calls are points of cancellation, at which a thread would keep its locks and leases for good.
 * So each way into the store puts cancellation off. The second takes what the first returned. */
int store_defer_cancellation(void);
void store_restore_cancellation(int before);

/* It starts with an `fd` of -1, and must not move while it is open. */
struct descriptor {
    _Atomic int fd; /* -1 if closed, as it is in a child */
    struct descriptor *previous, *next;
};

/* Keeps what `make` returns, which must be close-on-exec. If `descriptor` is open, it keeps its number, so
 * other threads may be using it. Returns false with errno set. */
bool descriptor_open(struct descriptor *descriptor, int (*make)(const void *how), const void *how);

void descriptor_close(struct descriptor *descriptor);

#endif
