/* The command line of canon-bench. */
#include <errno.h>
#include <getopt.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include "common.h"
#include "contest.h"
#include "policy.h"
#include "report.h"

static const char *const measures[] = {"throughput", "latency", "pause", "memory", "marks", NULL};
static const char *const formats[] = {"table", "tsv", NULL};

struct options {
    struct contest contest;
    const char *model;
    size_t capacity, max_bytes;
    bool tsv;
};

static void print_help(void)
{
    puts("Usage: canon-bench WORKLOAD... [--threads 1,2] [--impl NAME,...] [--model MODEL] [--seconds S]\n"
         "                   [--measure WHAT] [--format table|tsv]\n"
         "       canon-bench trace FILE --capacity N|--bytes N [--format table|tsv]\n"
         "       canon-bench cost [--format table|tsv]\n\n"
         "Times canon beside other implementations, in alternating rounds, and checks every answer.\n"
         "`trace` gives the hit ratios of canon, LRU and Belady's optimum on a file with one decimal key\n"
         "to a line. With --bytes, values take from 1 KiB to 1 MiB, and the optimum is not known.\n"
         "`cost` gives what their builds cost when every tenth key is a hundred times dearer.\n\n"
         "Workloads, or `all`:");
    for (const struct workload *workload = workloads; workload->name; workload++)
        printf("  %-16s %s\n", workload->name, workload->summary);
    printf("\nImplementations (default: all that are built):\n ");
    for (size_t i = 0; implementation_name(i); i++)
        printf(" %s", implementation_name(i));
    puts("\n\nOptions:\n"
         "  --model MODEL   for the replays (default: a bundled transformer)\n"
         "  --seconds S     for each row (default 1)\n"
         "  --measure WHAT  throughput (the default); latency; pause, the most CPU time of one operation;\n"
         "                  memory, for `grow` and the kernel workloads; or marks, for the scripts that\n"
         "                  count instructions and shared cache lines\n\n"
         "Examples:\n"
         "  canon-bench replay --model graph.pb --threads 1,2,8\n"
         "  canon-bench get-1k mix-90 --impl canon,mutex --format tsv\n"
         "  canon-bench trace requests.txt --capacity 500\n\n"
         "Exit status: 0 for success, 1 for bad input or a wrong answer, 2 for bad usage.");
}

static _Noreturn void bad_usage(const char *problem, const char *text)
{
    fprintf(stderr, "canon-bench: %s '%s'; try --help\n", problem, text);
    exit(EXIT_USAGE);
}

static size_t read_count(const char *text, size_t most, const char *problem)
{
    char *end = NULL;
    errno = 0;
    size_t count = strtoull(text, &end, 10);
    if (*text < '0' || *text > '9' || *end || errno || count == 0 || count > most)
        bad_usage(problem, text);
    return count;
}

static size_t read_choice(const char *text, const char *const *choices, const char *problem)
{
    for (size_t i = 0; choices[i]; i++)
        if (strcmp(text, choices[i]) == 0)
            return i;
    bad_usage(problem, text);
}

static void read_threads(struct contest *contest, char *list)
{
    for (contest->thread_counts = 0; list;) {
        if (contest->thread_counts == MAX_THREAD_COUNTS)
            bad_usage("--threads takes at most 16 counts, and not also", list);
        contest->threads[contest->thread_counts++] = (unsigned)read_count(
            strsep(&list, ","), MAX_THREADS, "--threads takes counts from 1 to 256, not");
    }
}

static void read_implementations(struct contest *contest, char *list)
{
    for (contest->implementations = 0; list;) {
        const char *name = strsep(&list, ",");
        size_t i = 0;
        while (implementation_name(i) && strcmp(implementation_name(i), name) != 0)
            i++;
        if (!implementation_name(i))
            bad_usage("there is no implementation", name);
        contest->implementations |= 1U << i;
    }
}

static void read_option(struct options *options, int letter, const char *word)
{
    char *end = NULL;
    switch (letter) {
    case 't':
        read_threads(&options->contest, optarg);
        break;
    case 'i':
        read_implementations(&options->contest, optarg);
        break;
    case 'm':
        options->model = optarg;
        break;
    case 's':
        options->contest.seconds = strtod(optarg, &end);
        if (*end || !(options->contest.seconds > 0 && options->contest.seconds <= 1000))
            bad_usage("--seconds takes a positive number up to 1000, not", optarg);
        break;
    case 'w':
        options->contest.measure = (enum measure)read_choice(optarg, measures, "there is no measure");
        break;
    case 'f':
        options->tsv = read_choice(optarg, formats, "--format is table or tsv, not");
        break;
    case 'c':
        options->capacity = read_count(optarg, SIZE_MAX / 2, "--capacity takes a positive whole number, not");
        break;
    case 'b':
        options->max_bytes = read_count(optarg, SIZE_MAX / 2, "--bytes takes a positive whole number, not");
        break;
    case 'h':
        print_help();
        exit(EXIT_SUCCESS);
    case 'v':
        printf("canon-bench %s\n", canon_version());
        exit(EXIT_SUCCESS);
    default:
        bad_usage(letter == ':' ? "a value must follow" : "unknown option", word);
    }
}

