/* Times the extension beside other ways to keep compiled patterns. README.md has the method. */
#include <err.h>
#include <pthread.h>
#include <sched.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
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

static const struct effort full = {200000, 10000, MOST_ROUNDS, 0.025}, quick = {1500, 1500, 1, 0.002};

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

/* A connection, and where it has got to in its table. */
struct worker {
    _Alignas(128) sqlite3 *database;
    sqlite3_stmt *query;
    unsigned index;
    int place;
    pthread_t thread;
    /* The current round lasts until both are reached. */
    double deadline;
    int least_rows;
    int rows_done;
};

struct round {
    double seconds, rows, compilations;
};

/* Each way has a process of its own, since PCRE2 has one allocator for all the code that a process compiles.
 */
struct runner {
    pid_t process;
    int socket;
    double rates[MOST_ROUNDS], rows, compilations;
};

static struct effort effort;

static double now(void)
{
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return (double)time.tv_sec + (double)time.tv_nsec / 1e9;
}

static void open_connection(struct worker *worker, const char *function, struct rules rules, unsigned threads)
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
    char sql[160];
    snprintf(
        sql, sizeof sql,
        "SELECT count(*) FROM lines WHERE rowid > ?1 AND rowid <= ?1 + %d AND %s(pattern, text) = matches",
        ROWS_IN_QUERY, function);
    require(database, sqlite3_prepare_v2(database, sql, -1, &worker->query, NULL), SQLITE_OK);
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
    while (worker->rows_done < worker->least_rows || now() < worker->deadline) {
        require(worker->database, sqlite3_bind_int(worker->query, 1, worker->place), SQLITE_OK);
        require(worker->database, sqlite3_step(worker->query), SQLITE_ROW);
        if (sqlite3_column_int(worker->query, 0) != ROWS_IN_QUERY)
            errx(EXIT_FAILURE, "a wrong answer from %s", sqlite3_sql(worker->query));
        sqlite3_reset(worker->query);
        worker->place = (worker->place + ROWS_IN_QUERY) % effort.rows;
        worker->rows_done += ROWS_IN_QUERY;
    }
    return NULL;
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

static struct round run_round(struct worker *workers, unsigned threads, int least_rows)
{
    double compiled = count_compilations(workers[0].database), began = now(), rows = 0;
    for (struct worker *worker = workers; worker < workers + threads; worker++) {
        worker->deadline = began + effort.round_seconds;
        worker->least_rows = least_rows;
        worker->rows_done = 0;
        if (pthread_create(&worker->thread, NULL, work, worker) != 0)
            errx(EXIT_FAILURE, "cannot start a thread");
    }
    for (struct worker *worker = workers; worker < workers + threads; worker++) {
        pthread_join(worker->thread, NULL);
        rows += worker->rows_done;
    }
    double seconds = now() - began;
    return (struct round){seconds, rows, count_compilations(workers[0].database) - compiled};
}

/* Runs a round for each byte that arrives. The first warms the cache. */
static _Noreturn void serve(int socket, const char *function, struct rules rules, unsigned threads)
{
    struct worker workers[MOST_THREADS] = {0};
    for (unsigned i = 0; i < threads; i++) {
        workers[i].index = i;
        open_connection(&workers[i], function, rules, threads);
    }
    char turn = 0;
    for (int i = 0; i <= effort.rounds && recv(socket, &turn, 1, 0) == 1; i++) {
        struct round round = run_round(workers, threads, i == 0 ? effort.warming_rows : ROWS_IN_QUERY);
        send(socket, &round, sizeof round, MSG_NOSIGNAL);
    }
    _exit(EXIT_SUCCESS);
}

static struct runner start(const char *function, struct rules rules, unsigned threads)
{
    int sockets[2];
    fflush(stdout);
    pid_t process = socketpair(AF_UNIX, SOCK_SEQPACKET, 0, sockets) == 0 ? fork() : -1;
    if (process < 0)
        err(EXIT_FAILURE, "cannot start a process");
    if (process == 0) {
        close(sockets[0]);
        serve(sockets[1], function, rules, threads);
    }
    close(sockets[1]);
    return (struct runner){.process = process, .socket = sockets[0]};
}

static struct round give_turn(const struct runner *runner)
{
    struct round round;
    if (send(runner->socket, "", 1, MSG_NOSIGNAL) != 1 ||
        recv(runner->socket, &round, sizeof round, 0) != (ssize_t)sizeof round)
        errx(EXIT_FAILURE, "a run failed");
    return round;
}

static void finish(const struct runner *runner)
{
    int status = 0;
    if (waitpid(runner->process, &status, 0) < 0 || status != 0)
        errx(EXIT_FAILURE, "a run failed");
    close(runner->socket);
}

static int compare_numbers(const void *a, const void *b)
{
    return (*(const double *)a > *(const double *)b) - (*(const double *)a < *(const double *)b);
}

/* Of a runner's rates, each over `other`'s in the same round if that is given, which a slow spell affects
 * alike. */
static double median(const struct runner *runner, const struct runner *other)
{
    double values[MOST_ROUNDS];
    for (int i = 0; i < effort.rounds; i++)
        values[i] = runner->rates[i] / (other ? other->rates[i] : 1);
    qsort(values, (size_t)effort.rounds, sizeof values[0], compare_numbers);
    return values[effort.rounds / 2];
}

static void compare(struct rules rules, unsigned threads)
{
    struct runner runners[COUNT_OF(ways)];
    for (size_t way = 0; way < COUNT_OF(ways); way++) {
        runners[way] = start(ways[way].function, rules, threads);
        give_turn(&runners[way]);
    }
    for (int i = 0; i < effort.rounds; i++) {
        for (struct runner *runner = runners; runner < runners + COUNT_OF(ways); runner++) {
            struct round round = give_turn(runner);
            runner->rates[i] = round.rows / round.seconds;
            runner->rows += round.rows;
            runner->compilations += round.compilations;
        }
    }
    printf("\n%s, on %s\n", rules.name, threads == 1 ? "one thread" : "two threads");
    for (size_t way = 0; way < COUNT_OF(ways); way++) {
        struct runner *runner = &runners[way];
        finish(runner);
        printf("  %-28s %8.0f thousand rows/s  %5.1f%% compiled  canon: %6.2f times\n", ways[way].name,
               median(runner, NULL) / 1e3, 100 * runner->compilations / runner->rows,
               median(&runners[0], runner));
    }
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
            compare(cases[i], threads);
    puts("\nEvery answer was right.");
    return EXIT_SUCCESS;
}
