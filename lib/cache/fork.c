/* fork() copies only its own thread. So it first takes every lock, and the child gets no cache half changed.
 */
#include "cache/cache.h"

unsigned fork_generation;

static struct os_lock caches_lock;
static canon_cache *caches;
static bool handlers_installed;

static void lock_all(void)
{
    os_lock(&caches_lock);
    for (canon_cache *cache = caches; cache; cache = cache->next_cache)
        os_lock(&cache->lock);
    os_lock(&wait_graph_lock);
}

static void unlock_all(void)
{
    os_unlock(&wait_graph_lock);
    for (canon_cache *cache = caches; cache; cache = cache->next_cache)
        os_unlock(&cache->lock);
    os_unlock(&caches_lock);
}

static void restart_in_child(void)
{
    fork_generation++;
    for (struct thread *thread = thread_first(); thread; thread = thread->next)
        thread->awaited = NULL;
    unlock_all();
}

static void install_handlers(void)
{
    handlers_installed = os_on_fork(lock_all, unlock_all, restart_in_child);
}

/* As early as can be, so that the host's own handlers run before ours take the locks. */
__attribute__((constructor(101))) static void install_handlers_once(void)
{
    static os_once_flag once = OS_ONCE_INIT;
    os_once(&once, install_handlers);
}

bool fork_protect(canon_cache *cache)
{
    install_handlers_once();
    if (!handlers_installed)
        return false;
    os_lock(&caches_lock);
    cache->next_cache = caches;
    caches = cache;
    os_unlock(&caches_lock);
    return true;
}

void fork_forget(canon_cache *cache)
{
    os_lock(&caches_lock);
    canon_cache **link = &caches;
    while (*link && *link != cache)
        link = &(*link)->next_cache;
    if (*link)
        *link = cache->next_cache;
    os_unlock(&caches_lock);
}
