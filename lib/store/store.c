#include "store.h"

#include <stdio.h>
#include <string.h>

#include "checksum.h"
#include "entry.h"
#include "process.h"

#define DEFAULT_WAIT (60 * SECOND)
#define DEFAULT_TIMEOUT SECOND
#define DEFAULT_MAX_BYTES (UINT64_C(1) << 30)
#define MAX_SPARE_BYTES (256 << 10)
#define QUIET_AFTER_ERROR (60 * SECOND)

static canon_status adopt_backend(const canon_store_layer *options, size_t index, struct store_layer *out,
                                  canon_error *error)
{
    canon_store_backend *backend = &out->backend;
    if (options->location)
        return store_fail(error, CANON_INVALID_ARGUMENT, "a layer has both a location and a backend");
    if (!store_read_sized(backend, sizeof *backend, options->backend))
        return store_fail(error, CANON_INVALID_ARGUMENT,
                          "a backend's `size` is not set, or is a later release's");
    if (!backend->load || (!backend->save && !options->read_only) || !backend->lease != !backend->release)
        return store_fail(error, CANON_INVALID_ARGUMENT,
                          "a backend needs `load`, `save` unless it is read-only, and both or neither of "
                          "`lease` and `release`");
    snprintf(out->place, sizeof out->place, "layer %zu", index);
    return CANON_OK;
}

static canon_status create_layer(canon_store *store, const void *given, canon_error *error)
{
    canon_store_layer options;
    if (!store_read_sized(&options, sizeof options, given))
        return store_fail(error, CANON_INVALID_ARGUMENT,
                          "a layer's `size` is not set, or is a later release's");
    if (!options.max_bytes)
        options.max_bytes = DEFAULT_MAX_BYTES;
    if (!options.timeout_ns)
        options.timeout_ns = DEFAULT_TIMEOUT;
    struct store_layer *layer = &store->layers[store->layer_count];
    layer->read_only = options.read_only;

    if (options.backend)
        return adopt_backend(&options, store->layer_count, layer, error);
    if (options.location && !options.location[0])
        return store_fail(error, CANON_INVALID_ARGUMENT,
                          "a location is empty; NULL gives the default folder");
    if (options.max_bytes == CANON_ZERO_BOUND)
        return store_fail(error, CANON_INVALID_ARGUMENT, "a layer has no zero bound; make it read-only");
    if (options.timeout_ns == CANON_NO_WAIT)
        return store_fail(error, CANON_INVALID_ARGUMENT, "a layer's timeout cannot be CANON_NO_WAIT");
    if (!options.location || !store_is_url(options.location))
        return folder_create(&store->allocator, &options, layer, error);
#ifdef CANON_HAS_HIREDIS
    return server_create(&store->allocator, &options, store->options.wait_ns, layer, error);
#else
    return store_fail(error, CANON_UNSUPPORTED,
                      "a URL needs hiredis, which this build of the store is without");
#endif
}

/* A miss would wait for its own lease in a place that is there twice. */
static canon_status refuse_repeats(const canon_store *store, canon_error *error)
{
    for (const struct store_layer *a = store->layers; a < store->layers + store->layer_count; a++) {
        bool is_cut_short = strlen(a->place) == sizeof a->place - 1;
        for (const struct store_layer *b = store->layers; b < a && !is_cut_short; b++)
            if (!a->read_only && !b->read_only && strcmp(a->place, b->place) == 0)
                return store_fail(error, CANON_INVALID_ARGUMENT, "two layers are the same place: %s",
                                  a->place);
    }
    return CANON_OK;
}

static canon_status create_layers(canon_store *store, canon_error *error)
{
    canon_store_layer only = {sizeof only, .location = store->options.location};
    const canon_store_layer *layers = store->options.layer_count ? store->options.layers : &only;
    size_t count = store->options.layer_count ? store->options.layer_count : 1;
    for (; store->layer_count < count; store->layer_count++) {
        /* The caller's structs may be of another release, so their own size is the stride. */
        canon_status status =
            create_layer(store, (const char *)layers + store->layer_count * layers->size, error);
        if (status != CANON_OK)
            return status;
    }
    return refuse_repeats(store, error);
}

