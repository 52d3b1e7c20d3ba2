/* Making a store from its options, and destroying it. */
#include <strings.h>

#include "checksum.h"
#include "place.h"
#include "process.h"
#include "store.h"

#define DEFAULT_WAIT (60 * SECOND)
#define DEFAULT_TIMEOUT SECOND

static canon_status create_place(const struct layer_plan *plan, struct store_layer *out, canon_error *error)
{
    const canon_store_layer *options = &plan->options;
    if (options->location && !options->location[0])
        return store_fail(error, CANON_INVALID_ARGUMENT,
                          "a location is empty; NULL gives the default folder");
    if (options->max_bytes == CANON_ZERO_BOUND)
        return store_fail(error, CANON_INVALID_ARGUMENT, "a layer has no zero bound; make it read-only");
    if (options->timeout_ns == CANON_NO_WAIT)
        return store_fail(error, CANON_INVALID_ARGUMENT, "a layer's timeout cannot be CANON_NO_WAIT");
    if (!options->location || !store_is_url(options->location))
        return folder_create(plan, out, error);
#ifdef CANON_HAS_HIREDIS
    return server_create(plan, out, error);
#else
    return store_fail(error, CANON_UNSUPPORTED,
                      "a URL needs hiredis, which this build of the store is without");
#endif
}

static canon_status create_layer(canon_store *store, const canon_store_layer *given, canon_error *error)
{
    if (!HAS_OWN_SIZE(given))
        return store_fail(error, CANON_INVALID_ARGUMENT, "a layer's `size` is not its sizeof");
    struct layer_plan plan = {&store->allocator, *given, &store->options, store->layer_count};
    if (!given->timeout_ns)
        plan.options.timeout_ns = DEFAULT_TIMEOUT;
    if (!given->location && !given->backend)
        plan.options.location = place_from_environment();

    struct store_layer *layer = &store->layers[store->layer_count];
    canon_error detail = {0};
    canon_status status =
        given->backend ? backend_create(&plan, layer, &detail) : create_place(&plan, layer, &detail);
    layer->read_only = given->read_only;
    if (status != CANON_OK && plan.options.location != given->location)
        store_locate_error(&detail, status, PLACE_VARIABLE);
    if (status != CANON_OK && error)
        *error = detail;
    return status;
}

static void destroy_last_layer(canon_store *store)
{
    const struct store_layer *layer = &store->layers[--store->layer_count];
    layer->destroy(layer->self);
}

static bool repeats_a_place(const canon_store *store, const struct store_layer *layer)
{
    bool is_cut_short = strlen(layer->place) == sizeof layer->place - 1;
    for (const struct store_layer *earlier = store->layers; earlier < layer && !is_cut_short; earlier++)
        if (!layer->read_only && !earlier->read_only && strcmp(layer->place, earlier->place) == 0)
            return true;
    return false;
}

static canon_status create_layers(canon_store *store, canon_error *error)
{
    const char *chosen = place_from_environment();
    if (chosen && strcasecmp(chosen, PLACE_OFF) == 0)
        return CANON_OK;
    canon_store_layer only = {sizeof only, .location = store->options.location};
    const canon_store_layer *layers = store->options.layer_count ? store->options.layers : &only;
    size_t count = store->options.layer_count ? store->options.layer_count : 1;
    for (size_t i = 0; i < count; i++) {
        canon_status status = create_layer(store, &layers[i], error);
        if (status != CANON_OK)
            return status;
        const struct store_layer *layer = &store->layers[store->layer_count++];
        if (!repeats_a_place(store, layer))
            continue;
        /* The operator may name a place that the program has too. */
        if (!chosen)
            return store_fail(error, CANON_INVALID_ARGUMENT, "two layers are the same place: %s",
                              layer->place);
        destroy_last_layer(store);
    }
    return CANON_OK;
}

/* What is wrong with the options, or NULL. */
static const char *fault_in(const canon_store_options *options)
{
    if (!options->salt.size || !options->salt.data)
        return "a store needs a salt, such as the compiler's version and target";
    if (options->type.size && !options->type.data)
        return "a store's type has a size and no bytes";
    if (!options->dump || !options->load)
        return "a store needs both `dump` and `load`";
    if (!options->layers != !options->layer_count)
        return "`layers` and `layer_count` go together";
    if (options->layers && options->location)
        return "a store has either a location or layers";
    return NULL;
}

static canon_status complete_options(canon_store_options *options, canon_error *error)
{
    const char *fault = fault_in(options);
    if (fault)
        return store_fail(error, CANON_INVALID_ARGUMENT, "%s", fault);
    if (options->salt.size > MAX_SALT_BYTES || options->type.size > MAX_SALT_BYTES)
        return store_fail(error, CANON_LIMIT, "a salt or a type has at most %d bytes", MAX_SALT_BYTES);
    if (options->layer_count > CANON_STORE_MAX_LAYERS)
        return store_fail(error, CANON_LIMIT, "a store has at most %d layers", CANON_STORE_MAX_LAYERS);
    if (!options->wait_ns)
        options->wait_ns = DEFAULT_WAIT;
    if (options->wait_ns == CANON_NO_WAIT)
        options->wait_ns = 1;
    if (!options->max_entry_bytes)
        options->max_entry_bytes = DEFAULT_MAX_ENTRY_BYTES;
    if (options->max_entry_bytes > MAX_ENTRY_BYTES)
        options->max_entry_bytes = MAX_ENTRY_BYTES;
    return CANON_OK;
}

/* The salt and the type follow the struct. */
static size_t allocation_for(const canon_store_options *options)
{
    return sizeof(canon_store) + options->salt.size + options->type.size;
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
    if (!HAS_OWN_SIZE(options))
        return store_fail(error, CANON_INVALID_ARGUMENT,
                          "a store needs options, whose `size` is their sizeof");
    canon_store_options own = *options;
    canon_status status = complete_options(&own, error);
    if (status != CANON_OK)
        return status;

    canon_allocator allocator = canon_context_allocator(context);
    canon_store *store = store_process_init() ? store_allocate(&allocator, allocation_for(&own)) : NULL;
    if (!store)
        return store_fail(error, CANON_NO_MEMORY, "out of memory");
    store->context = context;
    store->cache = cache;
    store->allocator = allocator;
    store->options = own;
    char *copies = (char *)(store + 1);
    store->options.salt.data = memcpy(copies, own.salt.data, own.salt.size);
    if (own.type.size)
        store->options.type.data = memcpy(copies + own.salt.size, own.type.data, own.type.size);
    store->stats.size = sizeof store->stats;
    store->salt_checksum = store_checksum(own.salt.data, own.salt.size);
    status = create_layers(store, error);
    if (status == CANON_OK && cache && store->layer_count &&
        canon_tier_attach(cache, store_forget, store, &store->tier) != CANON_OK)
        status = store_fail(error, CANON_NO_MEMORY, "out of memory");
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
    canon_tier_detach(store->tier);
    while (store->layer_count)
        destroy_last_layer(store);
    forgotten_free(&store->forgotten, &store->allocator);
    sink_free(&store->spare);
    canon_allocator allocator = store->allocator;
    store_free(&allocator, store, allocation_for(&store->options));
    return CANON_OK;
}
