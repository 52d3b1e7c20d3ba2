#include "store.h"

#include "process.h"

#define MAX_SPARE_BYTES (256 << 10)
#define QUIET_AFTER_ERROR (60 * SECOND)

canon_status store_name_key(const canon_store *store, const canon_key *key, struct entry_names *out,
                            canon_error *error)
{
    canon_fingerprint fingerprint;
    canon_status status = canon_key_fingerprint(store->context, key, &fingerprint, error);
    if (status != CANON_OK)
        return status;
    out->untyped = store_entry_name(store->salt_checksum, fingerprint);
    out->own = store_entry_typed_name(out->untyped, store->options.type);
    return CANON_OK;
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
    if (!store || !HAS_OWN_SIZE(out_stats))
        return CANON_INVALID_ARGUMENT;
    store_process_lock();
    *out_stats = store->stats;
    store_process_unlock();
    return CANON_OK;
}
