#include "round.h"

#include <malloc.h>
#include <math.h>
#include <pthread.h>
#include <sched.h>
#include <semaphore.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <time.h>

#include "buckets.h"
#include "common.h"
#include "kernel_loops.h"
#include "loops.h"
#include "trace/marks.h"

enum {
    BATCH = 1024, /* operations between looks at the clock */
    MARKED_OPERATIONS = 2048,
    MARKED_EVICTING = 16384, /* enough to take in the work that misses do in batches */
    MEASURED_SIZES = 32,
    WARM_PASSES = 4
};

extern int mallctl(const char *name, void *out, size_t *out_size, void *in, size_t in_size)
    __attribute__((weak, visibility("default")));

struct worker {
    struct lane lane;
    pthread_t thread;
    sem_t turn;
    uint64_t operations;
    double ended, worst;
    uint32_t *latencies; /* how many operations fell in each bucket of nanoseconds */
};

static const struct subject *subject;
static const struct task *task;
static unsigned thread_count;
static struct worker workers[MAX_THREADS];
static volatile char *marks;
static double bytes_before_opening;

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

/* scripts/count-instructions has callgrind count within this function, which it finds by name. */
static __attribute__((noinline)) void run_counted(struct worker *worker)
{
    subject->run(task, &worker->lane, worker->operations);
    __asm__ volatile(""); /* keeps the call from becoming a jump */
}

/* For a tracer of memory accesses. The threads take one operation each in turn, between marks. */
static void run_between_marks(struct worker *worker)
{
    struct lane *lane = &worker->lane;
    worker->operations = (evicts(task->operation) ? MARKED_EVICTING : MARKED_OPERATIONS) / thread_count;
    subject->run(task, lane, worker->operations);
    run_counted(worker);
    pthread_barrier_wait(&plan.ready);
    for (uint64_t i = 0; i < worker->operations; i++) {
        if (i > 0 || lane->index > 0)
            sem_wait(&worker->turn);
        uint64_t builds = lane->builds;
        marks[MARK_BEGIN] = 1;
        subject->run(task, lane, 1);
        marks[lane->builds == builds ? MARK_HIT : MARK_MISS] = 1;
        sem_post(&workers[(lane->index + 1) % thread_count].turn);
    }
    /* No thread ends while others are traced, since a miss may look at every live one. */
    pthread_barrier_wait(&plan.ready);
}

static void prepare_marks(void)
{
    marks = mmap((void *)MARKS_ADDRESS, MARK_COUNT, PROT_WRITE,
                 MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED_NOREPLACE, -1, 0);
    if ((uintptr_t)marks != MARKS_ADDRESS)
        die("cannot map the page of marks");
    for (unsigned i = 0; i < thread_count; i++)
        sem_init(&workers[i].turn, 0, 0);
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

/* The operations, of all threads together, after which a subject is in its steady state. */
static size_t warming_operations(void)
{
    if (task->operation == OP_CHURN)
        return task->key_count;
    if (evicts(task->operation))
        return 10 * task->resident;
    if (keeps_every_kernel(task->operation))
        return (WARM_PASSES + 1) * task->distinct_keys * thread_count; /* a thread may start within a pass */
    return (task->nodes ? WARM_PASSES * task->length : task->key_count) * thread_count;
}

void rounds_begin(const struct subject *chosen, const struct task *given, unsigned threads,
                  enum measure measure)
{
    if (threads == 0 || threads > MAX_THREADS)
        die("cannot run %u threads", threads);
    subject = chosen;
    task = given;
    thread_count = threads;
    for (unsigned i = 0; i < threads; i++)
        workers[i].lane = (struct lane){
            .index = i, .count = threads, .random = hash_word(i + 1), .position = task->length / threads * i};
    if (measure == MEASURE_MARKS)
        prepare_marks();
    if (measure == MEASURE_MEMORY)
        bytes_before_opening = allocated_bytes();
    subject->open(task);
    /* Each round of growing starts afresh, and the median passes over a cold first one. */
    if (measure != MEASURE_MEMORY && task->operation != OP_GROW)
        run_threads(MEASURE_THROUGHPUT, 0, warming_operations() / threads);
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

/* The mean over 32 sizes that are evenly spread through four doublings, as one thread fills the map. */
static double bytes_per_entry(void)
{
    double empty = allocated_bytes(), sum = 0;
    for (int i = 1; i <= MEASURED_SIZES; i++) {
        size_t entries = (size_t)((double)task->key_count / thread_count *
                                  exp2(4.0 * (i - MEASURED_SIZES) / MEASURED_SIZES));
        run_alone(entries - workers[0].lane.position);
        sum += (allocated_bytes() - empty) / (double)entries;
    }
    return sum / MEASURED_SIZES;
}

/* All that the cache has allocated, less the kernels themselves. */
static double bytes_per_kernel(size_t entries)
{
    return (allocated_bytes() - bytes_before_opening) / (double)entries - (double)sizeof(struct kernel);
}

/* With every request in the cache, and the most at 32 sizes through the last doubling, since a table's share
 * depends on how lately it grew. */
static struct figures bytes_while_filling(void)
{
    double last = 0, worst = 0;
    for (int i = 1; i <= MEASURED_SIZES; i++) {
        size_t entries = (size_t)ceil((double)task->distinct_keys * exp2((double)i / MEASURED_SIZES - 1));
        run_alone(entries - workers[0].lane.position);
        last = bytes_per_kernel(entries);
        worst = fmax(worst, last);
    }
    return (struct figures){{last, worst}};
}

static struct figures measure_memory(void)
{
    if (task->operation == OP_GROW)
        return (struct figures){{bytes_per_entry()}};
    if (keeps_every_kernel(task->operation))
        return bytes_while_filling();
    run_alone(task->length);
    return (struct figures){{bytes_per_kernel(task->resident)}};
}

static uint64_t count_builds(void)
{
    uint64_t builds = 0;
    for (unsigned i = 0; i < thread_count; i++)
        builds += workers[i].lane.builds;
    return builds;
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
        return measure_memory();
    uint64_t earlier_builds = count_builds();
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
        return (struct figures){{(double)operations / (ended - plan.began) / 1e6,
                                 100 - 100 * (double)(count_builds() - earlier_builds) / (double)operations}};
    return (struct figures){{measure == MEASURE_PAUSE ? worst / 1e6 : (double)operations}};
}

struct audit rounds_end(void)
{
    struct audit audit = {.builds = count_builds(),
                          .distinct_keys =
                              subject->distinct_keys ? subject->distinct_keys() : task->distinct_keys};
    bool is_map = 1U << task->operation & MAP_OPERATIONS;
    if (is_map)
        run_alone(0);
    int64_t unaccounted = is_map ? (int64_t)initial_keys(task) : 0;
    for (const struct worker *worker = workers; worker < workers + thread_count; worker++) {
        audit.wrong += worker->lane.wrong;
        unaccounted += worker->lane.inserted;
    }
    audit.wrong += (uint64_t)llabs(unaccounted);
    return audit;
}
