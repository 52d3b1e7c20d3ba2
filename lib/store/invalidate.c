/* Forgetting, as the host asks of the store or of its cache. */
#include "process.h"
#include "store.h"

canon_status store_remove_entry(canon_store *store, struct store_layer *layer, const canon_key *key,
                                const canon_fingerprint *name, canon_error *error)
{
    canon_error detail = {0};
    canon_status status = layer->remove(layer->self, name, &detail);
    if (status == CANON_OK || status == CANON_NOT_FOUND)
        return CANON_OK;
    store_report_error(store, layer, key, status, &detail);
    return store_fail(error, status, "%s", detail.message);
}

/* The farthest layer goes first. A load that has read the entry there has read the marks of the nearer layers
 * before, so it can leave no copy in them. */
static canon_status remove_everywhere(canon_store *store, const canon_key *key,
                                      const struct entry_names *names, canon_error *error)
{
    /* Noted first for the saves of this process that are under way, and last for those that begin meanwhile.
     */
    forgotten_add_key(&store->forgotten, &store->allocator, &names->own, NO_LAYER_EMPTIED);
    int cancellation = store_defer_cancellation();
    canon_status first_failure = CANON_OK;
    size_t first_emptied = store->layer_count;
    for (size_t i = store->layer_count; i-- > 0;) {
        struct store_layer *layer = &store->layers[i];
        if (layer->read_only)
            continue;
        canon_error *detail = first_failure == CANON_OK ? error : NULL;
        canon_status status = store_remove_entry(store, layer, key, &names->own, detail);
        if (status == CANON_OK && store->options.type.size)
            status = store_remove_entry(store, layer, key, &names->untyped, detail);
        if (status == CANON_OK && layer->read_mark && first_emptied == i + 1)
            first_emptied = i;
        if (first_failure == CANON_OK)
            first_failure = status;
    }
    forgotten_add_key(&store->forgotten, &store->allocator, &names->own, first_emptied);
    store_restore_cancellation(cancellation);
    return first_failure;
}

static canon_status forget_key(canon_store *store, canon_forget what, const canon_key *key,
                               canon_error *error)
{
    struct entry_names names;
    canon_key *spelled = NULL; /* for events */
    canon_status status = store_name_key(store, key, &names, error);
    if (status == CANON_UNSUPPORTED)
        return CANON_OK; /* a key that holds a token was never stored */
    if (status == CANON_OK && what == CANON_FORGET_REPLACED) {
        /* A put is this process's own affair, and the entry is still right for the others. */
        forgotten_add_key(&store->forgotten, &store->allocator, &names.own, NO_LAYER_EMPTIED);
        return CANON_OK;
    }
    if (status == CANON_OK)
        status = canon_key_copy(store->context, key, &spelled, error);
    if (status == CANON_NO_MEMORY) {
        forgotten_add_all(&store->forgotten);
        store_report_error(store, NULL, NULL, status, &(canon_error){0});
    }
    if (status == CANON_OK)
        status = remove_everywhere(store, spelled, &names, error);
    canon_key_free(spelled);
    return status;
}

void store_forget(void *user, canon_forget what, const canon_key *key)
{
    canon_store *store = user;
    if (what == CANON_FORGET_ALL)
        forgotten_add_all(&store->forgotten);
    else if (what == CANON_FORGET_NAME)
        forgotten_add_name(&store->forgotten, &store->allocator, key->name);
    else
        forget_key(store, what, key, NULL); /* which has reported its failure */
}

canon_status canon_store_invalidate(canon_store *store, const canon_key *key, canon_error *error)
{
    if (!store || !key)
        return store_fail(error, CANON_INVALID_ARGUMENT, "invalidating needs a store and a key");
    canon_error detail;
    canon_status status = forget_key(store, CANON_FORGET_KEY, key, &detail);
    if (status != CANON_OK && error)
        *error = detail;
    return status;
}
