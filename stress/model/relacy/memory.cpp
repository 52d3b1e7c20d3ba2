/* Runs a scenario under Relacy. Each atomic access goes to Relacy through include/stdatomic.h, and each plain
 * one through the calls that -fsanitize=thread inserts. Memory itself holds the latest values; beside each
 * word that is touched there is Relacy's record of who did so, and of the older values that a load may still
 * see. */
#include <array>
#include <cinttypes>
#include <cstdio>
#include <cstring>

#include <relacy/base.hpp>
#include <relacy/context.hpp>

#include <relacy/atomic.hpp>
#include <relacy/context_base_impl.hpp>
#include <relacy/stdlib/condition_variable.hpp>
#include <relacy/stdlib/event.hpp>
#include <relacy/stdlib/mutex.hpp>
#include <relacy/stdlib/semaphore.hpp>
#include <relacy/test_suite.hpp>
#include <relacy/var.hpp>

#include "model.h"

/* From the linker: all static data, and the library's thread-local variables. */
extern "C" char __data_start[], _end[], __start_per_thread[], __stop_per_thread[];

namespace
{

constexpr size_t WORD = 8, MOST_WORDS = 1 << 13, MOST_ATOMICS = 1 << 11, MOST_FENCES = 1 << 10,
                 MOST_FREED = 256, LINE = 64;

using Clock = std::array<rl::timestamp_t, MODEL_THREADS>;

struct Atomic {
    rl::atomic_data *history;
    uint64_t values[rl::atomic_history_size];
};

struct Word {
    uintptr_t address;
    uint64_t original;
    bool is_freed;
    rl::var_data *whole, *parts[WORD];
    Atomic *atomics[WORD];
};

struct FreedBlock {
    char *start;
    size_t size;
    Clock clock;
};

struct Fence {
    unsigned thread;
    rl::timestamp_t time;
    Clock published; /* all that preceded this fence or an earlier one */
};

/* What starts at zero in each execution. */
struct Execution {
    size_t words, atomics, fences, freed, allocated;
    unsigned stall_odds, pause_odds;
    bool follows_weakened;
    int tally;
    const void *sleeps_on[MODEL_THREADS];
    rl::thread_info_base *threads[MODEL_THREADS]; /* those that have started */
    unsigned locals_owner;
    char locals[MODEL_THREADS][LINE];
};

const scenario *explored;
bool is_running, is_tracing;
Execution now;
Word words[MOST_WORDS];
uint16_t word_numbers[4 * MOST_WORDS]; /* a hash table, of numbers from 1 */
Atomic atomics[MOST_ATOMICS];
Fence fences[MOST_FENCES];
FreedBlock freed[MOST_FREED];
alignas(LINE) char arena[1 << 20];
size_t prepared_bytes;

rl::thread_info_base &self()
{
    return *rl::ctx().threadx_;
}

Clock clock_of(const rl::thread_info_base &thread)
{
    Clock clock;
    std::copy_n(thread.acq_rel_order_, MODEL_THREADS, clock.begin());
    return clock;
}

void advance(rl::timestamp_t *clock, const rl::timestamp_t *to)
{
    for (size_t thread = 0; thread < MODEL_THREADS; thread++)
        clock[thread] = std::max(clock[thread], to[thread]);
}

void trace(const site *at, const void *place, uint64_t value)
{
    if (is_tracing)
        printf("thread %u  %s:%u %s  %p  %#" PRIx64 "\n", model_thread(), at->file, at->line, at->function,
               place, value);
}

/* Relacy's threads are fibers, so their thread-local variables take turns. */
void take_locals()
{
    size_t size = __stop_per_thread - __start_per_thread;
    if (now.locals_owner == model_thread())
        return;
    memcpy(now.locals[now.locals_owner], __start_per_thread, size);
    now.locals_owner = model_thread();
    memcpy(__start_per_thread, now.locals[now.locals_owner], size);
}

/* Relacy would draw a thread at every step, and then one would hardly ever get far ahead of another. */
void stall_once_in(unsigned odds)
{
    if (rl::rand(odds) == 0) {
        rl::ctx().sched();
        take_locals();
    }
}

void step(site *at)
{
    at->is_reached = true;
    stall_once_in(at->is_weakened || now.follows_weakened ? now.pause_odds : now.stall_odds);
    now.follows_weakened = at->is_weakened;
}

Word &word_at(uintptr_t address)
{
    address -= address % WORD;
    size_t at = (address * UINT64_C(0x9e3779b97f4a7c15) >> 40) % std::size(word_numbers);
    for (; word_numbers[at]; at = (at + 1) % std::size(word_numbers))
        if (words[word_numbers[at] - 1].address == address)
            return words[word_numbers[at] - 1];
    if (now.words == MOST_WORDS)
        abort();
    Word &word = words[now.words++];
    word_numbers[at] = now.words;
    word = {address, 0, false, rl::ctx().var_ctor(), {}, {}};
    memcpy(&word.original, (void *)address, WORD);
    return word;
}

void touch(rl::var_data *variable, bool writes, const Word &word)
{
    if (!word.is_freed && (writes ? variable->store(self()) : variable->load(self())))
        return;
    if (is_tracing)
        printf("thread %u  %s %#" PRIxPTR "\n", model_thread(), writes ? "writes" : "reads", word.address);
    model_fail(word.is_freed ? "use of freed memory" : "data race");
}

uint64_t latest(const void *place, size_t size)
{
    uint64_t value = 0;
    memcpy(&value, place, size);
    return value;
}

auto &record_of(const Atomic &atomic, unsigned index)
{
    return static_cast<rl::atomic_data_impl<MODEL_THREADS> *>(atomic.history)->history_[index];
}

/* An atomic access races with plain writes, as a plain read does. The last of those gave its first value. */
Atomic &atomic_at(const void *place, size_t size)
{
    model_access(place, size, false);
    Atomic *&atomic = word_at((uintptr_t)place).atomics[(uintptr_t)place % WORD];
    if (atomic)
        return *atomic;
    if (now.atomics == MOST_ATOMICS)
        abort();
    atomic = &atomics[now.atomics++];
    atomic->history = rl::ctx().atomic_ctor(atomic);
    unsigned first = self().atomic_init(atomic->history);
    atomic->values[first] = latest(place, size);
    for (auto &seen : record_of(*atomic, first).first_seen_order_)
        seen = -1; /* Relacy leaves this unset */
    return *atomic;
}

using Thread = rl::thread_info_base;

/* By `enum order`. A failed swap has the part of its ordering that a load can have. */
constexpr decltype(&Thread::atomic_load_relaxed) LOADS[] = {&Thread::atomic_load_relaxed,
                                                            &Thread::atomic_load_acquire, nullptr, nullptr,
                                                            &Thread::atomic_load_seq_cst},
                                                 STORES[] = {&Thread::atomic_store_relaxed, nullptr,
                                                             &Thread::atomic_store_release, nullptr,
                                                             &Thread::atomic_store_seq_cst},
                                                 FAILED_SWAPS[] = {&Thread::atomic_load_relaxed_rmw,
                                                                   &Thread::atomic_load_acquire_rmw,
                                                                   &Thread::atomic_load_relaxed_rmw,
                                                                   &Thread::atomic_load_acquire_rmw,
                                                                   &Thread::atomic_load_seq_cst_rmw};
constexpr decltype(&Thread::atomic_rmw_relaxed) MODIFICATIONS[] = {
    &Thread::atomic_rmw_relaxed, &Thread::atomic_rmw_acquire, &Thread::atomic_rmw_release,
    &Thread::atomic_rmw_acq_rel, &Thread::atomic_rmw_seq_cst};

/* Relacy makes each full fence acquire from all the earlier ones, which would hide a missing acquire. In C11
 * it only keeps later loads from seeing older values, so that part is kept apart from the threads' clocks. */
void add_full_fence(Thread &thread)
{
    if (now.fences == MOST_FENCES)
        model_fail("livelock");
    Fence &fence = fences[now.fences];
    fence = {(unsigned)thread.index_, ++thread.own_acq_rel_order_, clock_of(thread)};
    if (now.fences++)
        advance(fence.published.data(), (&fence - 1)->published.data());
}

uint64_t load_after_fences(const Atomic &atomic, order ordering)
{
    Clock clock = clock_of(self());
    size_t known = now.fences;
    while (known && fences[known - 1].time > clock[fences[known - 1].thread])
        known--;
    if (known)
        advance(self().acq_rel_order_, fences[known - 1].published.data());
    unsigned index = (self().*LOADS[ordering])(atomic.history);
    clock[model_thread()] = self().own_acq_rel_order_;
    std::copy(clock.begin(), clock.end(), self().acq_rel_order_);
    if (ordering != ORDER_RELAXED)
        advance(self().acq_rel_order_, record_of(atomic, index).acq_rel_order_);
    return atomic.values[index];
}

/* Relacy lets a thread's later stores carry its earlier release on. Processors do not, and C++20 dropped it.
 */
unsigned store_alone(const Atomic &atomic, order ordering)
{
    unsigned current = static_cast<rl::atomic_data_impl<MODEL_THREADS> *>(atomic.history)->current_index_;
    auto &before = record_of(atomic, current % rl::atomic_history_size);
    before.busy_ = false;
    unsigned index = (self().*STORES[ordering])(atomic.history);
    before.busy_ = true;
    return index;
}

void write_atomically(const site *at, void *place, size_t size, uint64_t value)
{
    if (is_running) {
        trace(at, place, value);
        Atomic &atomic = atomic_at(place, size);
        bool unused = false;
        unsigned index = at->operation == OPERATION_STORE
                             ? store_alone(atomic, at->order)
                             : (self().*MODIFICATIONS[at->order])(atomic.history, unused);
        atomic.values[index] = latest(&value, size);
    }
    memcpy(place, &value, size);
}

uint64_t combine(operation kind, uint64_t old, uint64_t operand)
{
    switch (kind) {
    case OPERATION_ADD:
        return old + operand;
    case OPERATION_SUB:
        return old - operand;
    case OPERATION_AND:
        return old & operand;
    case OPERATION_OR:
        return old | operand;
    case OPERATION_XOR:
        return old ^ operand;
    default:
        return operand;
    }
}

struct Test : rl::test_suite<Test, MODEL_THREADS> {
    /* Undoes the last execution. Its stacks are left alone. */
    static void before()
    {
        for (const Word *word = words; word < words + now.words; word++)
            if ((char *)word->address >= __data_start && (char *)word->address < _end)
                memcpy((void *)word->address, &word->original, WORD);
        memset(word_numbers, 0, sizeof word_numbers);
        memset(__start_per_thread, 0, __stop_per_thread - __start_per_thread);
        now = {};
        now.allocated = prepared_bytes;
        now.stall_odds = 2U << rl::rand(8);
        now.pause_odds = 1U << rl::rand(4);
    }

