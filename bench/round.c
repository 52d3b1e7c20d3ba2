#include "round.h"

#include <malloc.h>
#include <math.h>
#include <pthread.h>
#include <sched.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <time.h>

#include "buckets.h"
#include "common.h"
#include "loops.h"

enum {
    BATCH = 1024, /* operations between looks at the clock */
    MARKED_OPERATIONS = 1000,
    WARM_PASSES = 4
};

extern int mallctl(const char *name, void *out, size_t *out_size, void *in, size_t in_size)
    __attribute__((weak, visibility("default")));

struct worker {
    struct lane lane;
    pthread_t thread;
    uint64_t operations;
    double ended, worst;
    uint32_t *latencies; /* how many operations fell in each bucket of nanoseconds */
};

static const struct subject *subject;
static const struct task *task;
static unsigned thread_count;
static struct worker workers[MAX_THREADS];

/* A round ends at its deadline, unless it has a quota for each thread. */
static struct {
    enum measure measure;
    double seconds, began;
    size_t quota;
    pthread_barrier_t ready;
} plan;

static int64_t nanoseconds(clockid_t clock)
{
    struct timespec now;
    clock_gettime(clock, &now);
    return now.tv_sec * INT64_C(1000000000) + now.tv_nsec;
}

double now_seconds(void)
{
    return (double)nanoseconds(CLOCK_MONOTONIC) / 1e9;
}

/* Or else two new threads may share one core for most of a short round. */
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

static void run_one_by_one(struct worker *worker, size_t count, clockid_t clock)
{
    for (int64_t before = nanoseconds(clock), after = 0; count; count--, before = after) {
        subject->run(task, &worker->lane, 1);
        after = nanoseconds(clock);
        worker->latencies[bucket_of((uint64_t)(after - before))]++;
        worker->worst = fmax(worker->worst, (double)(after - before));
    }
}

/* For a tracer of memory accesses. The threads take turns, and each turn lies between two stores to an
 * address that the tracer knows. */
static void run_between_marks(struct worker *worker)
{
    void *wanted = (void *)(UINT64_C(0x6600) << 20);
    subject->run(task, &worker->lane, MARKED_OPERATIONS);
    pthread_barrier_wait(&plan.ready);
    for (unsigned turn = 0; turn < thread_count; turn++) {
        if (turn == worker->lane.index) {
            volatile char *mark =
                mmap(wanted, 1, PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED_NOREPLACE, -1, 0);
            if (mark != wanted)
                die("cannot map the page of marks");
            mark[0] = 1;
            subject->run(task, &worker->lane, MARKED_OPERATIONS);
            mark[1] = 1;
            munmap(wanted, 1);
        }
        pthread_barrier_wait(&plan.ready);
    }
    worker->operations = MARKED_OPERATIONS;
}

static void run_batches(struct worker *worker)
{
    do {
        size_t count =
            plan.quota && plan.quota - worker->operations < BATCH ? plan.quota - worker->operations : BATCH;
        if (plan.measure == MEASURE_THROUGHPUT)
            subject->run(task, &worker->lane, count);
        else
            run_one_by_one(worker, count,
                           plan.measure == MEASURE_PAUSE ? CLOCK_THREAD_CPUTIME_ID : CLOCK_MONOTONIC);
        worker->operations += count;
        worker->ended = now_seconds();
    } while (plan.quota ? worker->operations < plan.quota : worker->ended < plan.began + plan.seconds);
}

static void *work(void *argument)
{
    struct worker *worker = argument;
    take_a_core(worker->lane.index);
    if (pthread_barrier_wait(&plan.ready) != 0)
        plan.began = now_seconds();
    pthread_barrier_wait(&plan.ready);
    if (subject->enter)
        subject->enter(&worker->lane);
    (plan.measure == MEASURE_MARKS ? run_between_marks : run_batches)(worker);
    if (subject->leave)
        subject->leave(&worker->lane);
    return NULL;
}

static void run_threads(enum measure measure, double seconds, size_t quota)
{
    plan.measure = measure;
    plan.seconds = seconds;
    plan.quota = quota;
    pthread_barrier_init(&plan.ready, NULL, thread_count);
    for (struct worker *worker = workers; worker < workers + thread_count; worker++) {
        worker->operations = 0;
        worker->worst = 0;
        free(worker->latencies);
        worker->latencies = measure == MEASURE_THROUGHPUT ? NULL : allocate(BUCKET_COUNT, sizeof(uint32_t));
    }
    for (struct worker *worker = workers; worker < workers + thread_count; worker++)
        if (pthread_create(&worker->thread, NULL, work, worker) != 0)
            die("cannot start %u threads", thread_count);
    for (struct worker *worker = workers; worker < workers + thread_count; worker++)
        pthread_join(worker->thread, NULL);
    pthread_barrier_destroy(&plan.ready);
}

