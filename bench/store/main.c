/* canon-bench-store: what a store on a folder costs. Each workload times two subjects in alternating rounds.
 */
#include <fcntl.h>
#include <ftw.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

#include <canon/store.h>

#define REQUIRE(condition) ((condition) ? (void)0 : give_up(#condition))

enum {
    ROUNDS = 15,
    LOAD_BYTES = 64 << 10,
    SAVE_BYTES = 1000,
    BLOCK_BYTES = 4096, /* what such an entry counts for */
    SUBFOLDERS = 64,
    HIT_KEYS = 1000
};

static canon_context *context;
static char scratch[PATH_MAX / 2];
static _Alignas(64) char value[LOAD_BYTES];

struct subject {
    const char *name;
    void (*operate)(struct subject *subject, uint64_t number);
    canon_store *store;
    canon_cache *cache;
    size_t value_bytes;
    uint64_t keys, next;
    double longest_ns; /* of a save in the last round */
    char (*paths)[PATH_MAX];
};

static int remove_file(const char *path, const struct stat *status, int type, struct FTW *place)
{
    (void)status, (void)type, (void)place;
    return remove(path);
}

static void remove_tree(const char *path)
{
    nftw(path, remove_file, 4, FTW_DEPTH | FTW_PHYS);
}

static _Noreturn void give_up(const char *condition)
{
    fprintf(stderr, "canon-bench-store: failed: %s\n", condition);
    remove_tree(scratch);
    exit(EXIT_FAILURE);
}

static canon_status build(void *user, const canon_key *key, canon_result *result, canon_error *error)
{
    (void)user, (void)key, (void)error;
    result->value = value;
    return CANON_OK;
}

static canon_status dump(void *subject, const canon_key *key, void *made, canon_store_sink *sink,
                         canon_error *error)
{
    (void)key, (void)error;
    return canon_store_write(sink, made, ((struct subject *)subject)->value_bytes);
}

/* Like the plain read, it has the bytes in memory and does nothing with them. */
static canon_status load(void *subject, const canon_key *key, canon_bytes bytes, canon_result *result,
                         canon_error *error)
{
    REQUIRE(bytes.size == ((struct subject *)subject)->value_bytes);
    return build(NULL, key, result, error);
}

static void open_store(struct subject *subject, uint64_t max_bytes)
{
    char folder[PATH_MAX];
    snprintf(folder, sizeof folder, "%s/%s", scratch, subject->name);
    canon_store_layer layer = {sizeof layer, folder, .max_bytes = max_bytes};
    canon_store_options options = {sizeof options,   canon_text("benchmark"), dump, load, subject,
                                   .layers = &layer, .layer_count = 1};
    REQUIRE(canon_store_create(context, NULL, &options, &subject->store, NULL) == CANON_OK);
}

static canon_store_stats close_store(struct subject *subject)
{
    canon_store_stats stats = {.size = sizeof stats};
    canon_store_get_stats(subject->store, &stats);
    if (stats.errors)
        give_up(stats.last_error.message);
    REQUIRE(canon_store_destroy(subject->store) == CANON_OK);
    return stats;
}

/* All that a miss in memory does in the store. */
static void load_or_save(struct subject *subject, uint64_t number)
{
    uint64_t request[6] = {number};
    canon_key key = {.bytes = {(const char *)request, sizeof request}};
    canon_result result = {.size = sizeof result};
    REQUIRE(canon_store_build(&(canon_stored_builder){subject->store, build, NULL}, &key, &result, NULL) ==
            CANON_OK);
}

/* Each pass is that of a new process, which marks every entry as used. */
static void load_first_time(struct subject *subject, uint64_t number)
{
    if (number == 0) {
        close_store(subject);
        open_store(subject, CANON_UNLIMITED);
    }
    load_or_save(subject, number);
}

static void read_plainly(struct subject *subject, uint64_t number)
{
    int fd = open(subject->paths[number], O_RDONLY);
    REQUIRE(read(fd, value, LOAD_BYTES) == LOAD_BYTES);
    close(fd);
}

static void hit(struct subject *subject, uint64_t number)
{
    uint64_t request[6] = {number};
    canon_stored_builder stored = {subject->store, build, NULL};
    canon_found found = canon_cache_get_or_build_bytes(
        subject->cache, request, sizeof request, subject->store ? canon_store_build : build, &stored, NULL);
    REQUIRE(found.value == value);
    canon_ref_release(found.ref);
}

