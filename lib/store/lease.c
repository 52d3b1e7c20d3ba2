/* One miss on its way through the layers: load, or else take the leases, look again, and save what is built.
 *
 * Leases are taken in the order of the layers. With a folder in front of a server, the processes of a machine
 * thus wait at their folder, and only one of them asks the server. A waiter polls, since neither a lock on a
 * file nor a key on a server can be waited for with a deadline. It looks for the entry at each turn, so that
 * all waiters load side by side, and need not take the lease one after another. */
#include <string.h>

#include "checksum.h"
#include "entry.h"
#include "process.h"
#include "store.h"

/* What one miss knows of one layer. */
struct visit {
    bool is_leased;
    bool is_unreadable; /* so one failure or one deadline is not repeated at each look */
    bool has_rejected;
    canon_fingerprint rejected; /* the checksum of those bytes, which are not judged twice */
    void *lease;
};

struct canon_store_lease {
    canon_store *store;
    canon_string *encoding;
    canon_key *key; /* spelled out */
    struct store_miss miss;
    uint64_t build_began;
    struct visit visits[CANON_STORE_MAX_LAYERS];
};

/* A miss that is still looking. Its lease goes to the caller only if it finds nothing. */
struct search {
    canon_store_lease *lease;
    const canon_key *key;
    canon_result *result;
    uint64_t wait_began; /* 0 unless it has waited */
};

static void clear_error(canon_error *error)
{
    error->offset = 0;
    error->code = 0;
    error->message[0] = '\0';
}

static bool is_same(canon_bytes a, canon_bytes b)
{
    return a.size == b.size && memcmp(a.data, b.data, a.size) == 0;
}

/* Saves to the first `count` layers, and returns whether any took the entry. */
static bool save_to_layers(canon_store_lease *lease, const canon_key *key, size_t count, canon_bytes entry)
{
    bool is_saved = false;
    for (struct store_layer *layer = lease->store->layers; count--; layer++) {
        if (layer->read_only || store_miss_is_invalidated(&lease->miss))
            continue;
        canon_error error = {0};
        canon_status status = layer->backend.save(layer->backend.user, &lease->miss.name, entry, &error);
        if (status != CANON_OK && status != CANON_BUSY)
            store_report_error(lease->store, layer, key, status, &error);
        /* An invalidation marks the miss and then removes, so one of us removes after the save. */
        if (status == CANON_OK && store_miss_is_invalidated(&lease->miss))
            store_remove_entry(lease->store, layer, key, &lease->miss.name, NULL);
        is_saved |= status == CANON_OK;
    }
    return is_saved;
}

static void end_wait(struct search *search, canon_status status)
{
    if (!search->wait_began)
        return;
    canon_store *store = search->lease->store;
    uint64_t waited = store_monotonic_ns() - search->wait_began;
    search->wait_began = 0;
    store_process_lock();
    store->stats.waits++;
    store->stats.timeouts += status == CANON_TIMED_OUT;
    store->stats.wait_ns += waited;
    store_process_unlock();
    store_report(store,
                 (canon_event){.kind = CANON_EVENT_STORE_WAITED, status, search->key, .duration_ns = waited});
}

/* Gives the entry to the host. CANON_NOT_FOUND if it has expired; any other failure is a rejection. */
static canon_status accept_entry(struct search *search, canon_bytes bytes, canon_error *error)
{
    canon_store *store = search->lease->store;
    struct stored_entry entry;
    canon_status status = store_entry_read(bytes, &entry, error);
    if (status != CANON_OK)
        return status;
    if (!is_same(entry.key, canon_string_bytes(search->lease->encoding)) ||
        !is_same(entry.salt, store->options.salt))
        return store_fail(error, CANON_CONFLICT, "the entry belongs to another key or salt");

    /* A copy, so that a loader which refuses leaves nothing behind for the builder. */
    canon_result result = *search->result;
    if (!store_entry_is_fresh(&entry.header, store_wall_ns(), &result.ttl_ns))
        return CANON_NOT_FOUND;
    result.bytes = entry.header.bytes;
    result.cost = entry.header.cost;
    result.keep = (canon_keep)entry.header.keep;
    status = store->options.load(store->options.user, search->key, entry.value, &result, error);
    if (status != CANON_OK) {
        store_locate_error(error, status, "the loader refused the entry");
        return status == CANON_NOT_FOUND ? CANON_MALFORMED : status;
    }
    *search->result = result;

    end_wait(search, CANON_OK);
    store_process_lock();
    store->stats.loads++;
    store->stats.loaded_bytes += bytes.size;
    store->stats.build_ns_saved += entry.header.build_ns;
    store_process_unlock();
    store_report(store, (canon_event){.kind = CANON_EVENT_STORE_LOADED,
                                      .key = search->key,
                                      .duration_ns = entry.header.build_ns,
                                      .bytes = bytes.size});
    return CANON_OK;
}

