#include "contest.h"

#include <dlfcn.h>
#include <inttypes.h>
#include <limits.h>
#include <poll.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include "common.h"
#include "report.h"

#define ROUND_SECONDS 0.025
#define MEMORY_LIMIT (UINT64_C(8) << 30)
#define TABLE_OPERATIONS (MAP_OPERATIONS | 1U << OP_INTERN)

enum {
    PATIENCE_MS = 30000, /* for one round of a peer */
    FEWEST_ROUNDS = 3,
    MOST_ROUNDS = 1 << 16
};

/* A peer is a module beside the libraries, which only its own process loads. The kernel workloads have
 * subjects of their own. */
static const struct implementation {
    const char *name;
    const struct subject *built_in, *built_in_kernels;
    unsigned peer_operations;
} implementations[] = {
    {"canon", &canon_subject, &canon_bytes_kernels, 0},
    {"canon-key", NULL, &canon_key_kernels, 0},
    {"canon-named", NULL, &canon_named_kernels, 0},
    {"canon-attrs", NULL, &canon_attrs_kernels, 0},
    {"canon-interned", NULL, &canon_interned_kernels, 0},
    {"canon-extended", NULL, &canon_extended_kernels, 0},
    {"canon-args", NULL, &canon_args_kernels, 0},
    {"canon-reserve", NULL, &canon_reserving_kernels, 0},
    {"canon-cpp", NULL, &canon_cpp_kernels, 0},
    {"canon-fields", NULL, &canon_fields_kernels, 0},
    {"canon-text", &canon_text_subject, NULL, 0},
    {"mutex", &mutex_subject, &mutex_kernels, 0},
    {"sharded", NULL, &sharded_kernels, 0},
    {"text-mutex", &text_mutex_subject, NULL, 0},
    {"uncached", &uncached_subject, NULL, 0},
    {"limit", NULL, NULL, 1U << OP_GET | 1U << OP_INTERN | 1U << OP_KERNEL},
    {"thread-local", NULL, NULL, 1U << OP_KERNEL},
    {"boost", NULL, NULL, TABLE_OPERATIONS | 1U << OP_KERNEL},
    {"boost-fields", NULL, NULL, 1U << OP_KERNEL},
    {"hyperclock", NULL, NULL, UNHELD_KERNEL_OPERATIONS},
    {"libxsmm", NULL, NULL, 1U << OP_KERNEL},
    {"folly", NULL, NULL, TABLE_OPERATIONS},
    {"tbb", NULL, NULL, TABLE_OPERATIONS},
    {"libcuckoo", NULL, NULL, TABLE_OPERATIONS},
    {"urcu", NULL, NULL, TABLE_OPERATIONS},
    {"ck", NULL, NULL, TABLE_OPERATIONS},
    {"tensorflow", NULL, NULL, 1U << OP_INSTANTIATE},
};

static bool is_peer(const struct implementation *implementation)
{
    return implementation->peer_operations != 0;
}

/* NULL if it has none for the operation. */
static const struct subject *built_in_subject(const struct implementation *implementation,
                                              enum operation operation)
{
    const struct subject *subject =
        1U << operation & KERNEL_OPERATIONS ? implementation->built_in_kernels : implementation->built_in;
    return subject && subject->operations >> operation & 1 ? subject : NULL;
}

const char *implementation_name(size_t number)
{
    return number < COUNT_OF(implementations) ? implementations[number].name : NULL;
}

struct runner {
    const struct implementation *implementation;
    unsigned threads;
    pid_t process;
    int socket;
    const char *failure;
    struct figures *rounds;
    size_t round_count;
    double seconds;
    struct audit audit;
};

struct path {
    char text[PATH_MAX + 64];
};

static struct path module_of(const struct implementation *peer)
{
    struct path path = {""};
    char program[PATH_MAX] = "";
    if (readlink("/proc/self/exe", program, sizeof program - 1) > 0)
        snprintf(path.text, sizeof path.text, "%.*s/../lib/peers/%s.so",
                 (int)(strrchr(program, '/') - program), program, peer->name);
    return path;
}

static const struct subject *subject_of(const struct implementation *implementation, enum operation operation)
{
    if (!is_peer(implementation))
        return built_in_subject(implementation, operation);
    setenv("NO_GCE_CHECK", "true", 1); /* keeps TensorFlow off the network */
    setenv("TF_CPP_MIN_LOG_LEVEL", "3", 0);
    struct path path = module_of(implementation);
    void *module = dlopen(path.text, RTLD_NOW);
    const char *symbol = 1U << operation & KERNEL_OPERATIONS ? "peer_kernels" : "peer_subject";
    const struct subject *subject = module ? dlsym(module, symbol) : NULL;
    if (!subject)
        die("%s", dlerror());
    return subject;
}

