/* Gates, with which a test forces an interleaving. */
#ifndef CANON_TESTS_GATE_H
#define CANON_TESTS_GATE_H

#include <pthread.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdint.h>

/* Closed when zeroed. Once open, it stays open. */
struct gate {
    _Atomic uint32_t open;
};

/* What precedes gate_open() happens before what follows gate_wait(). A wait of two minutes aborts. */
void gate_open(struct gate *gate);
void gate_wait(struct gate *gate);
bool gate_is_open(const struct gate *gate);

/* Zeroed but for `threads`. Each wait returns once so many have arrived, and it can then be used again. */
struct barrier {
    uint32_t threads;
    _Atomic uint32_t arrivals;
};

void barrier_wait(struct barrier *barrier);

/* Makes the calling thread stop once, the next time it passes PAUSE(point): it opens `reached`, and then
 * waits for `resume` unless that is NULL. A thread has one hold at a time, and a NULL `point` cancels it. */
void hold_at(const char *point, struct gate *reached, struct gate *resume);

/* Counts from now on how often the calling thread passes PAUSE(point), or any point if that is NULL. */
void count_passes(const char *point);
long passes(void);

/* The caller joins the thread. Aborts if it cannot be started. */
pthread_t start_thread(void *(*run)(void *), void *argument);

/* A call on a thread of its own, stopped at a pause point. */
struct held_call {
    const char *point;
    void (*call)(void *argument);
    void *argument;
    struct gate reached, resume;
    pthread_t thread;
};

/* Returns once `call` has stopped at PAUSE(point). Aborts if it ends without passing there. */
void held_start(struct held_call *held, const char *point, void (*call)(void *), void *argument);

/* Lets the call go on, and waits for its thread to end. */
void held_finish(struct held_call *held);

#endif