static void report_rejection(const struct search *search, size_t index, canon_status status, size_t size,
                             canon_error *error)
{
    canon_store *store = search->lease->store;
    store_locate_error(error, status, store->layers[index].place);
    store_count(&store->stats.rejections, 1);
    store_report(store,
                 (canon_event){
                     .kind = CANON_EVENT_STORE_REJECTED, status, search->key, .bytes = size, .error = error});
}

/* Layers hold copies of one entry, and a waiter reads it at each turn. */
static bool was_rejected(const canon_store_lease *lease, canon_bytes bytes)
{
    for (const struct visit *visit = lease->visits; visit < lease->visits + lease->store->layer_count;
         visit++) {
        if (!visit->has_rejected)
            continue;
        canon_fingerprint checksum = store_checksum(bytes.data, bytes.size);
        if (memcmp(&checksum, &visit->rejected, sizeof checksum) == 0)
            return true;
    }
    return false;
}

static bool judge_entry(struct search *search, size_t index, canon_bytes bytes, canon_error *error)
{
    struct visit *visit = &search->lease->visits[index];
    if (was_rejected(search->lease, bytes))
        return false;
    canon_status status = accept_entry(search, bytes, error);
    if (status != CANON_OK && status != CANON_NOT_FOUND) {
        visit->has_rejected = true;
        visit->rejected = store_checksum(bytes.data, bytes.size);
        report_rejection(search, index, status, bytes.size, error);
    }
    return status == CANON_OK;
}

static bool load_from_layer(struct search *search, size_t index)
{
    canon_store *store = search->lease->store;
    struct store_layer *layer = &store->layers[index];
    struct visit *visit = &search->lease->visits[index];
    if (visit->is_unreadable)
        return false;
    canon_store_sink sink = store_take_sink(store);
    canon_error error;
    clear_error(&error);
    canon_status status =
        layer->backend.load(layer->backend.user, &search->lease->miss.name, sink.limit, &sink, &error);
    if (sink.status != CANON_OK)
        status = sink.status;

    bool is_loaded = status == CANON_OK && judge_entry(search, index, sink_bytes(&sink), &error);
    if (is_loaded) {
        save_to_layers(search->lease, search->key, index, sink_bytes(&sink));
    } else if (status == CANON_LIMIT && !visit->has_rejected) {
        visit->has_rejected = true;
        store_fail(&error, status, "the entry is larger than the limit of %zu bytes", sink.limit);
        report_rejection(search, index, status, 0, &error);
    } else if (status != CANON_OK && status != CANON_NOT_FOUND && status != CANON_LIMIT) {
        visit->is_unreadable = true;
        store_report_error(store, layer, search->key, status, &error);
    }
    store_return_sink(store, &sink);
    return is_loaded;
}

/* Looks in the layers from `first` up to `end`, but not `end`. */
static bool load_from_layers(struct search *search, size_t first, size_t end)
{
    for (size_t i = first; i < end; i++)
        if (load_from_layer(search, i))
            return true;
    return false;
}

/* Whether another process holds the layer's lease. A layer that fails is passed by. */
static bool lease_is_busy(struct search *search, size_t index)
{
    struct store_layer *layer = &search->lease->store->layers[index];
    struct visit *visit = &search->lease->visits[index];
    /* Waiting is of no use where the entry could not be read. */
    if (layer->read_only || !layer->backend.lease || visit->is_unreadable)
        return false;
    canon_error error = {0};
    canon_status status =
        layer->backend.lease(layer->backend.user, &search->lease->miss.name, &visit->lease, &error);
    visit->is_leased = status == CANON_OK;
    if (status != CANON_OK && status != CANON_BUSY)
        store_report_error(search->lease->store, layer, search->key, status, &error);
    return status == CANON_BUSY;
}

