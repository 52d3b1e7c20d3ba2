#include "process.h"

#include <fcntl.h>
#include <pthread.h>
#include <unistd.h>

static pthread_mutex_t process_mutex = PTHREAD_MUTEX_INITIALIZER;
static bool has_handlers;

/* Guarded by `process_mutex`. */
static struct descriptor descriptors = {.previous = &descriptors, .next = &descriptors};
static unsigned long fork_count;

void store_process_lock(void)
{
    pthread_mutex_lock(&process_mutex);
}

void store_process_unlock(void)
{
    pthread_mutex_unlock(&process_mutex);
}

int store_defer_cancellation(void)
{
    int before = PTHREAD_CANCEL_ENABLE;
    pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &before);
    return before;
}

void store_restore_cancellation(int before)
{
    pthread_setcancelstate(before, &(int){0});
}

static void before_fork(void)
{
    store_process_lock();
    fork_count++;
}

static void in_child(void)
{
    for (struct descriptor *each = descriptors.next; each != &descriptors; each = each->next)
        close(atomic_exchange(&each->fd, -1));
    descriptors.previous = descriptors.next = &descriptors;
    store_process_unlock();
}

static void add_handlers(void)
{
    has_handlers = pthread_atfork(before_fork, store_process_unlock, in_child) == 0;
}

bool store_process_init(void)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, add_handlers);
    return has_handlers;
}

bool descriptor_open(struct descriptor *descriptor, int (*make)(const void *how), const void *how)
{
    int fd;
    store_process_lock();
    /* Opening can be slow, so it runs unlocked. A child that was forked meanwhile has a copy that is on no
     * list, and that descriptor must never carry a lease. */
    for (;;) {
        unsigned long forks = fork_count;
        store_process_unlock();
        fd = make(how);
        if (fd < 0)
            return false;
        store_process_lock();
        if (forks == fork_count)
            break;
        close(fd);
    }
    bool kept = true;
    if (descriptor->fd >= 0) {
        kept = dup3(fd, descriptor->fd, O_CLOEXEC) >= 0;
        close(fd);
    } else {
        descriptor->fd = fd;
        descriptor->previous = &descriptors;
        descriptor->next = descriptors.next;
        descriptors.next = descriptors.next->previous = descriptor;
    }
    store_process_unlock();
    return kept;
}

void descriptor_close(struct descriptor *descriptor)
{
    store_process_lock();
    int fd = atomic_exchange(&descriptor->fd, -1);
    if (fd >= 0) {
        descriptor->previous->next = descriptor->next;
        descriptor->next->previous = descriptor->previous;
    }
    store_process_unlock();
    if (fd >= 0)
        close(fd);
}