static double now_ns(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (double)now.tv_sec * 1e9 + (double)now.tv_nsec;
}

static void save_and_note_longest(struct subject *subject, uint64_t number)
{
    double start = now_ns();
    load_or_save(subject, number);
    double took = now_ns() - start;
    if (took > subject->longest_ns)
        subject->longest_ns = took;
}

/* Returns the mean nanoseconds of an operation. */
static double run_round(struct subject *subject, uint64_t operations)
{
    double start = now_ns();
    subject->longest_ns = 0;
    for (uint64_t i = 0; i < operations; i++) {
        subject->operate(subject, subject->next);
        subject->next = subject->next + 1 == subject->keys ? 0 : subject->next + 1;
    }
    return (now_ns() - start) / (double)operations;
}

static int compare_numbers(const void *a, const void *b)
{
    return (*(const double *)a > *(const double *)b) - (*(const double *)a < *(const double *)b);
}

static void print_row(const char *workload, const char *name, double *rounds, const char *unit)
{
    qsort(rounds, ROUNDS, sizeof *rounds, compare_numbers);
    printf("%s\t%s\t1\t%.2f\t%.2f\t%.2f\t%s\n", workload, name, rounds[ROUNDS / 2], rounds[0],
           rounds[ROUNDS - 1], unit);
}

struct figures {
    double bases[ROUNDS], others[ROUNDS];
};

static void print_rows(const char *workload, const struct subject *base, const struct subject *other,
                       struct figures *figures)
{
    double ratios[ROUNDS];
    for (int i = 0; i < ROUNDS; i++)
        ratios[i] = figures->others[i] / figures->bases[i];
    print_row(workload, base->name, figures->bases, "ns");
    print_row(workload, other->name, figures->others, "ns");
    print_row(workload, "ratio", ratios, "times");
    fflush(stdout);
}

static void compare(const char *workload, struct subject *base, struct subject *other, uint64_t operations)
{
    struct figures means, longest;
    for (int i = 0; i < ROUNDS; i++) {
        means.bases[i] = run_round(base, operations);
        means.others[i] = run_round(other, operations);
        longest.bases[i] = base->longest_ns;
        longest.others[i] = other->longest_ns;
    }
    print_rows(workload, base, other, &means);
    if (base->longest_ns > 0)
        print_rows("save-longest", base, other, &longest);
}

static void time_loads(const char *workload, uint64_t keys, bool is_first)
{
    struct subject plain = {"read", read_plainly, .keys = keys, .paths = calloc(keys, PATH_MAX)};
    struct subject stored = {"canon", is_first ? load_first_time : load_or_save, .value_bytes = LOAD_BYTES,
                             .keys = keys};
    REQUIRE(plain.paths);
    open_store(&stored, CANON_UNLIMITED);
    for (uint64_t i = 0; i < keys; i++) {
        snprintf(plain.paths[i], PATH_MAX, "%s/%llu", scratch, (unsigned long long)i);
        int fd = open(plain.paths[i], O_WRONLY | O_CREAT, 0600);
        REQUIRE(write(fd, value, LOAD_BYTES) == LOAD_BYTES && close(fd) == 0);
        load_or_save(&stored, i);
    }
    compare(workload, &plain, &stored, 4000);
    REQUIRE(close_store(&stored).loads == (is_first ? keys : ROUNDS * 4000));
    free(plain.paths);
}

static void time_loads_of_many(void)
{
    time_loads("load-1k", 1000, false);
}

static void time_loads_of_one(void)
{
    time_loads("load-hot", 1, false);
}

static void time_first_loads(void)
{
    time_loads("load-first", 1000, true);
}

/* As after a folder has been copied without the lock file, which holds its tally. */
static double time_first_save(struct subject *subject)
{
    char lock[PATH_MAX];
    snprintf(lock, sizeof lock, "%s/%s/canon.lock", scratch, subject->name);
    close_store(subject);
    REQUIRE(unlink(lock) == 0);
    open_store(subject, CANON_UNLIMITED);
    return run_round(subject, 1);
}

