/* What only Linux can tell or do, for the other POSIX systems. */
#include "harness/system.h"

int64_t system_allocated_bytes(void)
{
    return 0;
}

void system_die_with_parent(void)
{
}
