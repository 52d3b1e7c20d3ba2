/* The layer that passes each call to a backend of the host's. */
#include <stdio.h>

#include "layer.h"
#include "sink.h"

struct backend {
    canon_store_backend host;
    const canon_allocator *allocator;
};

static canon_status backend_load(void *self, struct layer_reading *reading, canon_error *error)
{
    const canon_store_backend *host = self;
    return host->load(host->user, reading->name, reading->sink->limit, reading->sink, error);
}

static canon_status backend_save(void *self, const struct layer_entry *entry, canon_error *error)
{
    const canon_store_backend *host = self;
    canon_status status = host->save(host->user, entry->name, (canon_bytes){entry->data, entry->size}, error);
    return status == CANON_CONFLICT ? CANON_IO_ERROR : status; /* from the host, that is a failure */
}

static canon_status backend_remove(void *self, const canon_fingerprint *name, canon_error *error)
{
    const canon_store_backend *host = self;
    if (!host->remove)
        return store_fail(error, CANON_UNSUPPORTED, "the backend cannot remove entries");
    return host->remove(host->user, name, error);
}

static canon_status backend_lease(void *self, const canon_fingerprint *name, struct layer_lease *out,
                                  canon_error *error)
{
    const canon_store_backend *host = self;
    out->holder = (uintptr_t)host->user;
    return host->lease(host->user, name, &out->handle, error);
}

static void backend_release(void *self, const canon_fingerprint *name, void *handle)
{
    const canon_store_backend *host = self;
    host->release(host->user, name, handle);
}

static void backend_destroy(void *self)
{
    struct backend *backend = self;
    store_free(backend->allocator, backend, sizeof *backend);
}

canon_status backend_create(const struct layer_plan *plan, struct store_layer *out, canon_error *error)
{
    const canon_store_backend *host = plan->options.backend;
    if (plan->options.location)
        return store_fail(error, CANON_INVALID_ARGUMENT, "a layer has both a location and a backend");
    if (!HAS_OWN_SIZE(host))
        return store_fail(error, CANON_INVALID_ARGUMENT, "a backend's `size` is not its sizeof");
    if (!host->load || (!host->save && !plan->options.read_only) || !host->lease != !host->release)
        return store_fail(error, CANON_INVALID_ARGUMENT,
                          "a backend needs `load`, `save` unless it is read-only, and both or neither of "
                          "`lease` and `release`");
    struct backend *backend = store_allocate(plan->allocator, sizeof *backend);
    if (!backend)
        return store_fail(error, CANON_NO_MEMORY, "out of memory");
    *backend = (struct backend){*host, plan->allocator};
    *out = (struct store_layer){.self = backend,
                                .load = backend_load,
                                .save = backend_save,
                                .remove = backend_remove,
                                .lease = host->lease ? backend_lease : NULL,
                                .release = backend_release,
                                .destroy = backend_destroy};
    snprintf(out->place, sizeof out->place, "layer %zu", plan->index);
    return CANON_OK;
}
