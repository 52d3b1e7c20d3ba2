#include "base/lock.h"

enum {
    UNLOCKED,
    LOCKED,
    LOCKED_WITH_SLEEPERS,

    SPINS = 100,
    RESTARTING = -1
};

static struct lock list_lock;
static struct lock *all_locks;

/* Set while a fork() has every lock. The thread's is relaxed: each compares it only with itself. */
static _Atomic int forking_process;
static _Atomic uintptr_t forking_thread;

static unsigned generation;
static void (*restart_child)(uintptr_t surviving_thread);
static bool handlers_installed;

#ifdef CANON_CHECKS
static THREAD_LOCAL(unsigned, locks_held);

bool lock_is_held(const struct lock *lock)
{
    return atomic_load_explicit(&lock->holder, memory_order_relaxed) == os_thread_id();
}

bool lock_any_is_held(void)
{
    return PER_THREAD(locks_held);
}

static void note_held(struct lock *lock, bool held)
{
    ASSERT(lock_is_held(lock) != held);
    atomic_store_explicit(&lock->holder, held ? os_thread_id() : 0, memory_order_relaxed);
    PER_THREAD(locks_held) += held ? 1 : -1U;
}
#endif

/* Both acquires pair with the release in lock_word_release(). */
static bool lock_word_try(struct lock *lock)
{
    uint32_t state = UNLOCKED;
    return atomic_compare_exchange_strong_explicit(&lock->state, &state, LOCKED, memory_order_acquire,
                                                   memory_order_relaxed);
}

static void lock_word_take(struct lock *lock)
{
    for (int spin = 0; spin < SPINS; spin++) {
        if (atomic_load_explicit(&lock->state, memory_order_relaxed) == UNLOCKED && lock_word_try(lock))
            return;
        spin_pause();
    }
    while (atomic_exchange_explicit(&lock->state, LOCKED_WITH_SLEEPERS, memory_order_acquire) != UNLOCKED)
        os_wait(&lock->state, LOCKED_WITH_SLEEPERS, OS_NEVER);
}

static void lock_word_release(struct lock *lock)
{
    if (atomic_exchange_explicit(&lock->state, UNLOCKED, memory_order_release) == LOCKED_WITH_SLEEPERS)
        os_wake(&lock->state, 1);
}

static void take_all(void)
{
    lock_word_take(&list_lock);
    for (struct lock *lock = all_locks; lock; lock = lock->next)
        lock_word_take(lock);
    atomic_store_explicit(&forking_thread, os_thread_id(), memory_order_relaxed);
    atomic_store(&forking_process, os_process_id());
}

static void give_all_back(void)
{
    atomic_store_explicit(&forking_thread, 0, memory_order_relaxed);
    for (struct lock *lock = all_locks; lock; lock = lock->next)
        lock_word_release(lock);
    atomic_store(&forking_process, 0); /* pairs with the loads below: publishes the child's restart */
    lock_word_release(&list_lock);
}

/* A handler of the host's may run before ours, and may even start threads. The first to notice does this. */
static void restart_once(void)
{
    int parent = atomic_load(&forking_process);
    if (parent > 0 && atomic_compare_exchange_strong(&forking_process, &parent, RESTARTING)) {
        generation++;
        os_forget_sleepers();
        if (restart_child)
            restart_child(atomic_load_explicit(&forking_thread, memory_order_relaxed));
        give_all_back();
    }
    while (atomic_load(&forking_process) == RESTARTING)
        os_yield();
}

unsigned fork_generation(void)
{
    int parent = atomic_load(&forking_process);
    if (UNLIKELY(parent) && parent != os_process_id())
        restart_once();
    return generation;
}

static bool has_every_lock(void)
{
    uintptr_t forking = atomic_load_explicit(&forking_thread, memory_order_relaxed);
    return UNLIKELY(forking) && forking == os_thread_id();
}

static void install_handlers(void)
{
    handlers_installed = os_on_fork(take_all, give_all_back, restart_once);
}

/* As early as can be. Handlers that are registered later run before we take the locks, and so may also wait
 * for threads that are calling the library. */
__attribute__((constructor(101))) static void install_handlers_once(void)
{
    static os_once_flag once = OS_ONCE_INIT;
    os_once(&once, install_handlers);
}

bool locks_init(void (*in_child)(uintptr_t surviving_thread))
{
    install_handlers_once();
    restart_child = in_child;
    return handlers_installed;
}

void lock_acquire(struct lock *lock)
{
    ASSERT(!lock_is_held(lock));
    if (UNLIKELY(!lock_word_try(lock))) {
        fork_generation();
        if (!has_every_lock())
            lock_word_take(lock);
    }
    IF_CHECKING(note_held(lock, true);)
}

bool lock_try(struct lock *lock)
{
    bool taken = lock_word_try(lock);
    IF_CHECKING(if (taken) note_held(lock, true);)
    return taken;
}

void lock_release(struct lock *lock)
{
    IF_CHECKING(note_held(lock, false);)
    if (!has_every_lock())
        lock_word_release(lock);
}

void lock_init(struct lock *lock)
{
    lock_acquire(&list_lock);
    atomic_init(&lock->state, has_every_lock() ? LOCKED : UNLOCKED);
    lock->next = all_locks;
    lock->link = &all_locks;
    if (all_locks)
        all_locks->link = &lock->next;
    all_locks = lock;
    lock_release(&list_lock);
}

void lock_destroy(struct lock *lock)
{
    lock_acquire(&list_lock);
    *lock->link = lock->next;
    if (lock->next)
        lock->next->link = lock->link;
    lock_release(&list_lock);
}

void wait_unlocked(_Atomic uint32_t *word, uint32_t expected, uint64_t deadline_ns)
{
    ASSERT(!lock_any_is_held());
    fork_generation();
    bool forking = has_every_lock();
    if (forking)
        give_all_back();
    os_wait(word, expected, deadline_ns);
    if (forking)
        take_all();
}

void sleep_unlocked(uint64_t duration_ns)
{
    _Atomic uint32_t never_woken = 0;
    wait_unlocked(&never_woken, 0, os_now_ns() + duration_ns);
}
