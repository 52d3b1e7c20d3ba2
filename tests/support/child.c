#include "support/child.h"

#include <signal.h>
#include <stdio.h>
#include <sys/wait.h>
#include <unistd.h>

#include "support/data.h"

pid_t fork_child(void)
{
    static const int caught_by_cmocka[] = {SIGSEGV, SIGBUS, SIGILL, SIGFPE, SIGSYS};
    pid_t child = fork();
    if (child == 0) {
        for (size_t i = 0; i < COUNT(caught_by_cmocka); i++)
            (void)signal(caught_by_cmocka[i], SIG_DFL);
        alarm(120);
    }
    return child;
}

void require(bool holds, const char *condition, const char *file, int line)
{
    if (holds)
        return;
    (void)fprintf(stderr, "%s:%d: in the child: %s\n", file, line, condition);
    _exit(1);
}

void assert_exits_cleanly(pid_t child)
{
    int status = -1;
    assert_true(child > 0);
    assert_int_equal(waitpid(child, &status, 0), child);
    assert_int_equal(status, 0);
}
