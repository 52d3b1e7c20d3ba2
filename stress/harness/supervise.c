/* The watchdog. It is another process, so nothing that happens to a run can keep it from reporting. */
#include <errno.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#include "harness/engine.h"

#define HANG_SECONDS 30

struct board *board;

double seconds_now(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (double)now.tv_sec + (double)now.tv_nsec / 1e9;
}

static bool report(const char *what, const char *detail)
{
    (void)fprintf(stderr, "%s: %s%s\n", engine.program, what, detail);
    return false;
}

static void tally(struct outcome *outcome, unsigned threads)
{
    outcome->operations = outcome->checks = 0;
    for (unsigned i = 0; i <= threads; i++) {
        outcome->operations += LOAD(&board->workers[i].operations);
        outcome->checks += LOAD(&board->workers[i].checks);
    }
}

/* One stuck thread is enough: the others stop when their time is up. */
static bool watch(pid_t child, unsigned threads, const sigset_t *child_ended)
{
    struct outcome before = {0}, now = {0};
    int status = 0;
    for (unsigned idle_seconds = 0; waitpid(child, &status, WNOHANG) == 0; before = now) {
        if (idle_seconds == HANG_SECONDS) {
            kill(child, SIGKILL);
            waitpid(child, NULL, 0);
            return report("the run hangs: no call returns any more", "");
        }
        sigtimedwait(child_ended, NULL, &(struct timespec){.tv_sec = 1});
        tally(&now, threads);
        idle_seconds = now.operations == before.operations ? idle_seconds + 1 : 0;
    }
    if (WIFSIGNALED(status))
        return report("the run crashed: ", strsignal(WTERMSIG(status)));
    return WEXITSTATUS(status) == EXIT_SUCCESS;
}

static bool fork_and_watch(const struct plan *plan)
{
    sigset_t child_ended;
    sigemptyset(&child_ended);
    sigaddset(&child_ended, SIGCHLD);
    (void)signal(SIGCHLD, SIG_DFL); /* if it came ignored, the child's status would be lost */
    sigprocmask(SIG_BLOCK, &child_ended, NULL);
    (void)fflush(NULL);
    pid_t child = fork();
    if (child < 0)
        return report("cannot start a process: ", strerror(errno));
    if (child > 0)
        return watch(child, plan->threads, &child_ended);
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    run_plan(plan);
    exit(EXIT_SUCCESS); /* not _exit(): sanitizers and coverage report from exit handlers */
}

bool supervise(const struct plan *plan, struct outcome *out_outcome)
{
    board = mmap(NULL, sizeof *board, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    if (board == MAP_FAILED)
        return report("cannot map memory: ", strerror(errno));
    bool passed = fork_and_watch(plan);
    *out_outcome = board->outcome;
    tally(out_outcome, plan->threads);
    munmap(board, sizeof *board);
    return passed;
}
