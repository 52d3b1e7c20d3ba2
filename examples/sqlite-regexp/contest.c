/* Times the extension beside other ways to keep compiled patterns. README.md has the method. */
#include <err.h>
#include <pthread.h>
#include <sched.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#include "rivals.h"
#include "rows.h"

#define COUNT_OF(array) (sizeof(array) / sizeof((array)[0]))

enum {
    MOST_THREADS = 2,
    MOST_ROUNDS = 31,
    ROWS_IN_QUERY = 500
};

struct effort {
    int rows, warming_rows, rounds;
    double round_seconds;
};

static const struct effort full = {200000, 10000, MOST_ROUNDS, 0.025}, quick = {2000, 1000, 1, 0.002};

/* The first is the extension. */
static const struct way {
    const char *function, *name;
} ways[] = {
    {"regexp", "canon"},
    {"in_statement", "SQLite's auxiliary data"},
    {"shared_lru", "mutex and LRU"},
    {"locking_lru", "the same, compiling locked"},
    {"divided_lru", "LRU in each thread"},
    {"private_lru", "the same, with all the room"},
};

/* A connection, and where each way has got to in its table. */
struct worker {
    _Alignas(128) sqlite3 *database;
    sqlite3_stmt *queries[COUNT_OF(ways)];
    int places[COUNT_OF(ways)];
    unsigned index;
    pthread_t thread;
    /* The current round lasts until both are reached. */
    size_t way;
    double deadline;
    int least_rows;
    int rows_done;
};

static struct effort effort;

static double now(void)
{
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return (double)time.tv_sec + (double)time.tv_nsec / 1e9;
}

static void open_connection(struct worker *worker, struct rules rules, unsigned threads)
{
    int status =
        sqlite3_open_v2(":memory:", &worker->database, SQLITE_OPEN_READWRITE | SQLITE_OPEN_NOMUTEX, NULL);
    sqlite3 *database = worker->database;
    require(database, status, SQLITE_OK);
    require(database, sqlite3_enable_load_extension(database, true), SQLITE_OK);
    char *message = NULL;
    if (sqlite3_load_extension(database, EXTENSION, NULL, &message) != SQLITE_OK)
        errx(EXIT_FAILURE, "%s", message);
    rivals_add(database, threads);
    rows_create(database, rules, effort.rows, (unsigned short)worker->index);
    for (size_t way = 0; way < COUNT_OF(ways); way++) {
        char sql[160];
        snprintf(sql, sizeof sql,
                 "SELECT count(*) FROM lines WHERE rowid > ?1 AND rowid <= ?1 + %d AND %s(pattern, text) = "
                 "matches",
                 ROWS_IN_QUERY, ways[way].function);
        require(database, sqlite3_prepare_v2(database, sql, -1, &worker->queries[way], NULL), SQLITE_OK);
    }
}

/* Or else two new threads may share one core for most of a round. */
static void take_a_core(unsigned index)
{
    cpu_set_t allowed, one;
    if (sched_getaffinity(0, sizeof allowed, &allowed) != 0)
        return;
    CPU_ZERO(&one);
    index %= (unsigned)CPU_COUNT(&allowed);
    for (size_t cpu = 0; cpu < CPU_SETSIZE; cpu++)
        if (CPU_ISSET(cpu, &allowed) && index-- == 0)
            CPU_SET(cpu, &one);
    sched_setaffinity(0, sizeof one, &one);
}

static void *work(void *argument)
{
    struct worker *worker = argument;
    take_a_core(worker->index);
    sqlite3_stmt *query = worker->queries[worker->way];
    int *place = &worker->places[worker->way];
    while (worker->rows_done < worker->least_rows || now() < worker->deadline) {
        require(worker->database, sqlite3_bind_int(query, 1, *place), SQLITE_OK);
        require(worker->database, sqlite3_step(query), SQLITE_ROW);
        if (sqlite3_column_int(query, 0) != ROWS_IN_QUERY)
            errx(EXIT_FAILURE, "%s gave a wrong answer", ways[worker->way].name);
        sqlite3_reset(query);
        *place = (*place + ROWS_IN_QUERY) % effort.rows;
        worker->rows_done += ROWS_IN_QUERY;
    }
    return NULL;
}

