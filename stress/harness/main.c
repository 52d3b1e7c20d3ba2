/* The command line and the report of canon-stress and canon-explore. */
#include <ctype.h>
#include <errno.h>
#include <getopt.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

#include "harness/engine.h"
#include "harness/system.h"
#include "scenarios/scenarios.h"

enum {
    EXIT_USAGE = 2,
    DEFAULT_SECONDS = 1, /* for each scenario */
    MAX_SECONDS = 100000000,
    CASE_OPERATIONS = 120 /* for each thread */
};

struct options {
    const char *command;
    unsigned threads;
    double seconds; /* for each scenario; 0 if not given */
    uint64_t seed;
    uint64_t cases; /* for each scenario; 0 if not given */
    char **names;
    size_t count; /* of scenarios to run */
};

static void print_help(void)
{
    const char *name = engine.program;
    printf("Usage: %s [SCENARIO...] [--threads N] [--seconds S] [--seed N]%s\n\n%s\n\n", name,
           engine.explores ? " [--cases N]" : "", engine.purpose);
    printf("  --threads N  from 1 to %d (default %u)\n", MAX_THREADS, engine.default_threads);
    printf("  --seconds S  in all, shared equally by the scenarios (default %d for each)\n", DEFAULT_SECONDS);
    printf("  --seed N     for every random choice (default: a new one)\n");
    if (engine.explores)
        printf("  --cases N    for each scenario, in place of a time\n");
    printf("  --help, --version\n\nScenarios (default: all):\n");
    for (const struct scenario *const *scenario = scenarios; *scenario; scenario++)
        printf("  %-16s %s\n", (*scenario)->name, (*scenario)->summary);
    printf("\nExamples:\n  %s\n  %s resize iterate --threads 4 --seconds 10\n", name, name);
    printf("\nExit status: 0 if every check held, 1 if one failed, 2 for bad usage.\n");
}

static _Noreturn void bad_usage(const char *problem, const char *text)
{
    (void)fprintf(stderr, "%s: %s '%s'; try --help\n", engine.program, problem, text);
    exit(EXIT_USAGE);
}

static uint64_t parse_number(const char *text, uint64_t least, uint64_t most, const char *problem)
{
    char *end = NULL;
    errno = 0;
    uint64_t number = strtoull(text, &end, 10);
    if (!isdigit((unsigned char)*text) || *end || errno || number < least || number > most)
        bad_usage(problem, text);
    return number;
}

static double parse_seconds(const char *text)
{
    char *end = NULL;
    double seconds = strtod(text, &end);
    if (*end || !(seconds > 0 && seconds <= (double)MAX_SECONDS))
        bad_usage("--seconds takes a positive number, not", text);
    return seconds;
}

static const struct scenario *chosen_scenario(const struct options *options, size_t at)
{
    if (!options->names)
        return scenarios[at];
    for (const struct scenario *const *scenario = scenarios; *scenario; scenario++)
        if (strcmp((*scenario)->name, options->names[at]) == 0)
            return *scenario;
    bad_usage("there is no scenario", options->names[at]);
}

static void read_option(struct options *options, int letter, const char *word)
{
    switch (letter) {
    case 't':
        options->threads = (unsigned)parse_number(optarg, 1, MAX_THREADS, "--threads takes 1 to 256, not");
        break;
    case 's':
        options->seconds = parse_seconds(optarg);
        break;
    case 'r':
        options->seed = parse_number(optarg, 0, UINT64_MAX, "--seed takes a 64-bit whole number, not");
        break;
    case 'c':
        if (!engine.explores)
            bad_usage("unknown option", "--cases");
        options->cases = parse_number(optarg, 1, UINT64_MAX, "--cases takes a positive whole number, not");
        break;
    case 'h':
        print_help();
        exit(EXIT_SUCCESS);
    case 'v':
        printf("%s %s\n", engine.program, canon_version());
        exit(EXIT_SUCCESS);
    default:
        bad_usage(letter == ':' ? "a value must follow" : "unknown option", word);
    }
}

static struct options read_options(int argc, char **argv)
{
    static const struct option known[] = {
        {"threads", required_argument, NULL, 't'},
        {"seconds", required_argument, NULL, 's'},
        {"seed", required_argument, NULL, 'r'},
        {"cases", required_argument, NULL, 'c'},
        {"help", no_argument, NULL, 'h'},
        {"version", no_argument, NULL, 'v'},
        {NULL, 0, NULL, 0},
    };
    uint64_t entropy = (uint64_t)time(NULL) << 24 ^ (uint64_t)getpid();
    struct options options = {
        .command = argv[0], .threads = engine.default_threads, .seed = random_next(&entropy) >> 24};
    for (int letter = 0; (letter = getopt_long(argc, argv, ":h", known, NULL)) != -1;)
        read_option(&options, letter, argv[optind - 1]);