    static void thread(unsigned index)
    {
        take_locals();
        now.threads[index] = &self();
        if (explored->threads[index])
            explored->threads[index]();
        thread_end();
    }

    static void after()
    {
        explored->finish();
        for (const Word *word = words; word < words + now.words; word++) {
            rl::ctx().var_dtor(word->whole);
            for (rl::var_data *part : word->parts)
                if (part)
                    rl::ctx().var_dtor(part);
        }
        for (size_t i = 0; i < now.atomics; i++)
            rl::ctx().atomic_dtor(atomics[i].history);
    }
};

} // namespace

extern "C" {

void model_access(const void *place, size_t size, bool writes)
{
    if (!is_running || (place >= __start_per_thread && place < __stop_per_thread))
        return;
    for (uintptr_t at = (uintptr_t)place, end = at + size; at < end;) {
        Word &word = word_at(at);
        bool is_whole = at == word.address && end - at >= WORD;
        touch(word.whole, writes && is_whole, word);
        if (!is_whole && !word.parts[at % WORD])
            word.parts[at % WORD] = rl::ctx().var_ctor();
        for (; at < end && at < word.address + WORD; at++) {
            if (word.parts[at % WORD])
                touch(word.parts[at % WORD], writes, word);
            if (writes)
                word.atomics[at % WORD] = nullptr;
        }
    }
}

uint64_t model_load(site *at, const void *place, size_t size)
{
    if (!is_running)
        return latest(place, size);
    step(at);
    uint64_t value = load_after_fences(atomic_at(place, size), at->order);
    trace(at, place, value);
    return value;
}

uint64_t model_modify(site *at, void *place, size_t size, uint64_t operand)
{
    if (is_running)
        step(at);
    uint64_t old = latest(place, size);
    write_atomically(at, place, size, combine(at->operation, old, operand));
    return old;
}

uint64_t model_swap(site *at, site *failure, void *place, size_t size, uint64_t expected, uint64_t value)
{
    if (is_running)
        step(at);
    uint64_t found = latest(place, size);
    if (found == latest(&expected, size)) {
        write_atomically(at, place, size, value);
    } else if (is_running) {
        at = failure ? failure : at;
        at->is_reached = true;
        trace(at, place, found);
        (self().*FAILED_SWAPS[at->order])(atomic_at(place, size).history);
    }
    return found;
}

void model_fence(site *at)
{
    if (!is_running)
        return;
    step(at);
    trace(at, nullptr, 0);
    if (at->order == ORDER_ACQUIRE || at->order >= ORDER_ACQ_REL)
        rl::ctx().atomic_thread_fence_acquire();
    if (at->order == ORDER_SEQ_CST)
        add_full_fence(self());
    if (at->order >= ORDER_RELEASE)
        rl::ctx().atomic_thread_fence_release();
}

void model_fence_all_threads(void)
{
    model_pause();
    add_full_fence(self());
    for (Thread *thread : now.threads)
        if (thread)
            add_full_fence(*thread);
    add_full_fence(self());
}

void *model_allocate(size_t size)
{
    size = (size + WORD - 1) / WORD * WORD;
    char *block = nullptr;
    for (size_t i = 0; i < now.freed && !block; i++) {
        if (freed[i].size != size || rl::rand(2))
            continue;
        block = freed[i].start;
        advance(self().acq_rel_order_, freed[i].clock.data()); /* its free precedes this */
        freed[i] = freed[--now.freed];
        for (size_t at = 0; at < size; at += WORD)
            word_at((uintptr_t)block + at).is_freed = false;
    }
    if (!block) {
        block = arena + now.allocated;
        now.allocated += (size + LINE - 1) / LINE * LINE;
    }
    if (now.allocated > sizeof arena)
        abort();
    model_access(block, size, true);
    return memset(block, 0, size);
}

void model_free(void *block, size_t size)
{
    if (!is_running)
        return;
    size = (size + WORD - 1) / WORD * WORD;
    model_access(block, size, true);
    for (size_t at = 0; at < size; at += WORD)
        word_at((uintptr_t)block + at).is_freed = true;
    if (now.freed < MOST_FREED)
        freed[now.freed++] = {(char *)block, size, clock_of(self())};
}

void model_sleep(const void *word, uint32_t expected)
{
    model_pause();
    if (latest(word, sizeof expected) != expected)
        return;
    now.sleeps_on[model_thread()] = word;
    rl::ctx().park_current_thread(false, false, false, RL_INFO);
    take_locals();
}

void model_wake(const void *word, uint32_t most_threads)
{
    model_pause();
    for (rl::thread_id_t thread = 0; thread < MODEL_THREADS && most_threads; thread++) {
        if (now.sleeps_on[thread] == word) {
            now.sleeps_on[thread] = nullptr;
            rl::ctx().unpark_thread(thread, false, RL_INFO);
            most_threads--;
        }
    }
}

void model_yield(void)
{
    rl::ctx().yield(1, RL_INFO);
    take_locals();
}

void model_pause(void)
{
    if (is_running)
        stall_once_in(std::max(now.pause_odds, now.stall_odds / 8));
}

unsigned model_thread(void)
{
    return is_running ? rl::thread_index() : 0;
}

unsigned model_random(unsigned limit)
{
    return rl::rand(limit);
}

int model_tally(int change)
{
    return now.tally += change;
}

void model_fail(const char *what)
{
    if (is_running)
        rl::ctx().fail_test(what, rl::test_result_user_assert_failed, RL_INFO);
    fprintf(stderr, "while preparing: %s\n", what);
    abort();
}

bool model_explore(const scenario *scenario, unsigned executions, bool prints_failure)
{
    if (__stop_per_thread - __start_per_thread > (ptrdiff_t)LINE)
        abort();
    explored = scenario;
    process_begin();
    if (scenario->prepare)
        scenario->prepare();
    thread_end();
    prepared_bytes = now.allocated;
    is_running = true;

    std::ostream silence(nullptr);
    rl::test_params params;
    params.iteration_count = executions;
    params.execution_depth_limit = 100000;
    params.output_stream = params.progress_stream = &silence;
    rl::ostringstream failed;
    auto run = rl::run_test<Test, rl::random_scheduler<MODEL_THREADS>>;
    if (run(params, failed, false) == rl::test_result_success)
        return true;
    if (prints_failure) {
        is_tracing = params.collect_history = true;
        params.initial_state = failed.str();
        params.output_stream = &std::cout;
        run(params, failed, true);
    }
    return false;
}
}