/* Both folders are full, and each round is long enough to take in several evictions. */
static void time_saves(void)
{
    struct subject subjects[] = {{.name = "10k"}, {.name = "100k"}};
    for (uint64_t i = 0, entries = 10000; i < 2; i++, entries *= 10) {
        subjects[i].operate = save_and_note_longest;
        subjects[i].value_bytes = SAVE_BYTES;
        open_store(&subjects[i], (entries + SUBFOLDERS) * BLOCK_BYTES);
        run_round(&subjects[i], entries + 1000);
    }
    compare("save", &subjects[0], &subjects[1], 1000);
    for (int i = 0; i < 2; i++) {
        canon_store_stats stats = {.size = sizeof stats};
        canon_store_get_stats(subjects[i].store, &stats);
        REQUIRE(stats.saves == subjects[i].next);
    }
    struct figures firsts;
    for (int i = 0; i < ROUNDS; i++) {
        firsts.bases[i] = time_first_save(&subjects[0]);
        firsts.others[i] = time_first_save(&subjects[1]);
    }
    print_rows("save-first", &subjects[0], &subjects[1], &firsts);
    for (int i = 0; i < 2; i++)
        close_store(&subjects[i]);
}

static void time_hits(void)
{
    struct subject plain = {"no-store", hit, .keys = HIT_KEYS};
    struct subject stored = {"canon", hit, .value_bytes = SAVE_BYTES, .keys = HIT_KEYS};
    open_store(&stored, CANON_UNLIMITED);
    REQUIRE(!canon_cache_create(context, NULL, &plain.cache) &&
            !canon_cache_create(context, NULL, &stored.cache));
    run_round(&plain, HIT_KEYS);
    run_round(&stored, HIT_KEYS);
    compare("hit", &plain, &stored, 1000000);
    REQUIRE(close_store(&stored).misses == HIT_KEYS);
    REQUIRE(!canon_cache_destroy(plain.cache) && !canon_cache_destroy(stored.cache));
}

static const struct {
    const char *name, *summary;
    void (*run)(void);
} workloads[] = {
    {"load-1k", "load each of 1,000 entries of 64 KiB in turn, against open, read and close",
     time_loads_of_many},
    {"load-hot", "the same for one entry, which stays in the CPU's cache", time_loads_of_one},
    {"load-first", "as load-1k, with a new store for each pass, which marks each entry as used",
     time_first_loads},
    {"hit", "a hit in memory among 1,000 keys, with and without a store", time_hits},
    {"save", "miss, lease, evict and save, in full folders of 10,000 and 100,000 entries", time_saves},
};

#define WORKLOAD_COUNT (sizeof workloads / sizeof *workloads)

static int print_usage(bool is_asked)
{
    FILE *stream = is_asked ? stdout : stderr;
    fputs("Usage: canon-bench-store [WORKLOAD...]\n"
          "       canon-bench-store --help | --version\n\n"
          "Prints TSV. It needs 500 MB in $TMPDIR or /tmp, which it removes afterwards.\n\n",
          stream);
    for (size_t i = 0; i < WORKLOAD_COUNT; i++)
        fprintf(stream, "  %-11s %s\n", workloads[i].name, workloads[i].summary);
    return is_asked ? EXIT_SUCCESS : 2;
}

int main(int argc, char **argv)
{
    bool is_chosen[WORKLOAD_COUNT] = {0};
    for (int i = 1; i < argc; i++) {
        if (strcmp(argv[i], "--version") == 0) {
            printf("canon-bench-store %s\n", canon_version());
            return EXIT_SUCCESS;
        }
        size_t place = 0;
        while (place < WORKLOAD_COUNT && strcmp(argv[i], workloads[place].name) != 0)
            place++;
        if (place == WORKLOAD_COUNT)
            return print_usage(strcmp(argv[i], "--help") == 0 || strcmp(argv[i], "-h") == 0);
        is_chosen[place] = true;
    }
    REQUIRE(canon_context_create(NULL, &context) == CANON_OK);
    const char *temporary = getenv("TMPDIR");
    puts("workload\timpl\tthreads\tmedian\tmin\tmax\tunit");
    for (size_t i = 0; i < WORKLOAD_COUNT; i++) {
        if (argc > 1 && !is_chosen[i])
            continue;
        snprintf(scratch, sizeof scratch, "%s/canon-bench-XXXXXX",
                 temporary && *temporary ? temporary : "/tmp");
        REQUIRE(mkdtemp(scratch));
        workloads[i].run();
        remove_tree(scratch);
    }
    return canon_context_destroy(context) != CANON_OK;
}
