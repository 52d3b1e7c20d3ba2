#include "policy.h"

#include <errno.h>
#include <spawn.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#include "../tools/lines.h"
#include "baselines/locked.h"
#include "common.h"
#include "node_loops.h"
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
    if (ferror(lines.stream))
        die("%s: %s", path, strerror(errno));
    if (gzip && (waitpid(gzip, &status, 0) < 0 || status != 0))
        die("%s: cannot unpack it", path);
    if (trace.count == 0)
        die("%s: the trace is empty", path);
    return trace;
}

struct request {
    uint64_t key, cost; /* a cost of 0 is not declared */
    uint64_t spent;     /* by canon so far, with 1 for such a build */
};

static canon_status build(void *user, const canon_key *key, canon_result *result, canon_error *error)
{
    struct request *request = user;
    (void)key;
    (void)error;
    request->spent += request->cost ? request->cost : 1;
    *result = (canon_result){
        .size = sizeof *result, .value = (void *)(uintptr_t)request->key, .cost = request->cost};
    return CANON_OK;
}

/* What the builds cost for each request: canon's, and then LRU's. With `dear`, every tenth key costs so much.
 */
static void compare(struct trace trace, size_t capacity, uint64_t dear, double out_costs[2])
{
    static canon_context *context;
    canon_cache *cache = NULL;
    canon_cache_options options = {
        .size = sizeof options, .max_entries = capacity, .max_bytes = CANON_UNLIMITED};
    require(canon_context_create(NULL, &context));
    require(canon_cache_create(context, &options, &cache));
    locked_open(context, capacity);

    struct request request = {0};
    uint64_t lru_spent = 0;
    for (size_t i = 0; i < trace.count; i++) {
        request.key = trace.keys[i];
        request.cost = request.key % 10 == 0 ? dear : dear != 0;
        canon_key key = numbered_key(&request.key);
        canon_ref *ref = NULL;
        struct lane lru = {0};
        require(canon_cache_get_or_build(cache, &key, build, &request, NULL, &ref));
        if ((uintptr_t)canon_ref_value(ref) != request.key ||
            locked_fetch(&lru, &key, hash_word(request.key), request.key) != request.key)
            die("request %zu got another key's value", i + 1);
        canon_ref_release(ref);
        lru_spent += lru.builds * (request.cost ? request.cost : 1);
    }
    require(canon_cache_destroy(cache));
    free(trace.keys);
    out_costs[0] = (double)request.spent / (double)trace.count;
    out_costs[1] = (double)lru_spent / (double)trace.count;
}

static void report_pair(const char *workload, const char *unit, double ours, double lru)
{
    report_row(&(struct row){workload, "canon", unit, 1, ours, ours, ours, NULL});
    report_row(&(struct row){workload, "lru", unit, 1, lru, lru, lru, NULL});
}

void report_hit_ratios(struct trace trace, size_t capacity)
{
    double misses[2];
    compare(trace, capacity, 0, misses);
    report_pair("trace", "hit%", 100 * (1 - misses[0]), 100 * (1 - misses[1]));
}

void report_build_costs(void)
{
    struct trace trace = {allocate(1000000, sizeof(uint64_t)), 1000000};
    uint32_t *ranks = draw_zipf(trace.count, 10000, 0.9);
    for (size_t i = 0; i < trace.count; i++)
        trace.keys[i] = ranks[i];
    free(ranks);
    double costs[2];
    compare(trace, 1000, 100, costs);
    report_pair("cost", "cost/request", costs[0], costs[1]);
}