/* What is wrong with the options, or NULL. */
static const char *fault_in(const canon_store_options *options)
{
    if (!options->salt.size || !options->salt.data)
        return "a store needs a salt, such as the compiler's version and target";
    if (!options->dump || !options->load)
        return "a store needs both `dump` and `load`";
    if (!options->layers != !options->layer_count)
        return "`layers` and `layer_count` go together";
    if (options->layers && options->location)
        return "a store has either a location or layers";
    return NULL;
}

static canon_status read_options(const canon_store_options *given, canon_store_options *out,
                                 canon_error *error)
{
    if (!store_read_sized(out, sizeof *out, given))
        return store_fail(error, CANON_INVALID_ARGUMENT, "a store needs options, with their `size` set");
    const char *fault = fault_in(out);
    if (fault)
        return store_fail(error, CANON_INVALID_ARGUMENT, "%s", fault);
    if (out->salt.size > MAX_SALT_BYTES)
        return store_fail(error, CANON_LIMIT, "a salt has at most %d bytes", MAX_SALT_BYTES);
    if (out->layer_count > CANON_STORE_MAX_LAYERS)
        return store_fail(error, CANON_LIMIT, "a store has at most %d layers", CANON_STORE_MAX_LAYERS);
    if (!out->wait_ns)
        out->wait_ns = DEFAULT_WAIT;
    /* A builder cannot ask again later, so it builds and saves as at any deadline. */
    if (out->wait_ns == CANON_NO_WAIT)
        out->wait_ns = 1;
    if (!out->max_entry_bytes)
        out->max_entry_bytes = DEFAULT_MAX_ENTRY_BYTES;
    if (out->max_entry_bytes > MAX_ENTRY_BYTES)
        out->max_entry_bytes = MAX_ENTRY_BYTES;
    return CANON_OK;
}

canon_status canon_store_create(canon_context *context, canon_cache *cache,
                                const canon_store_options *options, canon_store **out_store,
                                canon_error *error)
{
    if (out_store)
        *out_store = NULL;
    if (!context || !out_store)
        return store_fail(error, CANON_INVALID_ARGUMENT,
                          "a store needs a context, and a place for its handle");
    canon_store_options own;
    canon_status status = read_options(options, &own, error);
    if (status != CANON_OK)
        return status;

    canon_allocator allocator = canon_context_allocator(context);
    canon_store *store =
        store_process_init() ? store_allocate(&allocator, sizeof *store + own.salt.size) : NULL;
    if (!store)
        return store_fail(error, CANON_NO_MEMORY, "out of memory");
    store->context = context;
    store->cache = cache;
    store->allocator = allocator;
    store->options = own;
    store->options.salt.data = memcpy(store + 1, own.salt.data, own.salt.size);
    store->salt_checksum = store_checksum(own.salt.data, own.salt.size);
    status = create_layers(store, error);
    if (status == CANON_OK)
        *out_store = store;
    else
        canon_store_destroy(store);
    return status;
}

canon_status canon_store_destroy(canon_store *store)
{
    if (!store)
        return CANON_OK;
    if (store->lease_count)
        return CANON_BUSY;
    for (size_t i = 0; i < store->layer_count; i++)
        if (store->layers[i].destroy)
            store->layers[i].destroy(store->layers[i].backend.user);
    sink_free(&store->spare);
    canon_allocator allocator = store->allocator;
    store_free(&allocator, store, sizeof *store + store->options.salt.size);
    return CANON_OK;
}

canon_status store_name_key(const canon_store *store, const canon_key *key, canon_fingerprint *out_name,
                            canon_error *error)
{
    canon_fingerprint fingerprint;
    canon_status status = canon_key_fingerprint(store->context, key, &fingerprint, error);
    if (status == CANON_OK)
        *out_name = store_entry_name(store->salt_checksum, fingerprint);
    return status;
}

void store_add_miss(canon_store *store, struct store_miss *miss)
{
    store_process_lock();
    miss->next = store->misses;
    miss->link = &store->misses;
    if (miss->next)
        miss->next->link = &miss->next;
    store->misses = miss;
    store_process_unlock();
}

void store_remove_miss(struct store_miss *miss)
{
    store_process_lock();
    if (miss->link)
        *miss->link = miss->next;
    if (miss->next)
        miss->next->link = miss->link;
    store_process_unlock();
}

bool store_miss_is_invalidated(const struct store_miss *miss)
{
    store_process_lock();
    bool is_invalidated = miss->is_invalidated;
    store_process_unlock();
    return is_invalidated;
}

