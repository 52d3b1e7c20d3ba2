/* Two models share a device that is too small for their kernels. Builders reserve before they allocate, so it
 * must never overflow. In each round one model is unloaded while both are being asked for. */
#include "scenarios/kernels.h"
#include "scenarios/scenarios.h"

enum {
    MODELS = 2,
    PAGE = 1 << 16, /* a kernel takes one or two, and one more while it is being built */
    UNLOAD_PATIENCE_NS = 2000000
};

static struct model {
    canon_owner *owner;
    _Atomic bool unloading, unloaded, unmapped; /* sequentially consistent, as a host's own would be */
} models[MODELS];

/* One lookup. */
struct call {
    struct model *model;
    bool names_owner; /* or else only its result does, and unloading does not wait for it */
    bool built;
};

static canon_cache *cache;
static uint64_t capacity;
static _Atomic uint64_t device_bytes;
static unsigned unloader;
static struct model *leaving;

/* A payload's content is its bytes, plus one if its lookup named the owner. */
static uint64_t bytes_of(const struct payload *payload)
{
    return payload->content / PAGE * PAGE;
}

static void destroy_kernel(void *user, void *value, canon_cause cause)
{
    const struct payload *payload = payload_check(value);
    (void)cause;
    linger();
    CHECK(payload->content % PAGE == 0 || !models[payload->key % MODELS].unmapped);
    ADD(&device_bytes, -bytes_of(payload));
    payload_destroy(user, value);
}

static canon_status build(void *user, const canon_key *key, canon_result *result, canon_error *error)
{
    struct call *call = user;
    uint64_t bytes = (uint64_t)PAGE << random_below(2);
    (void)error;
    result->owner = call->model->owner;
    canon_status status = canon_claim_reserve(result->claim, bytes);
    if (status == CANON_OK)
        status = canon_claim_reserve(result->claim, PAGE);
    CHECK(status == CANON_OK || (status == CANON_BUSY && run.active > 1) ||
          (status == CANON_CLOSED && call->model->unloading));
    if (status != CANON_OK)
        return CANON_CANCELLED;
    linger();
    bool device_has_room = ADD(&device_bytes, bytes + PAGE) + bytes + PAGE <= capacity;
    CHECK(device_has_room);
    linger();
    CHECK(!call->names_owner || !call->model->unmapped);
    result->value = payload_make(name_read(key->bytes), bytes + call->names_owner);
    result->bytes = bytes + PAGE;
    call->built = true;
    return CANON_OK;
}

static void run_a_kernel(void)
{
    unsigned number = random_below(1 + random_below(sized(100, 6)));
    struct name name;
    canon_key key = {.bytes = name_write(&name, number)};
    struct call call = {.model = &models[number % MODELS], .names_owner = one_in(2)};
    canon_lookup lookup = {.size = sizeof lookup, .owner = call.model->owner};
    bool was_unloaded = call.model->unloaded;
    canon_ref *ref = NULL;
    canon_status status = CANON_OK;
    if (call.names_owner)
        status = canon_cache_get_or_build(cache, &key, build, &call, &lookup, &ref);
    else
        ref =
            canon_cache_get_or_build_bytes(cache, key.bytes.data, key.bytes.size, build, &call, &status).ref;
    if (operation(status) != CANON_OK) {
        CHECK(status == CANON_CANCELLED || (status == CANON_CLOSED && call.model->unloading));
        return;
    }
    bool outlived_its_model = was_unloaded && (call.names_owner || !call.built);
    CHECK(!outlived_its_model);
    uint64_t bytes = bytes_of(payload_hold(ref, number));
    if (call.built) {
        ADD(&device_bytes, -(uint64_t)PAGE);
        /* Declaring too much is safe, and makes a value grow. */
        EXPECT_OK(canon_cache_resize_value(cache, ref, one_in(8) ? bytes + 2 * (uint64_t)PAGE : bytes));
    }
    linger();
    payload_release(ref);
}

static void evict_a_page(void)
{
    canon_cache_stats stats = kernels_stats(cache);
    CHECK(stats.bytes + stats.reserved_bytes <= capacity + calls_making_room() * (2 * PAGE + PAGE / 2));
    uint64_t before = LOAD(&device_bytes);
    canon_status status = operation(canon_cache_evict(cache, PAGE));
    CHECK(status == CANON_OK || status == CANON_BUSY);
    if (run.active == 1)
        CHECK(before ? status == CANON_OK && LOAD(&device_bytes) < before : status == CANON_BUSY);
}

static void try_to_unload(void)
{
    leaving->unloading = true;
    bool waits = one_in(2);
    canon_status status =
        operation(canon_owner_unload(leaving->owner, waits ? UNLOAD_PATIENCE_NS : CANON_NO_WAIT));
    CHECK(status == CANON_OK || status == (waits ? CANON_TIMED_OUT : CANON_BUSY));
    leaving->unloaded = true;
    leaving->unmapped = status == CANON_OK;
}

static void choose_who_leaves(void)
{
    leaving = &models[random_below(MODELS)];
    unloader = random_below(run.active);
}

static void reload(void)
{
    canon_owner_usage gone = {.size = sizeof gone}, staying = gone;
    EXPECT_OK(canon_owner_unload(leaving->owner, CANON_NO_WAIT));
    EXPECT_OK(canon_owner_get_usage(leaving->owner, &gone));
    CHECK_EQUAL(gone.entries + gone.bytes + gone.awaiting + gone.building, 0);
    EXPECT_OK(canon_owner_get_usage(models[leaving == models].owner, &staying));
    canon_cache_stats stats = kernels_stats(cache);
    CHECK(staying.entries == stats.entries && staying.bytes == stats.bytes && !stats.reserved_bytes);
    EXPECT_OK(canon_owner_destroy(leaving->owner));
    *leaving = (struct model){0};
    EXPECT_OK(canon_owner_create(cache, &leaving->owner));
}

static void play_a_round(void)
{
    meet(choose_who_leaves);
    for (unsigned steps = sized(64, 16), step = 0, first_try = random_below(steps); step < steps; step++) {
        if (self->index == unloader && step >= first_try && !leaving->unmapped)
            try_to_unload();
        if (one_in(8))
            evict_a_page();
        run_a_kernel();
    }
    meet(reload);
}

static void begin_full_device(void)
{
    capacity = (uint64_t)sized(20, 7) * PAGE + PAGE / 2; /* the half is for the cache's own memory */
    cache = cache_open((canon_cache_options){.max_bytes = capacity, .destroy = destroy_kernel});
    for (unsigned i = 0; i < MODELS; i++)
        EXPECT_OK(canon_owner_create(cache, &models[i].owner));
}

static void end_full_device(void)
{
    for (unsigned i = 0; i < MODELS; i++) {
        EXPECT_OK(canon_owner_unload(models[i].owner, CANON_NO_WAIT));
        EXPECT_OK(canon_owner_destroy(models[i].owner));
    }
    CHECK_EQUAL(LOAD(&device_bytes), 0);
    EXPECT_OK(canon_cache_destroy(cache));
}

const struct scenario full_device = {
    .name = "full-device",
    .summary = "reserving, evicting and resizing never overflow a device, while models are unloaded from it",
    .begin = begin_full_device,
    .step = play_a_round,
    .end = end_full_device,
    .lockstep = true,
};
