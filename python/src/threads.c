/* What each thread keeps between calls: a few walks, since a writer keeps its memory, and its stack's end. */
#include "walk.h"

#include <pthread.h>
#include <unistd.h>

enum {
    MOST_FREE_WALKS = 4,
    /* Room for the deepest walk or for a tracer's way back here, and then for raising the error. */
    STACK_MARGIN = 256 * 1024
};

struct thread {
    struct walk *free_walks;
    unsigned free_count;
    bool is_prepared;
    uintptr_t stack_end, stack_margin;
};

static _Thread_local struct thread this_thread;
static pthread_key_t exit_key;

/* An idle walk holds no Python object, so this needs no interpreter. */
static void free_walk(struct walk *walk)
{
    canon_args_destroy(walk->writer);
    free(walk);
}

static void end_thread(void *user)
{
    struct thread *thread = user;
    while (thread->free_walks) {
        struct walk *walk = thread->free_walks;
        thread->free_walks = walk->next_free;
        free_walk(walk);
    }
    *thread = (struct thread){0};
}

bool walk_prepare_process(void)
{
    return pthread_key_create(&exit_key, end_thread) == 0 || PyErr_NoMemory();
}

static void find_stack(struct thread *thread)
{
#ifndef __GLIBC__
    if (getpid() == gettid()) /* musl gives the main thread's stack only as far as it has grown */
        return;
#endif
    pthread_attr_t attributes;
    void *end = NULL;
    size_t size = 0;
    if (pthread_getattr_np(pthread_self(), &attributes) == 0) {
        (void)pthread_attr_getstack(&attributes, &end, &size);
        (void)pthread_attr_destroy(&attributes);
    }
    thread->stack_end = (uintptr_t)end;
    thread->stack_margin = size / 4 < STACK_MARGIN ? size / 4 : STACK_MARGIN;
}

/* On another stack than the thread's, such as a fiber's, the difference is huge. */
static bool is_near_the_end(const struct thread *thread, const void *local)
{
    return (uintptr_t)local - thread->stack_end < thread->stack_margin;
}

/* Python's own limit counts calls, and a miss takes far more stack than it allows for. */
static OUT_OF_LINE bool stack_has_grown(struct thread *thread, const void *local)
{
    find_stack(thread); /* the program may have raised its limit */
    if (!is_near_the_end(thread, local))
        return true;
    PyErr_SetString(PyExc_RecursionError, "maximum recursion depth exceeded in a traced function");
    return false;
}

static OUT_OF_LINE bool add_walk(struct thread *thread)
{
    if (!thread->is_prepared) {
        find_stack(thread);
        thread->is_prepared = pthread_setspecific(exit_key, thread) == 0;
    }
    struct walk *walk = calloc(1, sizeof *walk);
    if (!walk || canon_args_create(context, &walk->writer) != CANON_OK) {
        free(walk);
        PyErr_NoMemory();
        return false;
    }
    walk->thread = thread;
    thread->free_walks = walk;
    thread->free_count = 1;
    return true;
}

HOT_INLINE struct walk *walk_begin(const struct rules *rules, enum effort effort, struct tensors *tensors)
{
    struct thread *thread = &this_thread;
    __asm__("" : "+r"(thread)); /* or the compiler asks the loader for the address at each use */
    if (!thread->free_walks && !add_walk(thread))
        return NULL;
    if (is_near_the_end(thread, tensors) && !stack_has_grown(thread, tensors))
        return NULL;
    struct walk *walk = thread->free_walks;
    thread->free_walks = walk->next_free;
    thread->free_count--;
    canon_args_begin(walk->writer, rules->mode);
    walk->rules = rules;
    walk->effort = effort;
    walk->spent = (struct spent){0};
    walk->tensors = tensors;
    tensors->items = tensors->usual;
    tensors->count = 0;
    tensors->capacity = USUAL_TENSORS;
    if (effort != EFFORT_DETAILED || ((walk->paths = PyList_New(0)) && (walk->pins = PyList_New(0))))
        return walk;
    walk_end(walk);
    return NULL;
}

static OUT_OF_LINE void forget_links(struct links *links)
{
    Py_CLEAR(links->values);
    Py_CLEAR(links->numbers);
    links->written = 0;
}

HOT_INLINE void walk_end(struct walk *walk)
{
    Py_CLEAR(walk->paths);
    Py_CLEAR(walk->pins);
    if (walk->extras.values)
        forget_links(&walk->extras);
    if (walk->state.values)
        forget_links(&walk->state);
    struct thread *thread = walk->thread;
    if (thread->free_count == MOST_FREE_WALKS) {
        free_walk(walk);
        return;
    }
    walk->next_free = thread->free_walks;
    thread->free_walks = walk;
    thread->free_count++;
}
