#include "policy.h"

#include <errno.h>
#include <math.h>
#include <spawn.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#include "../tools/lines.h"
#include "baselines/flat.h"
#include "common.h"
#include "node_loops.h"
#include "references.h"
#include "report.h"
#include "workloads.h"

static FILE *unpack(FILE *packed, const char *path, pid_t *out_process)
{
    int ends[2];
    posix_spawn_file_actions_t actions;
    if (pipe(ends) != 0 || posix_spawn_file_actions_init(&actions) != 0 ||
        posix_spawn_file_actions_adddup2(&actions, fileno(packed), STDIN_FILENO) != 0 ||
        posix_spawn_file_actions_adddup2(&actions, ends[1], STDOUT_FILENO) != 0 ||
        posix_spawn_file_actions_addclose(&actions, ends[0]) != 0 ||
        posix_spawnp(out_process, "gzip", &actions, NULL, (char *[]){"gzip", "-dc", NULL}, environ) != 0)
        die("%s: cannot run gzip", path);
    posix_spawn_file_actions_destroy(&actions);
    close(ends[1]);
    fclose(packed);
    return fdopen(ends[0], "r");
}

/* False for a blank line. */
static bool read_key(struct lines *lines, const char *path, size_t line, uint64_t *out_key)
{
    lines->text[lines->size < LONGEST_LINE ? lines->size : LONGEST_LINE - 1] = '\0';
    char *start = lines->text + strspn(lines->text, " \t"), *end = NULL;
    if (start == lines->text + lines->size)
        return false;
    errno = 0;
    *out_key = strtoull(start, &end, 10);
    if (*start < '0' || *start > '9' || errno || end + strspn(end, " \t") != lines->text + lines->size)
        die("%s: line %zu is not a decimal key below 2^64", path, line);
    return true;
}

struct trace trace_read(const char *path)
{
    static struct lines lines;
    pid_t gzip = 0;
    lines.stream = strcmp(path, "-") == 0 ? stdin : fopen(path, "rb");
    if (lines.stream && strlen(path) > 3 && strcmp(path + strlen(path) - 3, ".gz") == 0)
        lines.stream = unpack(lines.stream, path, &gzip);
    if (!lines.stream)
        die("%s: %s", path, strerror(errno));

    struct trace trace = {NULL, 0};
    for (size_t line = 1, room = 0; lines_next(&lines); line++) {
        if (trace.count == room) {
            uint64_t *grown = reallocarray(trace.keys, room += room + 1024, sizeof *grown);
            if (!grown)
                die("out of memory");
            trace.keys = grown;
        }
        trace.count += read_key(&lines, path, line, &trace.keys[trace.count]);
    }
    int status = 0;
    if (*lines.error.message)
        die("%s: %s", path, lines.error.message);
    if (gzip && (waitpid(gzip, &status, 0) < 0 || status != 0))
        die("%s: cannot unpack it", path);
    if (trace.count == 0)
        die("%s: the trace is empty", path);
    return trace;
}

/* Takes the trace's keys. Each has a size and a cost of 1. */
static struct numbered_trace renumber(struct trace trace)
{
    struct numbered_trace numbered = {.keys = allocate(trace.count, sizeof(size_t)), .count = trace.count};
    struct flat seen = flat_make(64);
    for (size_t i = 0; i < trace.count; i++)
        numbered.keys[i] = flat_number_of(&seen, trace.keys[i]) - 1;
    numbered.distinct = seen.count;
    free(seen.cells);
    free(trace.keys);
    numbered.sizes = allocate(numbered.distinct, sizeof *numbered.sizes);
    numbered.costs = allocate(numbered.distinct, sizeof *numbered.costs);
    for (size_t key = 0; key < numbered.distinct; key++)
        numbered.sizes[key] = numbered.costs[key] = 1;
    return numbered;
}

static void free_trace(struct numbered_trace *trace)
{
    free(trace->keys);
    free(trace->sizes);
    free(trace->costs);
}