static bool is_named(const struct workload *workload, const char *name)
{
    return strcmp(name, workload->name) == 0 || strcmp(name, "all") == 0;
}

/* In a process of its own, which takes the workload's inputs with it when it ends. */
static bool in_child(const struct options *options, const struct workload *workload, bool only_prepare)
{
    fflush(stdout);
    pid_t child = fork();
    int status = 1;
    if (child != 0)
        return child > 0 && waitpid(child, &status, 0) == child && status == 0;
    struct prepared prepared;
    prepare(workload, options->model, options->contest.measure == MEASURE_MEMORY, &prepared);
    if (!only_prepare && *prepared.description)
        report_note("%s", prepared.description);
    bool passed = only_prepare || contest_run(&options->contest, workload, &prepared.task);
    _exit(fflush(stdout) == 0 && passed ? EXIT_SUCCESS : EXIT_FAILURE);
}

static void check_names(const struct options *options, char **names)
{
    for (; *names; names++) {
        const struct workload *workload = workloads;
        while (workload->name && !is_named(workload, *names))
            workload++;
        if (!workload->name)
            bad_usage("there is no workload", *names);
        if (options->contest.measure == MEASURE_MEMORY &&
            !(1U << workload->operation & (1U << OP_GROW | KERNEL_OPERATIONS)))
            bad_usage("--measure memory is for `grow` and the kernel workloads, not", *names);
    }
}

static bool run_workloads(const struct options *options, char **names)
{
    check_names(options, names);
    /* A bad model is found before anything is printed. */
    if (options->model && !in_child(options, &workloads[0], true))
        return false;
    canon_context *context = NULL;
    require(canon_context_create(NULL, &context));
    if (!options->tsv)
        report_note("canon %s on %s, %ld cores", canon_version(), canon_context_allocator_name(context),
                    sysconf(_SC_NPROCESSORS_ONLN));
    require(canon_context_destroy(context));

    report_begin(options->tsv);
    bool passed = true;
    for (; *names; names++)
        for (const struct workload *workload = workloads; workload->name; workload++)
            if (is_named(workload, *names))
                passed &= in_child(options, workload, false);
    return passed;
}

int main(int argc, char **argv)
{
    static const struct option known[] = {
        {"threads", required_argument, NULL, 't'},
        {"impl", required_argument, NULL, 'i'},
        {"model", required_argument, NULL, 'm'},
        {"seconds", required_argument, NULL, 's'},
        {"measure", required_argument, NULL, 'w'},
        {"format", required_argument, NULL, 'f'},
        {"capacity", required_argument, NULL, 'c'},
        {"bytes", required_argument, NULL, 'b'},
        {"help", no_argument, NULL, 'h'},
        {"version", no_argument, NULL, 'v'},
        {NULL, 0, NULL, 0},
    };
    struct options options = {
        .contest = {.threads = {1, 2}, .thread_counts = 2, .implementations = ~0U, .seconds = 1}};
    for (int letter = 0; (letter = getopt_long(argc, argv, ":h", known, NULL)) != -1;)
        read_option(&options, letter, argv[optind - 1]);
    char **names = argv + optind;
    if (!names[0])
        bad_usage("expected a workload, such as", "replay");

    /* Every implementation then has small pages, whatever it or its allocator advises. Children inherit it.
     */
    prctl(PR_SET_THP_DISABLE, 1, 0, 0, 0);
    bool passed = true;
    if (strcmp(names[0], "trace") == 0) {
        if (!names[1] || names[2] || !options.capacity == !options.max_bytes)
            bad_usage("expected", "trace FILE --capacity N|--bytes N");
        struct trace trace = trace_read(names[1]);
        report_begin(options.tsv);
        if (options.capacity)
            report_hit_ratios(trace, options.capacity);
        else
            report_hit_ratios_by_bytes(trace, options.max_bytes);
    } else if (strcmp(names[0], "cost") == 0 && !names[1]) {
        report_begin(options.tsv);
        report_build_costs();
    } else {
        passed = run_workloads(&options, names);
    }
    if (fflush(stdout) != 0)
        die("cannot write to standard output: %s", strerror(errno));
    return passed ? EXIT_SUCCESS : EXIT_FAILURE;
}