canon_status store_remove_entry(canon_store *store, struct store_layer *layer, const canon_key *key,
                                const canon_fingerprint *name, canon_error *error)
{
    canon_error detail = {0};
    canon_status status = layer->backend.remove
                              ? layer->backend.remove(layer->backend.user, name, &detail)
                              : store_fail(&detail, CANON_UNSUPPORTED, "the backend cannot remove entries");
    if (status == CANON_OK || status == CANON_NOT_FOUND)
        return CANON_OK;
    store_report_error(store, layer, key, status, &detail);
    return store_fail(error, status, "%s", detail.message);
}

/* The farthest layer goes first, and the misses are marked before each. So a load that has read the entry
 * from a farther layer is marked before the nearer ones are emptied, and leaves no copy in them. */
static canon_status invalidate_name(canon_store *store, const canon_key *key, const canon_fingerprint *name,
                                    canon_error *error)
{
    canon_status first = CANON_OK;
    for (size_t i = store->layer_count; i-- > 0;) {
        if (store->layers[i].read_only)
            continue;
        store_process_lock();
        for (struct store_miss *miss = store->misses; miss; miss = miss->next)
            miss->is_invalidated |= memcmp(&miss->name, name, sizeof *name) == 0;
        store_process_unlock();
        canon_status status =
            store_remove_entry(store, &store->layers[i], key, name, first == CANON_OK ? error : NULL);
        if (first == CANON_OK)
            first = status;
    }
    return first;
}

canon_status canon_store_invalidate(canon_store *store, const canon_key *key, canon_error *error)
{
    if (!store || !key)
        return store_fail(error, CANON_INVALID_ARGUMENT, "invalidating needs a store and a key");
    canon_key *spelled;
    canon_status status = canon_key_copy(store->context, key, &spelled, error);
    if (status != CANON_OK)
        return status;
    canon_fingerprint name;
    status = store_name_key(store, key, &name, NULL);
    if (status == CANON_OK) {
        status = invalidate_name(store, spelled, &name, error);
    } else {
        /* A key that holds a token was never stored. */
        status = status == CANON_UNSUPPORTED ? CANON_OK
                                             : store_fail(error, status, "%s", canon_status_text(status));
    }
    canon_key_free(spelled);
    return status;
}

static canon_store_sink empty_sink(const canon_store *store)
{
    return (canon_store_sink){.allocator = &store->allocator, .limit = store->options.max_entry_bytes};
}

canon_store_sink store_take_sink(canon_store *store)
{
    canon_store_sink sink = empty_sink(store);
    store_process_lock();
    if (store->spare.data)
        sink = store->spare;
    store->spare.data = NULL;
    store_process_unlock();
    return sink;
}

void store_return_sink(canon_store *store, canon_store_sink *sink)
{
    sink->size = 0;
    sink->status = CANON_OK;
    store_process_lock();
    if (!store->spare.data && sink->capacity <= MAX_SPARE_BYTES) {
        store->spare = *sink;
        *sink = empty_sink(store);
    }
    store_process_unlock();
    sink_free(sink);
}

void store_count(uint64_t *counter, uint64_t amount)
{
    store_process_lock();
    *counter += amount;
    store_process_unlock();
}

void store_report(const canon_store *store, canon_event event)
{
    event.size = sizeof event;
    if (store->cache)
        canon_cache_report(store->cache, &event);
}

void store_report_error(canon_store *store, struct store_layer *layer, const canon_key *key,
                        canon_status status, canon_error *error)
{
    store_locate_error(error, status, layer ? layer->place : "the store");
    uint64_t now = store_monotonic_ns(), *quiet_until = layer ? &layer->quiet_until : &store->quiet_until;
    store_process_lock();
    store->stats.errors++;
    store->stats.last_error = *error;
    bool is_due = now >= *quiet_until;
    if (is_due)
        *quiet_until = now + QUIET_AFTER_ERROR;
    store_process_unlock();
    if (is_due)
        store_report(store, (canon_event){.kind = CANON_EVENT_STORE_ERROR, status, key, .error = error});
}

canon_status canon_store_get_stats(canon_store *store, canon_store_stats *out_stats)
{
    if (!store)
        return CANON_INVALID_ARGUMENT;
    store_process_lock();
    canon_store_stats stats = store->stats;
    store_process_unlock();
    return store_write_sized(out_stats, &stats, sizeof stats) ? CANON_OK : CANON_INVALID_ARGUMENT;
}
