/* A host without jemalloc that loads the library given as its argument, uses it on several threads, and
 * unloads it while they live. Their exit then runs the library's handler, which must still be mapped. */
#include <dlfcn.h>
#include <pthread.h>
#include <sched.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include <canon/intern.h>

enum {
    THREADS = 4
};

/* Declares `name_`, a pointer to the loaded library's `name`. */
#define LOAD(name)                    \
    __typeof__(name) *name##_ = NULL; \
    load(#name, &name##_)

#define CHECK(condition) check(condition, #condition)

static void *library;
static canon_context *context;
static _Atomic int users;
static _Atomic bool is_unloaded;

static void check(bool holds, const char *condition)
{
    if (!holds) {
        fprintf(stderr, "failed: %s\n", condition);
        exit(1);
    }
}

static void load(const char *name, void *out_function)
{
    void *address = dlsym(library, name);
    check(address != NULL, name);
    memcpy(out_function, &address, sizeof address);
}

static void *use_then_outlive(void *unused)
{
    LOAD(canon_intern);
    LOAD(canon_string_release);
    canon_string *string = NULL;
    CHECK(canon_intern_(context, (canon_bytes){"MatMul", 6}, &string) == CANON_OK);
    canon_string_release_(string);
    users++;
    while (!is_unloaded)
        sched_yield();
    return unused;
}

static void load_use_and_unload(const char *path)
{
    void *own_malloc = dlsym(RTLD_DEFAULT, "malloc");
    library = dlopen(path, RTLD_NOW | RTLD_GLOBAL);
    check(library != NULL, library ? "" : dlerror());
    CHECK(dlsym(RTLD_DEFAULT, "malloc") == own_malloc);
    CHECK(dlsym(RTLD_DEFAULT, "mallocx") == NULL);

    LOAD(canon_context_create);
    LOAD(canon_context_allocator_name);
    LOAD(canon_context_destroy);
    CHECK(canon_context_create_(NULL, &context) == CANON_OK);
    CHECK(strcmp(canon_context_allocator_name_(context), "malloc") == 0);

    users = 0;
    is_unloaded = false;
    pthread_t threads[THREADS];
    for (int i = 0; i < THREADS; i++)
        CHECK(pthread_create(&threads[i], NULL, use_then_outlive, NULL) == 0);
    while (users < THREADS)
        sched_yield();
    CHECK(canon_context_destroy_(context) == CANON_OK);
    CHECK(dlclose(library) == 0);
    is_unloaded = true;
    for (int i = 0; i < THREADS; i++)
        CHECK(pthread_join(threads[i], NULL) == 0);
}

int main(int argc, char **argv)
{
    CHECK(argc == 2);
    load_use_and_unload(argv[1]);
    load_use_and_unload(argv[1]); /* it works again after dlclose() */
    return 0;
}