static void run_alone(size_t count)
{
    struct lane *lane = &workers[0].lane;
    if (subject->enter)
        subject->enter(lane);
    subject->run(task, lane, count);
    if (subject->leave)
        subject->leave(lane);
}

void rounds_begin(const struct subject *chosen, const struct task *given, unsigned threads)
{
    if (threads == 0 || threads > MAX_THREADS)
        die("cannot run %u threads", threads);
    subject = chosen;
    task = given;
    thread_count = threads;
    for (unsigned i = 0; i < threads; i++)
        workers[i].lane = (struct lane){
            .index = i, .count = threads, .random = hash_word(i + 1), .position = task->length / threads * i};
    subject->open(task);
    size_t warming = task->operation == OP_CHURN   ? task->key_count
                     : task->operation == OP_EVICT ? 10 * task->resident
                     : task->operation == OP_GROW  ? task->key_count
                     : task->nodes                 ? WARM_PASSES * task->length * threads
                                                   : task->key_count * threads;
    run_threads(MEASURE_THROUGHPUT, 0, warming / threads);
}

static void empty_the_map(void)
{
    subject->close();
    subject->open(task);
    for (unsigned i = 0; i < thread_count; i++) {
        workers[i].lane.position = 0;
        workers[i].lane.inserted = 0;
    }
}

static double allocated_bytes(void)
{
    if (!mallctl) {
        struct mallinfo2 info = mallinfo2();
        return (double)(info.uordblks + info.hblkhd);
    }
    size_t bytes = 0, size = sizeof bytes;
    mallctl("thread.tcache.flush", NULL, NULL, NULL, 0);
    mallctl("epoch", NULL, NULL, &(uint64_t){1}, sizeof(uint64_t));
    mallctl("stats.allocated", &bytes, &size, NULL, 0);
    return (double)bytes;
}

/* The mean over 32 sizes that are evenly spread through four doublings, as one thread fills the map. */
static double bytes_per_entry(void)
{
    enum {
        SIZES = 32
    };
    double empty = allocated_bytes(), sum = 0;
    for (int i = 1; i <= SIZES; i++) {
        size_t entries = (size_t)((double)task->key_count / thread_count * exp2(4.0 * (i - SIZES) / SIZES));
        run_alone(entries - workers[0].lane.position);
        sum += (allocated_bytes() - empty) / (double)entries;
    }
    return sum / SIZES;
}

static struct figures percentiles(uint64_t operations)
{
    static const double shares[MAX_FIGURES] = {0.5, 0.99, 0.999};
    struct figures figures = {{0}};
    uint64_t seen = 0;
    for (size_t bucket = 0, next = 0; bucket < BUCKET_COUNT; bucket++) {
        for (unsigned i = 0; i < thread_count; i++)
            seen += workers[i].latencies[bucket];
        while (next < MAX_FIGURES && (double)seen >= shares[next] * (double)operations)
            figures.values[next++] = (double)shortest_in_bucket(bucket);
    }
    return figures;
}

struct figures rounds_next(enum measure measure, double seconds)
{
    if (task->operation == OP_GROW)
        empty_the_map();
    if (measure == MEASURE_MEMORY)
        return (struct figures){{bytes_per_entry()}};
    run_threads(measure, seconds, task->operation == OP_GROW ? task->key_count / thread_count : 0);

    uint64_t operations = 0;
    double ended = 0, worst = 0;
    for (const struct worker *worker = workers; worker < workers + thread_count; worker++) {
        operations += worker->operations;
        ended = fmax(ended, worker->ended);
        worst = fmax(worst, worker->worst);
    }
    if (measure == MEASURE_LATENCY)
        return percentiles(operations);
    if (measure == MEASURE_THROUGHPUT)
        return (struct figures){{(double)operations / (ended - plan.began) / 1e6}};
    return (struct figures){{measure == MEASURE_PAUSE ? worst / 1e6 : (double)operations}};
}

struct audit rounds_end(void)
{
    struct audit audit = {.distinct_keys =
                              subject->distinct_keys ? subject->distinct_keys() : task->distinct_keys};
    bool is_map = 1U << task->operation & MAP_OPERATIONS;
    if (is_map)
        run_alone(0);
    int64_t unaccounted = is_map ? (int64_t)initial_keys(task) : 0;
    for (const struct worker *worker = workers; worker < workers + thread_count; worker++) {
        audit.wrong += worker->lane.wrong;
        audit.builds += worker->lane.builds;
        unaccounted += worker->lane.inserted;
    }
    audit.wrong += (uint64_t)llabs(unaccounted);
    return audit;
}