    options.names = optind < argc ? argv + optind : NULL;
    while ((!options.names || options.names[options.count]) && chosen_scenario(&options, options.count))
        options.count++;
    options.seconds /= (double)options.count;
    return options;
}

static void print_how_to_repeat(const struct options *options, const struct plan *plan)
{
    (void)fprintf(stderr, "%s: %s FAILED with seed %" PRIu64 ". To repeat it:\n", engine.program,
                  plan->scenario->name, plan->seed);
    (void)fprintf(stderr, "  %s %s --threads %u --seed %" PRIu64, options->command, plan->scenario->name,
                  plan->threads, plan->seed);
    if (engine.explores)
        (void)fprintf(stderr, " --cases 1");
    else if (options->seconds > 0)
        (void)fprintf(stderr, " --seconds %g", options->seconds);
    (void)fprintf(stderr, "\n");
}

static bool run_once(const struct options *options, const struct plan *plan, struct outcome *sum)
{
    struct outcome outcome = {0};
    bool passed = supervise(plan, &outcome);
    if (!passed)
        print_how_to_repeat(options, plan);
    outcome.operations += sum->operations;
    outcome.checks += sum->checks;
    outcome.trace += sum->trace;
    *sum = outcome;
    return passed;
}

static void print_counts(const char *name, bool passed, const struct outcome *outcome, double seconds)
{
    printf("%-16s %-6s %12" PRIu64 " %12" PRIu64 " %8.1f", name, passed ? "ok" : "FAILED",
           outcome->operations, outcome->checks, seconds);
}

static bool stress(const struct options *options, struct plan plan, struct outcome *sum)
{
    double start = seconds_now();
    if (options->seconds == 0 && plan.scenario->operations) {
        plan.seconds = 0;
        plan.operations = plan.scenario->operations;
    }
    bool passed = run_once(options, &plan, sum);
    print_counts(plan.scenario->name, passed, sum, seconds_now() - start);
    if (passed)
        printf(" %10" PRId64 " %10" PRId64 " %10" PRId64, sum->early_bytes >> 10, sum->late_bytes >> 10,
               sum->peak_bytes >> 10);
    return passed;
}

static bool explore(const struct options *options, struct plan plan, struct outcome *sum)
{
    double start = seconds_now(), end = start + plan.seconds;
    plan.seconds = 0;
    plan.operations = (uint64_t)CASE_OPERATIONS * plan.threads;
    uint64_t cases = 0;
    bool passed = true;
    do {
        plan.seed = options->seed + cases++;
        passed = run_once(options, &plan, sum);
    } while (passed && (options->cases ? cases < options->cases : seconds_now() < end));
    print_counts(plan.scenario->name, passed, sum, seconds_now() - start);
    printf(" %10" PRIu64, cases);
    if (!plan.scenario->unscheduled)
        printf(" %016" PRIx64, sum->trace);
    return passed;
}

int main(int argc, char **argv)
{
    system_run_if_child();
    struct options options = read_options(argc, argv);
    printf("%s %s: %u threads, seed %" PRIu64 "\n", engine.program, canon_version(), options.threads,
           options.seed);
    printf("%-16s %-6s %12s %12s %8s %s\n", "scenario", "result", "operations", "checks", "seconds",
           engine.explores ? "     cases schedules" : " early KiB   late KiB   peak KiB");

    double start = seconds_now();
    struct outcome total = {0};
    bool passed = true;
    for (size_t i = 0; i < options.count; i++) {
        struct plan plan = {.scenario = chosen_scenario(&options, i),
                            .threads = options.threads,
                            .seed = options.seed,
                            .seconds = options.seconds > 0 ? options.seconds : (double)DEFAULT_SECONDS};
        struct outcome sum = {0};
        passed &= engine.explores ? explore(&options, plan, &sum) : stress(&options, plan, &sum);
        printf("\n");
        total.operations += sum.operations;
        total.checks += sum.checks;
    }
    print_counts("total", passed, &total, seconds_now() - start);
    printf("\n");
    return passed && fflush(stdout) == 0 ? EXIT_SUCCESS : EXIT_FAILURE;
}