/* Returns how many rows were checked. */
static double run_round(struct worker *workers, unsigned threads, size_t way, double deadline, int least_rows)
{
    for (struct worker *worker = workers; worker < workers + threads; worker++) {
        worker->way = way;
        worker->deadline = deadline;
        worker->least_rows = least_rows;
        worker->rows_done = 0;
        if (pthread_create(&worker->thread, NULL, work, worker) != 0)
            errx(EXIT_FAILURE, "cannot start a thread");
    }
    double rows = 0;
    for (struct worker *worker = workers; worker < workers + threads; worker++) {
        pthread_join(worker->thread, NULL);
        rows += worker->rows_done;
    }
    return rows;
}

/* By the extension and its rivals together. */
static double count_compilations(sqlite3 *database)
{
    sqlite3_stmt *query = NULL;
    require(database, sqlite3_prepare_v2(database, "SELECT regexp_compilations()", -1, &query, NULL),
            SQLITE_OK);
    require(database, sqlite3_step(query), SQLITE_ROW);
    double count = sqlite3_column_double(query, 0) + (double)rivals_compilations();
    sqlite3_finalize(query);
    return count;
}

static int compare_numbers(const void *a, const void *b)
{
    return (*(const double *)a > *(const double *)b) - (*(const double *)a < *(const double *)b);
}

static void compare(struct rules rules, unsigned threads)
{
    struct worker workers[MOST_THREADS] = {0};
    for (unsigned i = 0; i < threads; i++) {
        workers[i].index = i;
        open_connection(&workers[i], rules, threads);
    }
    for (size_t way = 0; way < COUNT_OF(ways); way++)
        run_round(workers, threads, way, 0, effort.warming_rows);

    struct {
        double rates[MOST_ROUNDS], rows, compilations;
    } tallies[COUNT_OF(ways)] = {0};
    for (int round = 0; round < effort.rounds; round++) {
        for (size_t way = 0; way < COUNT_OF(ways); way++) {
            double compiled = count_compilations(workers[0].database), began = now();
            double rows = run_round(workers, threads, way, began + effort.round_seconds, ROWS_IN_QUERY);
            tallies[way].rates[round] = rows / (now() - began);
            tallies[way].rows += rows;
            tallies[way].compilations += count_compilations(workers[0].database) - compiled;
        }
    }

    printf("\n%s, on %s\n", rules.name, threads == 1 ? "one thread" : "two threads");
    for (size_t way = 0; way < COUNT_OF(ways); way++) {
        double *rates = tallies[way].rates;
        qsort(rates, (size_t)effort.rounds, sizeof *rates, compare_numbers);
        double median = rates[effort.rounds / 2];
        printf("  %-28s %8.0f thousand rows/s  %5.1f%% compiled  canon: %6.2f times\n", ways[way].name,
               median / 1e3, 100 * tallies[way].compilations / tallies[way].rows,
               tallies[0].rates[effort.rounds / 2] / median);
    }
}

/* So that every cache starts empty. */
static void compare_in_new_process(struct rules rules, unsigned threads)
{
    pid_t child = fork();
    if (child == 0) {
        compare(rules, threads);
        _exit(fflush(stdout) == 0 ? EXIT_SUCCESS : EXIT_FAILURE);
    }
    int status = 0;
    if (child < 0 || waitpid(child, &status, 0) != child || status != 0)
        errx(EXIT_FAILURE, "the run with %s failed", rules.name);
}

int main(int argc, char **argv)
{
    if (argc > 2 || (argc == 2 && strcmp(argv[1], "--quick") != 0))
        errx(2, "the only option is --quick, which checks the answers and is too short to time");
    effort = argc == 2 ? quick : full;
    sqlite3_config(SQLITE_CONFIG_MEMSTATUS, 0); /* or all connections would share a lock */
    const struct rules cases[] = {{"1,000 patterns", 1000, 0}, {"30,000 patterns by Zipf(0.9)", 30000, 0.9}};
    for (size_t i = 0; i < COUNT_OF(cases); i++)
        for (unsigned threads = 1; threads <= MOST_THREADS; threads++)
            compare_in_new_process(cases[i], threads);
    puts("\nEvery answer was right.");
    return EXIT_SUCCESS;
}