/* Returns as canon_store_begin() does. */
static canon_status load_or_lease(struct search *search, uint64_t wait_ns)
{
    size_t count = search->lease->store->layer_count;
    if (load_from_layers(search, 0, count))
        return CANON_OK;
    uint64_t deadline = store_deadline(wait_ns);
    for (size_t i = 0; i < count; i++) {
        while (lease_is_busy(search, i)) {
            if (wait_ns == CANON_NO_WAIT)
                return CANON_BUSY;
            if (!search->wait_began)
                search->wait_began = store_monotonic_ns();
            if (!store_pause(search->wait_began, deadline)) {
                end_wait(search, CANON_TIMED_OUT);
                return load_from_layers(search, 0, count) ? CANON_OK : CANON_NOT_FOUND;
            }
            if (load_from_layer(search, i))
                return CANON_OK;
        }
        /* The last holder may have saved between our look and our lease. */
        if (search->lease->visits[i].is_leased && load_from_layer(search, i))
            return CANON_OK;
    }
    end_wait(search, CANON_OK);
    return CANON_NOT_FOUND;
}

static void free_lease(canon_store_lease *lease)
{
    canon_store *store = lease->store;
    for (size_t i = store->layer_count; i-- > 0;) {
        const canon_store_backend *backend = &store->layers[i].backend;
        if (lease->visits[i].is_leased)
            backend->release(backend->user, &lease->miss.name, lease->visits[i].lease);
    }
    store_remove_miss(&lease->miss);
    canon_key_free(lease->key);
    canon_string_release(lease->encoding);
    store_free(&store->allocator, lease, sizeof *lease);
    store->lease_count--; /* last, since another thread may then destroy the store and the context */
}

/* Gives the lease its own copy of the key. False if there is no memory. */
static bool begin_build(canon_store_lease *lease, const canon_key *key)
{
    canon_store *store = lease->store;
    store_count(&store->stats.misses, 1);
    if (!lease->key && canon_key_copy(store->context, key, &lease->key, NULL) != CANON_OK) {
        store_report_error(store, NULL, key, CANON_NO_MEMORY, &(canon_error){0});
        return false;
    }
    lease->build_began = store_monotonic_ns();
    return true;
}

/* Fills in the lease's name and encoding. CANON_NOT_FOUND if the build must go on without the store. */
static canon_status identify_key(canon_store_lease *lease, const canon_key *key)
{
    canon_store *store = lease->store;
    canon_error error;
    canon_status status = canon_key_intern(store->context, key, &lease->encoding, &error);
    if (status == CANON_OK && key->interned)
        status = canon_key_copy(store->context, key, &lease->key, &error);
    if (status == CANON_OK)
        status = store_name_key(store, &(canon_key){.interned = lease->encoding}, &lease->miss.name, &error);
    const canon_key *spelled = key->interned ? lease->key : key;
    if (status == CANON_UNSUPPORTED) {
        store_fail(&error, status, "the key holds a token, which means nothing to another process");
        store_count(&store->stats.token_keys, 1);
        store_report(store,
                     (canon_event){.kind = CANON_EVENT_STORE_SKIPPED, status, spelled, .error = &error});
        return CANON_NOT_FOUND;
    }
    if (status == CANON_NO_MEMORY) {
        store_report_error(store, NULL, spelled, status, &error);
        return CANON_NOT_FOUND;
    }
    return status;
}

canon_status canon_store_begin(canon_store *store, const canon_key *key, uint64_t wait_ns,
                               canon_result *result, canon_store_lease **out_lease)
{
    if (out_lease)
        *out_lease = NULL;
    canon_result own;
    if (!store || !key || !out_lease || !store_read_sized(&own, sizeof own, result))
        return CANON_INVALID_ARGUMENT;
    own.size = sizeof own;

    canon_store_lease *lease = store_allocate(&store->allocator, sizeof *lease);
    if (!lease) {
        store_report_error(store, NULL, key->interned ? NULL : key, CANON_NO_MEMORY, &(canon_error){0});
        return CANON_NOT_FOUND;
    }
    lease->store = store;
    store->lease_count++;
    canon_status status = identify_key(lease, key);
    if (status == CANON_OK) {
        store_add_miss(store, &lease->miss);
        struct search search = {lease, lease->key ? lease->key : key, &own, 0};
        status = load_or_lease(&search, wait_ns ? wait_ns : store->options.wait_ns);
        if (status == CANON_NOT_FOUND && begin_build(lease, search.key))
            *out_lease = lease;
    }
    if (status == CANON_OK)
        store_write_sized(result, &own, sizeof own);
    if (!*out_lease)
        free_lease(lease);
    return status;
}

