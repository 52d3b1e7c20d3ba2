/* Linux and macOS: a run is the child of a fork(). */
#include <errno.h>
#include <poll.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#include "harness/run.h"
#include "harness/system.h"

static pid_t child;
static int lifeline[2]; /* a pipe that closes with the child and its own children */

void *system_allocate(size_t size, size_t alignment)
{
    void *memory = NULL;
    return posix_memalign(&memory, alignment, size) == 0 ? memory : NULL;
}

void system_free(void *memory)
{
    free(memory);
}

void system_run_if_child(void)
{
}

static bool child_ends_within_a_second(void)
{
    siginfo_t ended = {0};
    return poll(&(struct pollfd){lifeline[0], POLLIN, 0}, 1, 1000) > 0 ||
           (waitid(P_PID, (id_t)child, &ended, WEXITED | WNOHANG | WNOWAIT) == 0 && ended.si_pid == child);
}

static bool fork_and_watch(const struct plan *plan)
{
    (void)signal(SIGCHLD, SIG_DFL); /* if it came ignored, the child's status would be lost */
    (void)fflush(NULL);
    if (pipe(lifeline) != 0 || (child = fork()) < 0)
        return report_failure("cannot start a process: ", strerror(errno));
    if (child == 0) {
        system_die_with_parent();
        run_plan(plan);
        exit(EXIT_SUCCESS); /* not _exit(): sanitizers and coverage report from exit handlers */
    }
    close(lifeline[1]);
    bool ended = watch(plan->threads, child_ends_within_a_second);
    close(lifeline[0]);
    if (!ended)
        kill(child, SIGKILL);
    int status = -1;
    waitpid(child, &status, 0);
    if (ended && WIFSIGNALED(status))
        return report_failure("the run crashed: ", strsignal(WTERMSIG(status)));
    return status == 0;
}

bool supervise(const struct plan *plan, struct outcome *out_outcome)
{
    board = mmap(NULL, sizeof *board, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANON, -1, 0);
    if (board == MAP_FAILED)
        return report_failure("cannot map memory: ", strerror(errno));
    bool passed = fork_and_watch(plan);
    *out_outcome = outcome_so_far(plan->threads);
    munmap(board, sizeof *board);
    return passed;
}
