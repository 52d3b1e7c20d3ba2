/* All versions of libprotobuf export the same names, and two that see each other crash as they load. A host
 * of TensorFlow has one already. So the shared library does not link libprotobuf: protobuf.cc is a module
 * beside it, which is loaded for the first text, and hidden from the host. A static library simply calls it.
 */
#include "module.h"

#ifdef TEXT_MODULE

#include <dlfcn.h>
#include <limits.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>

#include "files.h"

#ifndef RTLD_DEEPBIND
#define RTLD_DEEPBIND 0
#endif

static char own_path[PATH_MAX];

/* At once, because the loader may know the library by a path that is relative to the current folder. */
__attribute__((constructor)) static void find_own_path(void)
{
    Dl_info own;
    if (!dladdr(own_path, &own) || !realpath(own.dli_fname, own_path))
        own_path[0] = '\0';
}

static bool host_has_another_protobuf(void)
{
    /* google::protobuf::internal::OnShutdownRun(), which every version has and every use of one pulls in. */
    static const char name[] = "_ZN6google8protobuf8internal13OnShutdownRunEPFvPKvES3_";
    void *hosts = dlsym(RTLD_DEFAULT, name);
    void *library = hosts ? dlopen(PROTOBUF_SONAME, RTLD_LAZY | RTLD_NOLOAD) : NULL;
    if (!library)
        return hosts != NULL;
    bool is_another = dlsym(library, name) != hosts;
    dlclose(library);
    return is_another;
}

typedef canon_status converter(struct protobuf_request *request);

static converter *load(struct job *job)
{
    /* Names are bound at once, so that a protobuf which comes later cannot take them. */
    int flags = RTLD_NOW | RTLD_LOCAL | RTLD_NODELETE;
    if (host_has_another_protobuf()) {
        /* Only then, since it also hides the host's `operator new`. A sanitizer ends the process for it. */
        if (!RTLD_DEEPBIND || dlsym(RTLD_DEFAULT, "__sanitizer_print_stack_trace"))
            job_fail(job, CANON_UNSUPPORTED, 0,
                     "text needs %s, which a sanitizer or this C library cannot keep apart from the "
                     "program's own protobuf; build canon with that one, or use a binary model",
                     PROTOBUF_SONAME);
        flags |= RTLD_DEEPBIND;
    }
    const char *path = *own_path ? path_in(job, parent_of(job, own_path), TEXT_MODULE) : TEXT_MODULE;
    void *module = dlopen(path, flags);
    void *symbol = module ? dlsym(module, "protobuf_convert") : NULL;
    if (!symbol)
        job_fail(job, CANON_UNSUPPORTED, 0, "cannot load what reads and writes text: %s", dlerror());
    converter *convert = NULL;
    memcpy(&convert, &symbol, sizeof convert);
    return convert;
}

#endif

canon_status module_convert(struct job *job, struct protobuf_request *request)
{
#ifdef TEXT_MODULE
    /* Threads that race load the same module. The store pairs with the load, for what loading wrote. */
    static converter *_Atomic loaded;
    converter *convert = atomic_load(&loaded);
    if (!convert) {
        convert = load(job);
        atomic_store(&loaded, convert);
    }
    return convert(request);
#else
    (void)job;
    return protobuf_convert(request);
#endif
}
