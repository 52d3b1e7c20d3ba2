#include <signal.h>
#include <sys/prctl.h>

#include "harness/system.h"

extern int mallctl(const char *name, void *old, size_t *old_size, void *next, size_t next_size)
    __attribute__((weak, visibility("default")));

int64_t system_allocated_bytes(void)
{
    uint64_t refresh = 1;
    size_t bytes = 0, size = sizeof bytes;
    if (mallctl && mallctl("epoch", NULL, NULL, &refresh, sizeof refresh) == 0)
        mallctl("stats.allocated", &bytes, &size, NULL, 0);
    return (int64_t)bytes;
}

void system_die_with_parent(void)
{
    prctl(PR_SET_PDEATHSIG, SIGKILL);
}
