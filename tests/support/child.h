/* Checks in the child of a fork(), where a failure cannot be cmocka's. */
#ifndef CANON_TESTS_CHILD_H
#define CANON_TESTS_CHILD_H

#include <stdbool.h>
#include <sys/types.h>

/* As fork(). The child dies of a crash, rather than going on to the next test, and of a hang. */
pid_t fork_child(void);

/* In a child: ends it with a message unless `condition` holds. */
#define REQUIRE(condition) require(condition, #condition, __FILE__, __LINE__)
void require(bool holds, const char *condition, const char *file, int line);

void assert_exits_cleanly(pid_t child);

#endif