struct replay {
    const struct numbered_trace *trace;
    bool declares_costs;
    uint64_t key, spent;
};

static canon_status build(void *user, const canon_key *key, canon_result *result, canon_error *error)
{
    struct replay *replay = user;
    (void)key;
    (void)error;
    uint64_t cost = replay->trace->costs[replay->key];
    replay->spent += cost;
    result->value = (void *)(uintptr_t)replay->key;
    result->bytes = replay->trace->sizes[replay->key];
    result->cost = replay->declares_costs ? cost : 0;
    return CANON_OK;
}

/* The sum of the costs of canon's builds. */
static uint64_t canon_cost(struct replay replay, uint64_t max_entries, uint64_t max_bytes)
{
    canon_context *context = NULL;
    canon_cache *cache = NULL;
    canon_cache_options options = {
        .size = sizeof options, .max_entries = max_entries, .max_bytes = max_bytes};
    require(canon_context_create(NULL, &context));
    require(canon_cache_create(context, &options, &cache));
    for (size_t i = 0; i < replay.trace->count; i++) {
        replay.key = replay.trace->keys[i];
        canon_key key = numbered_key(&replay.key);
        canon_ref *ref = NULL;
        require(canon_cache_get_or_build(cache, &key, build, &replay, NULL, &ref));
        if ((uintptr_t)canon_ref_value(ref) != replay.key)
            die("request %zu got another key's value", i + 1);
        canon_ref_release(ref);
    }
    require(canon_cache_destroy(cache));
    require(canon_context_destroy(context));
    return replay.spent;
}

static void report_one(const char *workload, const char *policy, const char *unit, double value)
{
    report_row(&(struct row){workload, policy, unit, 1, value, value, value, NULL});
}

static void report_hits(const struct numbered_trace *trace, const char *policy, uint64_t misses)
{
    report_one("trace", policy, "hit%", 100 - 100 * (double)misses / (double)trace->count);
}

void report_hit_ratios(struct trace given, size_t capacity)
{
    struct numbered_trace trace = renumber(given);
    report_hits(&trace, "canon", canon_cost((struct replay){.trace = &trace}, capacity, CANON_UNLIMITED));
    report_hits(&trace, "lru", lru_cost(&trace, capacity));
    report_hits(&trace, "optimum", optimal_misses(&trace, capacity));
    free_trace(&trace);
}

void report_hit_ratios_by_bytes(struct trace given, uint64_t max_bytes)
{
    struct numbered_trace trace = renumber(given);
    uint64_t random = 6;
    for (size_t key = 0; key < trace.distinct; key++)
        trace.sizes[key] = (uint64_t)exp2(10 + 10 * (double)random_next(&random) / 0x1p32);
    report_hits(&trace, "canon", canon_cost((struct replay){.trace = &trace}, CANON_UNLIMITED, max_bytes));
    report_hits(&trace, "lru", lru_cost(&trace, max_bytes));
    free_trace(&trace);
}

void report_build_costs(void)
{
    enum {
        REQUESTS = 1000000,
        KEYS = 10000,
        CAPACITY = 1000
    };
    struct trace drawn = {allocate(REQUESTS, sizeof(uint64_t)), REQUESTS};
    uint32_t *ranks = draw_zipf(REQUESTS, KEYS, 0.9);
    for (size_t i = 0; i < REQUESTS; i++)
        drawn.keys[i] = ranks[i];
    struct numbered_trace trace = renumber(drawn);
    for (size_t i = 0; i < REQUESTS; i++)
        trace.costs[trace.keys[i]] = ranks[i] % 10 == 0 ? 100 : 1;
    free(ranks);
    uint64_t ours =
        canon_cost((struct replay){.trace = &trace, .declares_costs = true}, CAPACITY, CANON_UNLIMITED);
    report_one("cost", "canon", "cost/request", (double)ours / REQUESTS);
    report_one("cost", "lru", "cost/request", (double)lru_cost(&trace, CAPACITY) / REQUESTS);
    free_trace(&trace);
}