static _Noreturn void serve(const struct contest *contest, const struct runner *runner,
                            const struct task *task)
{
    prctl(PR_SET_PDEATHSIG, SIGKILL);
#ifndef CANON_SANITIZED /* their shadow memory counts */
    setrlimit(RLIMIT_DATA, &(struct rlimit){MEMORY_LIMIT, MEMORY_LIMIT});
#endif
    rounds_begin(subject_of(runner->implementation, task->operation), task, runner->threads,
                 contest->measure);
    struct figures figures = {{0}};
    double seconds = 0;
    while (send(runner->socket, &figures, sizeof figures, 0) > 0 &&
           recv(runner->socket, &seconds, sizeof seconds, 0) > 0 && seconds > 0)
        figures = rounds_next(contest->measure, seconds);
    struct audit audit = rounds_end();
    send(runner->socket, &audit, sizeof audit, 0);
    _exit(EXIT_SUCCESS);
}

static void await(struct runner *runner, void *reply, size_t size)
{
    int patience = is_peer(runner->implementation) ? PATIENCE_MS : 20 * PATIENCE_MS;
    if (poll(&(struct pollfd){runner->socket, POLLIN, 0}, 1, patience) == 0)
        runner->failure = "stalled";
    else if (recv(runner->socket, reply, size, 0) != (ssize_t)size)
        runner->failure = "crashed, or ran out of memory";
    if (runner->failure)
        kill(runner->process, SIGKILL);
}

static void start(const struct contest *contest, struct runner *runner, const struct task *task)
{
    int sockets[2];
    fflush(stdout);
    if (socketpair(AF_UNIX, SOCK_SEQPACKET, 0, sockets) != 0 || (runner->process = fork()) < 0)
        die("cannot start a process");
    runner->socket = sockets[runner->process == 0];
    close(sockets[runner->process != 0]);
    if (runner->process == 0)
        serve(contest, runner, task);
    runner->rounds = allocate(MOST_ROUNDS, sizeof *runner->rounds);
    await(runner, runner->rounds, sizeof *runner->rounds);
}

/* Returns whether it ran one. */
static bool take_round(const struct contest *contest, struct runner *runner)
{
    bool is_timed = contest->measure < MEASURE_MEMORY;
    size_t fewest = contest->measure < MEASURE_PAUSE ? FEWEST_ROUNDS : 1;
    if (runner->failure || runner->round_count == MOST_ROUNDS ||
        (runner->round_count >= fewest && (!is_timed || runner->seconds >= contest->seconds)))
        return false;
    double began = now_seconds(), third = contest->seconds / FEWEST_ROUNDS;
    send(runner->socket, &(double){third < ROUND_SECONDS ? third : ROUND_SECONDS}, sizeof(double),
         MSG_NOSIGNAL);
    await(runner, &runner->rounds[runner->round_count++], sizeof *runner->rounds);
    runner->seconds += now_seconds() - began;
    return true;
}

static void finish(struct runner *runner)
{
    if (!runner->failure) {
        send(runner->socket, &(double){0}, sizeof(double), MSG_NOSIGNAL);
        await(runner, &runner->audit, sizeof runner->audit);
    }
    close(runner->socket);
    waitpid(runner->process, NULL, 0);
}

static int compare_numbers(const void *a, const void *b)
{
    return (*(const double *)a > *(const double *)b) - (*(const double *)a < *(const double *)b);
}

static struct row summarize(const struct runner *runner, size_t figure)
{
    size_t count = runner->round_count;
    double *values = allocate(count, sizeof *values);
    for (size_t i = 0; i < count; i++)
        values[i] = runner->rounds[i].values[figure];
    qsort(values, count, sizeof *values, compare_numbers);
    struct row row = {.implementation = runner->implementation->name,
                      .threads = runner->threads,
                      .median = (values[count / 2] + values[(count - 1) / 2]) / 2,
                      .min = values[0],
                      .max = values[count - 1]};
    free(values);
    return row;
}

/* The other kernel caches promise no such thing. */
static bool builds_each_key_once(const struct runner *runner, enum operation operation)
{
    if (keeps_every_kernel(operation))
        return strncmp(runner->implementation->name, "canon", strlen("canon")) == 0;
    return operation == OP_REPLAY || operation == OP_REPLAY_PREPARED || operation == OP_INSTANTIATE;
}