/* CANON_UNSUPPORTED means that the value is not for the store. */
static canon_status write_entry(const canon_store_lease *lease, const canon_result *result, uint64_t build_ns,
                                canon_store_sink *sink, canon_error *error)
{
    const canon_store_options *options = &lease->store->options;
    if (result->keep != CANON_KEEP_EVICTABLE && result->keep != CANON_KEEP_ALWAYS)
        return store_fail(error, CANON_UNSUPPORTED, "the value is not to be kept");
    if (store_miss_is_invalidated(&lease->miss))
        return store_fail(error, CANON_UNSUPPORTED, "the key was invalidated during the build");
    struct entry_header header = {.keep = result->keep,
                                  .bytes = result->bytes,
                                  .cost = result->cost,
                                  .ttl_ns = result->ttl_ns,
                                  .build_ns = build_ns,
                                  .saved_ns = store_wall_ns()};
    store_entry_begin(sink);
    canon_status status = options->dump(options->user, lease->key, result->value, sink, error);
    if (status != CANON_OK && sink->status == CANON_OK) {
        store_locate_error(error, status, "`dump` did not write the value");
        return status;
    }
    status = store_entry_finish(sink, header, canon_string_bytes(lease->encoding), options->salt);
    if (status == CANON_LIMIT)
        store_fail(error, status, "the entry would be larger than the limit of %zu bytes", sink->limit);
    return status;
}

static void save_result(canon_store_lease *lease, const canon_result *given)
{
    canon_store *store = lease->store;
    uint64_t build_ns = store_monotonic_ns() - lease->build_began;
    canon_store_sink sink = store_take_sink(store);
    canon_error error = {0};
    canon_result result;
    canon_status status = store_read_sized(&result, sizeof result, given)
                              ? write_entry(lease, &result, build_ns, &sink, &error)
                              : store_fail(&error, CANON_INVALID_ARGUMENT, "a result's `size` is not set");
    if (status == CANON_UNSUPPORTED || sink.status == CANON_LIMIT) {
        store_count(&store->stats.skips, 1);
        store_report(store,
                     (canon_event){.kind = CANON_EVENT_STORE_SKIPPED, status, lease->key, .error = &error});
    } else if (status != CANON_OK) {
        store_report_error(store, NULL, lease->key, status, &error);
    } else if (save_to_layers(lease, lease->key, store->layer_count, sink_bytes(&sink))) {
        store_count(&store->stats.saves, 1);
        store_count(&store->stats.saved_bytes, sink.size);
        store_report(store, (canon_event){.kind = CANON_EVENT_STORE_SAVED,
                                          .key = lease->key,
                                          .duration_ns = build_ns,
                                          .bytes = sink.size});
    }
    store_return_sink(store, &sink);
}

static bool has_writable_layer(const canon_store *store)
{
    for (size_t i = 0; i < store->layer_count; i++)
        if (!store->layers[i].read_only)
            return true;
    return false;
}

void canon_store_end(canon_store_lease *lease, const canon_result *result)
{
    if (!lease)
        return;
    if (result && has_writable_layer(lease->store))
        save_result(lease, result);
    free_lease(lease);
}

canon_status canon_store_build(void *stored_builder, const canon_key *key, canon_result *result,
                               canon_error *error)
{
    const canon_stored_builder *stored = stored_builder;
    if (!stored || !stored->store || !stored->build)
        return store_fail(error, CANON_INVALID_ARGUMENT, "a stored builder needs a store and a builder");
    canon_store_lease *lease;
    canon_status status = canon_store_begin(stored->store, key, 0, result, &lease);
    if (status != CANON_NOT_FOUND)
        return status;
    status = stored->build(stored->user, key, result, error);
    canon_store_end(lease, status == CANON_OK ? result : NULL);
    return status;
}
