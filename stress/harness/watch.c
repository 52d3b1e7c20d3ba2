/* The watchdog. It is another process, so nothing that happens to a run can keep it from reporting. */
#include <stdio.h>
#include <time.h>

#include "harness/engine.h"

enum {
    HANG_SECONDS = 30
};

struct board *board;

double seconds_now(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (double)now.tv_sec + (double)now.tv_nsec / 1e9;
}

bool report_failure(const char *what, const char *detail)
{
    (void)fprintf(stderr, "%s: %s%s\n", engine.program, what, detail);
    return false;
}

struct outcome outcome_so_far(unsigned threads)
{
    struct outcome outcome = board->outcome;
    outcome.operations = outcome.checks = 0;
    for (unsigned i = 0; i <= threads; i++) {
        outcome.operations += LOAD(&board->workers[i].operations);
        outcome.checks += LOAD(&board->workers[i].checks);
    }
    return outcome;
}

/* One stuck thread is enough: the others stop when their time is up. */
bool watch(unsigned threads, bool (*ends_within_a_second)(void))
{
    uint64_t before = 0;
    for (unsigned idle_seconds = 0; !ends_within_a_second();) {
        uint64_t now = outcome_so_far(threads).operations;
        idle_seconds = now == before ? idle_seconds + 1 : 0;
        before = now;
        if (idle_seconds == HANG_SECONDS)
            return report_failure("the run hangs: no call returns any more", "");
    }
    return true;
}