/* `ours` is canon at the same thread count, or NULL. */
static void print_rows(const struct contest *contest, const struct workload *workload,
                       const struct runner *runner, const struct runner *ours)
{
    static const char *const units[][MAX_FIGURES] = {[MEASURE_THROUGHPUT] = {"Mops/s"},
                                                     [MEASURE_LATENCY] = {"p50-ns", "p99-ns", "p99.9-ns"},
                                                     [MEASURE_PAUSE] = {"worst-cpu-ms"},
                                                     [MEASURE_MEMORY] = {"bytes/entry", "worst-bytes/entry"},
                                                     [MEASURE_MARKS] = {"operations"}};
    bool shows_hits = contest->measure == MEASURE_THROUGHPUT && evicts(workload->operation);
    for (size_t i = 0; i < MAX_FIGURES && units[contest->measure][i]; i++) {
        char remark[80] = "";
        struct row row = summarize(runner, i);
        row.workload = workload->name;
        row.unit = units[contest->measure][i];
        row.remark = remark;
        if (contest->measure == MEASURE_MEMORY && i > 0 && !keeps_every_kernel(workload->operation))
            break;
        if (shows_hits)
            snprintf(remark, sizeof remark, "  %.1f%% hits", summarize(runner, 1).median);
        else if (builds_each_key_once(runner, workload->operation))
            snprintf(remark, sizeof remark, "  %" PRIu64 " builds", runner->audit.builds);
        if (contest->measure == MEASURE_THROUGHPUT && ours && ours != runner && !ours->failure)
            snprintf(strchr(remark, '\0'), 40, "  canon: %.2f times", summarize(ours, 0).median / row.median);
        report_row(&row);
    }
    /* Under a name of its own, so that a workload, an implementation and a thread count still name one rate.
     */
    if (shows_hits && workload->operation == OP_KERNEL_EVICT && report_is_tsv()) {
        struct row row = summarize(runner, 1);
        char name[40];
        snprintf(name, sizeof name, "%s-hits", workload->name);
        row.workload = name;
        row.unit = "hit%";
        report_row(&row);
    }
}

static bool judge(const struct workload *workload, const struct task *task, const struct runner *runner)
{
    const struct audit *audit = &runner->audit;
    char who[80];
    snprintf(who, sizeof who, "canon-bench: %s: %s on %u threads", workload->name,
             runner->implementation->name, runner->threads);
    bool wrong_builds =
        builds_each_key_once(runner, task->operation) && audit->builds != audit->distinct_keys;
    if (runner->failure)
        fprintf(stderr, "%s %s\n", who, runner->failure);
    else if (audit->wrong)
        fprintf(stderr, "%s gave %" PRIu64 " wrong answers\n", who, audit->wrong);
    else if (wrong_builds)
        fprintf(stderr, "%s made %" PRIu64 " builds for %zu keys\n", who, audit->builds,
                audit->distinct_keys);
    else
        return true;
    return runner->failure && is_peer(runner->implementation);
}

static unsigned find_entrants(const struct contest *contest, const struct workload *workload)
{
    unsigned entrants = 0;
    char missing[128] = "";
    for (size_t i = 0; i < COUNT_OF(implementations); i++) {
        const struct implementation *one = &implementations[i];
        bool has_it =
            built_in_subject(one, workload->operation) || one->peer_operations >> workload->operation & 1;
        if (!has_it || !(contest->implementations >> i & 1))
            continue;
        struct path module = module_of(one);
        if (!is_peer(one) || access(module.text, F_OK) == 0)
            entrants |= 1U << i;
        else
            snprintf(strchr(missing, '\0'), 16, " %s", one->name);
    }
    if (*missing)
        fprintf(stderr, "canon-bench: %s: not built, since it was not found:%s (see scripts/install-peers)\n",
                workload->name, missing);
    else if (!entrants)
        fprintf(stderr, "canon-bench: %s: none of the chosen implementations has it\n", workload->name);
    return entrants;
}

bool contest_run(const struct contest *contest, const struct workload *workload, const struct task *task)
{
    static struct runner runners[MAX_THREAD_COUNTS * COUNT_OF(implementations)];
    unsigned entrants = find_entrants(contest, workload);
    struct runner *end = runners;
    for (size_t i = 0; i < contest->thread_counts; i++) {
        for (size_t j = 0; j < COUNT_OF(implementations); j++) {
            if (entrants >> j & 1) {
                *end = (struct runner){.implementation = &implementations[j], .threads = contest->threads[i]};
                start(contest, end++, task);
            }
        }
    }
    for (bool ran = true; ran;) {
        ran = false;
        for (struct runner *runner = runners; runner < end; runner++)
            ran |= take_round(contest, runner);
    }

    bool passed = entrants != 0;
    const struct runner *ours = NULL, *confused = NULL;
    for (struct runner *runner = runners; runner < end; runner++) {
        finish(runner);
        ours = runner->implementation == implementations ? runner : ours;
        if (!runner->failure)
            print_rows(contest, workload, runner, ours);
        if (!runner->failure && runner->audit.distinct_keys < task->distinct_keys)
            confused = runner;
        passed &= judge(workload, task, runner);
    }
    if (confused)
        report_note(
            "%s: its text confuses different requests, so %zu of the %zu keys get another key's value",
            confused->implementation->name, task->distinct_keys - confused->audit.distinct_keys,
            task->distinct_keys);
    return passed;
}
