/* Fails the first, second, third... allocation of a run of public calls: once, and for good. Each call must
 * then say CANON_NO_MEMORY or get by, change nothing if it fails, work when it is repeated, and leak nothing.
 */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include <canon/tf.h>

#include "base/testing.h"
#include "key/helpers.h"
#include "support/gate.h"

static struct ledger ledger;
static size_t refusals;

/* After a refusal memory comes back, so the repeat must give what a call that never failed would. */
static bool refused(canon_status status, canon_status expected, int line)
{
    if (status != CANON_NO_MEMORY || ledger.fail_to <= ledger.fail_from) {
        _assert_int_equal(status, expected, __FILE__, line);
        return false;
    }
    refusals++;
    ledger_fail(&ledger, 0, 0);
    return true;
}

#define GIVES(call, expected)                     \
    while (refused((call), expected, __LINE__)) { \
    }
#define WORKS(call) GIVES(call, CANON_OK)

static bool system_allocation_fails(void)
{
    size_t number = ledger.allocations++;
    return number >= ledger.fail_from && number < ledger.fail_to;
}

static void exhaust(void (*script)(canon_context *context))
{
    testing.fail_system_allocation = system_allocation_fails;
    refusals = 0;
    for (int for_good = 0; for_good < 2; for_good++) {
        for (size_t skip = 0;; skip += 1 + skip / 300) {
            ledger.allocations = 0;
            ledger_fail(&ledger, skip, for_good ? SIZE_MAX : 1);
            canon_context_options options = {.size = sizeof options, .allocator = ledger_allocator(&ledger)};
            canon_context *context = NULL;
            WORKS(canon_context_create(&options, &context));
            script(context);
            WORKS(canon_context_trim(context));
            assert_int_equal(canon_string_count(context), 0);
            WORKS(canon_context_destroy(context));
            assert_int_equal(ledger.live_bytes, 0);
            if (ledger.allocations <= skip)
                break;
        }
    }
    testing.fail_system_allocation = NULL;
    assert_true(refusals > 20);
}

static int destroyed;

static void count_destroyed(void *user, void *value)
{
    (void)user, (void)value;
    destroyed++;
}

static bool count_visit(void *visits, canon_string *key, void *value)
{
    (void)key, (void)value;
    return ++*(int *)visits;
}

static void use_strings_and_a_map(canon_context *context)
{
    enum {
        KEYS = 50
    };
    canon_map *map = NULL;
    canon_string *keys[KEYS];
    canon_ref *refs[KEYS], *found = NULL;
    destroyed = 0;
    WORKS(canon_map_create(context, &(canon_map_options){sizeof(canon_map_options), count_destroyed, NULL},
                           &map));
    for (size_t i = 0; i < KEYS; i++) {
        canon_bytes text = {(const char *)&i, sizeof i};
        WORKS(canon_intern(context, text, &keys[i]));
        WORKS(canon_string_find(context, text, &found));
        canon_ref_release(found);
        canon_found value = {0};
        WORKS(i % 2 ? canon_map_insert(map, keys[i], NULL)
                    : canon_map_get_or_insert(map, keys[i], NULL, &value, NULL));
        canon_ref_release(value.ref);
        WORKS(canon_map_get_text(map, text, &value));
        canon_ref_release(value.ref);
        WORKS(canon_map_compare_swap(map, keys[i], NULL, map));
        WORKS(canon_map_put(map, keys[i], keys[i]));
        WORKS(canon_map_acquire(map, keys[i], &refs[i]));
    }
    int visits = 0;
    WORKS(canon_map_each(map, count_visit, &visits));
    assert_int_equal(visits, KEYS);
    for (size_t i = 0; i < KEYS; i++)
        WORKS(canon_map_remove(map, keys[i], NULL));
    WORKS(canon_map_trim(map));
    assert_int_equal(destroyed, 2 * KEYS);
    for (size_t i = 0; i < KEYS; i++) {
        assert_ptr_equal(canon_ref_value(refs[i]), keys[i]);
        canon_ref_release(refs[i]);
        canon_string_release(keys[i]);
    }
    WORKS(canon_map_destroy(map));
    assert_int_equal(destroyed, 3 * KEYS);
}

static void use_devices(canon_context *context)
{
    const canon_device *base = NULL, *device = NULL, *merged = NULL;
    WORKS(canon_device_make(context, &(canon_device_fields){TEXT("a"), TEXT("CPU"), 0, 0, 0}, &base, NULL));
    for (int i = 0; i < 25; i++) {
        char text[64];
        snprintf(text, sizeof text, "GPU:%d", i);
        WORKS(canon_device_parse(context, CANON_DIALECT_PYTHON, canon_text(text), &device, NULL));
        WORKS(canon_merger_apply_stack((const canon_merger *[]){canon_device_merger(base)}, 1, device,
                                       &merged));
        WORKS(canon_device_complete(base, canon_text(text), &device, NULL));
        assert_ptr_equal(device, merged);
        WORKS(canon_device_merge(base, device, CANON_MERGE_SOFT, &merged, NULL));
        assert_text(canon_device_name(merged), "/job:a/replica:0/task:0");
    }
}

static canon_status encode_number(void *user, const void *number, canon_args *args)
{
    (void)user;
    return canon_args_int(args, *(const int *)number);
}

static canon_status write_arguments(canon_args *args, const canon_type *type, canon_bytes *out_bytes)
{
    canon_args_begin(args, CANON_ARGS_SHAPES);
    canon_args_open_dict(args);
    for (int i = 80; i > 0; i--) {
        canon_args_object(args, type, &i);
        canon_args_tensor(args, CANON_DTYPE_FLOAT, NULL, 0);
    }
    canon_args_close(args);
    return canon_args_finish(args, out_bytes, NULL);
}

static void use_keys(canon_context *context)
{
    const canon_type *type = NULL;
    canon_args *args = NULL;
    canon_signature *signature = NULL;
    canon_key key = {.name = TEXT("f"), ATTRS(ATTR("b", INT, .i = 1), ATTR("a", SHAPE, .shape = DIMS(2, 3)))};
    WORKS(canon_type_register(context, TEXT("number"), encode_number, NULL, NULL));
    WORKS(canon_type_find(context, TEXT("number"), &type));
    WORKS(canon_signature_create(context, &(canon_parameter){TEXT("x"), 0, false}, 1, &signature, NULL));
    WORKS(canon_args_create(context, &args));
    WORKS(write_arguments(args, type, &key.args));
    assert_int_equal(canon_args_tensor_order(args)[0], 79);

    canon_string *interned = NULL, *text = NULL;
    canon_key *copy = NULL;
    canon_list *list = NULL;
    canon_fingerprint fingerprints[2];
    uint64_t hash = 0;
    WORKS(canon_key_intern(context, &key, &interned, NULL));
    WORKS(canon_key_copy(context, &(canon_key){.interned = interned}, &copy, NULL));
    WORKS(canon_key_hash(context, copy, &hash, NULL));
    WORKS(canon_key_fingerprint(context, &key, &fingerprints[0], NULL));
    WORKS(canon_key_fingerprint(context, copy, &fingerprints[1], NULL));
    assert_memory_equal(&fingerprints[0], &fingerprints[1], sizeof fingerprints[0]);
    WORKS(canon_key_print(context, copy, NULL, &text, NULL));
    assert_contains(canon_string_bytes(text).data, "number(80): float[]}");
    WORKS(canon_args_read(context, key.args, &list, NULL));
    assert_int_equal(list->items[0].list.count, 160);
    canon_args_list_free(list);
    canon_string_release(text);
    canon_key_free(copy);
    canon_string_release(interned);
    canon_args_destroy(args);
    canon_signature_destroy(signature);
}

static int built;

static canon_status build(void *fails, const canon_key *key, canon_result *result, canon_error *error)
{
    (void)error;
    built += !fails;
    result->value = (void *)(intptr_t)key->attrs[0].value.i;
    return fails ? CANON_BUILD_FAILED : CANON_OK;
}

static void count_destroyed_value(void *user, void *value, canon_cause cause)
{
    (void)cause;
    count_destroyed(user, value);
}

static bool visit_entry(void *user, const canon_key *key, void *value)
{
    (void)user;
    assert_int_equal(key->attrs[0].value.i, (intptr_t)value);
    return true;
}

static void use_a_cache(canon_context *context)
{
    static const char large[600];
    canon_cache *cache = NULL;
    canon_ref *ref = NULL;
    canon_claim *claim = NULL;
    canon_attr number = ATTR("n", INT, .i = 0);
    canon_key key = {.name = TEXT("f"), .attrs = &number, .attr_count = 1}, prepared = {0};
    built = destroyed = 0;
    WORKS(canon_cache_create(context,
                             &(canon_cache_options){.size = sizeof(canon_cache_options),
                                                    .max_entries = 130,
                                                    .destroy = count_destroyed_value},
                             &cache));
    for (; number.value.i < 140; number.value.i++) {
        WORKS(canon_cache_get_or_build(cache, &key, build, NULL, NULL, &ref));
        assert_int_equal((intptr_t)canon_ref_value(ref), number.value.i);
        canon_ref_release(ref);
    }
    canon_explanation explanation = {.size = sizeof explanation};
    canon_key *closest = NULL;
    WORKS(canon_cache_explain(cache, &key, &explanation, &closest));
    assert_int_equal(explanation.reason, CANON_MISS_DIFFERS);
    canon_key_free(closest);
    WORKS(canon_cache_set_bounds(cache, 3, 0));
    WORKS(canon_cache_each(cache, visit_entry, NULL));

    key.bytes = (canon_bytes){large, sizeof large};
    WORKS(canon_key_intern(context, &key, &prepared.interned, NULL));
    GIVES(canon_cache_get_or_build(cache, &prepared, build, cache, NULL, &ref), CANON_BUILD_FAILED);
    GIVES(canon_cache_wait(cache, &key, NULL, &ref), CANON_NOT_FOUND);
    WORKS(canon_cache_claim(cache, &key, NULL, &ref, &claim));
    WORKS(canon_claim_fulfil(claim, &(canon_result){.size = sizeof(canon_result)}, NULL));
    WORKS(canon_cache_put(cache, &key, &(canon_result){.size = sizeof(canon_result), .value = cache}, NULL));
    WORKS(canon_cache_get(cache, &prepared, &ref));
    WORKS(canon_cache_invalidate(cache, &key));
    WORKS(canon_cache_invalidate_name(cache, key.name));
    canon_cache_usage usage = {.size = sizeof usage};
    WORKS(canon_cache_trim(cache, &usage));
    assert_true(usage.held == 1 && usage.awaiting == 1 && usage.building == 0);
    assert_ptr_equal(canon_ref_value(ref), cache);
    canon_ref_release(ref);
    canon_string_release(prepared.interned);
    WORKS(canon_cache_destroy(cache));
    assert_int_equal(built, 140);
    assert_int_equal(destroyed, 142);
}

struct answer {
    int calls;
    canon_status status;
    canon_claim *claim;
};

static void note_answer(void *user, canon_status status, canon_ref *ref, canon_claim *claim,
                        const canon_error *error)
{
    struct answer *answer = user;
    assert_true(status == CANON_OK ? !ref != !claim : !ref && !claim && error->message[0]);
    *answer = (struct answer){answer->calls + 1, status, claim};
    canon_ref_release(ref);
}

static void read_event(void *user, const canon_event *event)
{
    (void)user;
    assert_true(event->key ? !event->key->interned : ledger.fail_to > ledger.fail_from);
}

static canon_status build_in_reserved_room(void *user, const canon_key *key, canon_result *result,
                                           canon_error *error)
{
    (void)user, (void)key, (void)error;
    canon_status status = canon_claim_reserve(result->claim, result->bytes = 10000);
    built += status == CANON_OK;
    return status;
}

static canon_status build_by_bytes(canon_cache *cache, size_t size)
{
    static const char bytes[1000];
    canon_status status = CANON_OK;
    canon_found found =
        canon_cache_get_or_build_bytes(cache, bytes, size, build_in_reserved_room, NULL, &status);
    assert_int_equal(found.ref != NULL, status == CANON_OK);
    canon_ref_release(found.ref);
    return status;
}

/* Each subscriber is called once: with the claim, with what is made of that, or for lack of memory. */
static void abandon_under_subscribers(canon_cache *cache, const canon_key *key, canon_owner *owner)
{
    canon_lookup lookup = {.size = sizeof lookup, .owner = owner};
    struct answer answers[3] = {{0}};
    canon_subscription *handle = NULL;
    canon_ref *ref = NULL;
    canon_claim *claim = NULL, *none = NULL;
    WORKS(canon_cache_subscribe(cache, key, note_answer, NULL, &lookup, &ref, &claim, &handle));
    for (size_t i = 0; i < COUNT(answers); i++)
        WORKS(canon_cache_subscribe(cache, key, note_answer, &answers[i], &lookup, &ref, &none,
                                    i ? NULL : &handle));
    canon_claim_abandon(claim);
    for (size_t i = 0; i < COUNT(answers); i++) {
        assert_int_equal(answers[i].calls, 1);
        assert_true(answers[i].status == CANON_OK || answers[i].status == CANON_NO_MEMORY);
        if (answers[i].claim)
            WORKS(canon_claim_fulfil(answers[i].claim, &(canon_result){.size = sizeof(canon_result)}, NULL));
        built += answers[i].claim != NULL;
    }
    assert_false(canon_subscription_cancel(handle));
}

static void serve_and_unload(canon_context *context)
{
    static const char large[600];
    canon_cache_options options = {
        .size = sizeof options, .max_bytes = 35000, .destroy = count_destroyed_value, .watch = read_event};
    canon_cache *cache = NULL;
    canon_owner *owner = NULL;
    canon_ref *ref = NULL;
    canon_claim *claim = NULL;
    canon_key key = {.name = TEXT("f"), .bytes = {large, sizeof large}}, interned = {0};
    built = destroyed = 0;
    WORKS(canon_cache_create(context, &options, &cache));
    WORKS(canon_owner_create(cache, &owner));
    WORKS(canon_key_intern(context, &key, &interned.interned, NULL));
    for (size_t size = 0; size <= 1000; size += 125)
        WORKS(build_by_bytes(cache, size));
    assert_int_equal(built - destroyed, 3);
    WORKS(canon_cache_evict(cache, 1));

    /* Without memory a failure is not remembered. */
    WORKS(canon_cache_claim(cache, &interned, NULL, &ref, &claim));
    canon_claim_fail_for(claim, CANON_UNSUPPORTED, NULL, CANON_UNLIMITED);
    canon_explanation explanation = {.size = sizeof explanation};
    bool was_short = ledger.fail_to > ledger.fail_from && ledger.allocations > ledger.fail_from;
    WORKS(canon_cache_explain(cache, &key, &explanation, NULL));
    assert_true(explanation.reason == CANON_MISS_FAILED || was_short);
    WORKS(canon_cache_invalidate(cache, &key));

    abandon_under_subscribers(cache, &interned, owner);
    WORKS(canon_cache_put(cache, &key, &(canon_result){.size = sizeof(canon_result), .owner = owner}, &ref));
    built++;
    WORKS(canon_cache_resize_value(cache, ref, 20000));
    WORKS(canon_cache_invalidate_value(cache, ref));
    WORKS(canon_cache_report(cache, &(canon_event){.size = sizeof(canon_event), .key = &interned}));
    GIVES(canon_owner_unload(owner, CANON_NO_WAIT), CANON_BUSY);
    canon_ref_release(ref);
    WORKS(canon_owner_unload(owner, CANON_NO_WAIT));
    WORKS(canon_owner_destroy(owner));
    WORKS(canon_cache_close(cache));
    assert_int_equal(destroyed, built);
    canon_string_release(interned.interned);
    WORKS(canon_cache_destroy(cache));
}

static void count_payload(void *data)
{
    count_destroyed(NULL, data);
}

static const canon_payload payload = {&destroyed, count_payload};

/* Without memory for its keeper, a value is destroyed and its lookup fails. */
static canon_status build_with_keeper(void *fails, const canon_key *key, canon_result *result,
                                      canon_error *error)
{
    (void)key, (void)error;
    built++;
    *result = (canon_result){.size = sizeof *result,
                             .idle_ns = 1000,
                             .keeper = payload,
                             .failure_payload = payload,
                             .failure_ttl_ns = 1000};
    return fails ? CANON_BUILD_FAILED : CANON_OK;
}

/* Without memory for its time, a value is served and not kept. */
static canon_status build_brief(void *user, const canon_key *key, canon_result *result, canon_error *error)
{
    (void)user, (void)key, (void)error;
    built++;
    result->ttl_ns = 1;
    return CANON_OK;
}

static canon_status build_inside_itself(void *cache, const canon_key *key, canon_result *result,
                                        canon_error *error)
{
    canon_ref *ref = NULL;
    canon_status status = canon_cache_get_or_build(cache, key, build_with_keeper, NULL, NULL, &ref);
    canon_ref_release(ref);
    return status == CANON_OK ? build_with_keeper(NULL, key, result, error) : status;
}

static uint64_t now_ns;
static int caches_freed;

static uint64_t read_clock(void *user)
{
    (void)user;
    return now_ns;
}

static void count_freed(void *user)
{
    (void)user;
    caches_freed++;
}

static void forget_key(void *forgotten, canon_forget what, const canon_key *key)
{
    (void)key;
    *(int *)forgotten += what == CANON_FORGET_KEY;
}

static void build_in_each_way(canon_cache *cache, canon_owner *owner)
{
    canon_ref *ref = NULL;
    canon_lookup lookup = {.size = sizeof lookup, .owner = owner, .wants_payload = true};
    canon_key brief = {.name = TEXT("brief")}, failing = {.name = TEXT("failing")},
              nested = {.name = TEXT("nested")};
    WORKS(canon_cache_get_or_build(cache, &brief, build_brief, NULL, NULL, &ref));
    canon_ref_release(ref);
    now_ns++;
    GIVES(canon_cache_get(cache, &brief, &ref), CANON_NOT_FOUND);
    GIVES(canon_cache_get_or_build(cache, &failing, build_with_keeper, cache, &lookup, &ref),
          CANON_BUILD_FAILED);
    assert_true(!ref || canon_ref_value(ref) == payload.data);
    canon_ref_release(ref);
    WORKS(canon_cache_get_or_build(cache, &nested, build_inside_itself, cache, &lookup, &ref));
    canon_ref_release(ref);
    for (int name = 0; name < 26; name++) { /* the sketch of names grows */
        WORKS(canon_cache_get_or_build(cache, &(canon_key){.name = {(const char *)&name, sizeof name}},
                                       build_with_keeper, NULL, NULL, &ref));
        canon_ref_release(ref);
    }
}

static void refresh_and_release(canon_context *context)
{
    canon_cache_options options = {.size = sizeof options,
                                   .max_entries = 2048,
                                   .destroy = count_destroyed_value,
                                   .clock = read_clock,
                                   .freed = count_freed};
    canon_key_options library = {.size = sizeof library, .library = canon_token_new()};
    canon_key key = {.name = TEXT("f"), .options = &library}, plain = {.bytes = TEXT("plain")};
    canon_cache *cache = NULL;
    canon_owner *owner = NULL;
    canon_tier *tier = NULL;
    canon_claim *claim = NULL;
    canon_ref *ref = NULL;
    int forgotten = 0;
    built = destroyed = caches_freed = 0;
    WORKS(canon_cache_create(context, &options, &cache));
    WORKS(canon_owner_create(cache, &owner));
    build_in_each_way(cache, owner);

    canon_result result = {.size = sizeof result, .owner = owner, .keeper = payload};
    WORKS(canon_cache_put(cache, &plain, &result, NULL));
    WORKS(canon_cache_refresh(cache, &plain, &claim));
    result.value = cache;
    WORKS(canon_claim_fulfil(claim, &result, NULL));
    WORKS(canon_cache_refresh(cache, &plain, &claim));
    canon_claim_fail_with(claim, CANON_UNSUPPORTED, NULL, 1000, payload);
    WORKS(canon_cache_get(cache, &plain, &ref));
    assert_ptr_equal(canon_ref_value(ref), cache);
    WORKS(canon_tier_attach(cache, forget_key, &forgotten, &tier));
    WORKS(canon_cache_invalidate_value(cache, ref));
    assert_int_equal(forgotten, 1);
    canon_tier_detach(tier);

    WORKS(canon_cache_put(cache, &key, &result, NULL));
    assert_ok(canon_cache_invalidate_token(cache, library.library));
    GIVES(canon_cache_wait(cache, &key, NULL, &(canon_ref *){NULL}), CANON_NOT_FOUND);
    assert_ok(canon_cache_clear(cache));
    canon_owner_release(owner);
    canon_cache_release(cache);
    assert_int_equal(caches_freed, 0);
    canon_ref_release(ref);
    assert_int_equal(caches_freed, 1);
    assert_int_equal(destroyed, built + 4);
}

#ifdef CANON_HAS_TF
static canon_tf_ops *shared_ops;

static void use_a_model(canon_context *context)
{
    static const char text[] =
        "library { function { signature { name: 'f' } node_def { name: 'n' op: 'Sum' device: '/cpu:0' } }"
        "function { signature { name: 'g' } node_def { name: 'm' op: 'Sum' device: '/cpu:0' } } }";
    canon_tf_model *model = NULL;
    const canon_tf_node *nodes = NULL;
    const canon_tf_function *functions = NULL;
    size_t count = 0;
    canon_bytes bytes;
    char path[] = "faults.pb";
    WORKS(canon_tf_model_parse(context, TEXT(text), &model, NULL));
    WORKS(canon_tf_model_functions(model, shared_ops, &functions, &count, NULL));
    assert_int_equal(count, 2);
    WORKS(canon_tf_model_rewrite(model, shared_ops, 15, NULL));
    WORKS(canon_tf_model_serialize(model, &bytes, NULL));
    WORKS(canon_tf_model_write(model, path, NULL));
    canon_tf_model_destroy(model);
    WORKS(canon_tf_model_read(context, path, &model, NULL));
    WORKS(canon_tf_model_nodes(model, shared_ops, &nodes, &count, NULL));
    assert_int_equal(count, 1);
    assert_text(nodes->name, "A");
    canon_tf_model_destroy(model);
    unlink(path);
}
#endif

static void test_strings_and_maps(void **state)
{
    (void)state;
    exhaust(use_strings_and_a_map);
}

static void test_devices(void **state)
{
    (void)state;
    exhaust(use_devices);
}

static void test_keys_and_arguments(void **state)
{
    (void)state;
    exhaust(use_keys);
}

static void test_caches(void **state)
{
    (void)state;
    exhaust(use_a_cache);
}

static void test_the_calls_of_a_server(void **state)
{
    (void)state;
    exhaust(serve_and_unload);
}

#ifdef CANON_HAS_TF
static void test_models(void **state)
{
    struct fixture *f = *state;
    canon_status status = CANON_NO_MEMORY;
    for (size_t skip = 0; status == CANON_NO_MEMORY; skip += 1 + skip / 2) {
        ledger_fail(&f->ledger, skip, SIZE_MAX);
        status = canon_tf_ops_create(f->context, TEXT("op { name: 'Mine' }"), &shared_ops, NULL);
    }
    assert_ok(status);
    exhaust(use_a_model);
    canon_tf_ops_destroy(shared_ops);
}
#endif

static bool always(void)
{
    return true;
}

struct newcomer {
    canon_context *context;
    canon_string *released;
    canon_status first, second;
};

static void *call_without_a_record(void *argument)
{
    struct newcomer *newcomer = argument;
    canon_ref *ref = NULL;
    testing.fail_system_allocation = always;
    newcomer->first = canon_string_find(newcomer->context, TEXT("s"), &ref);
    canon_string_release(newcomer->released);
    testing.fail_system_allocation = NULL;
    newcomer->second = canon_string_find(newcomer->context, TEXT("s"), &ref);
    return NULL;
}

static void test_a_thread_that_gets_no_record(void **state)
{
    struct newcomer newcomer = {.context = ((struct fixture *)*state)->context};
    assert_ok(canon_intern(newcomer.context, TEXT("s"), &newcomer.released));
    pthread_join(start_thread(call_without_a_record, &newcomer), NULL);
    assert_int_equal(newcomer.first, CANON_NO_MEMORY);
    assert_int_equal(newcomer.second, CANON_NOT_FOUND);
    assert_ok(canon_context_trim(newcomer.context));
    assert_int_equal(canon_string_count(newcomer.context), 0);
}

static void test_refreshes_payloads_and_releases(void **state)
{
    (void)state;
    exhaust(refresh_and_release);
}

static const canon_key inner_key = {.name = {"inner", 5}};

static void invalidate_inner(void *cache)
{
    canon_cache_invalidate(cache, &inner_key);
    destroyed++;
}

static void note_status(void *answer, canon_status status, canon_ref *ref, canon_claim *claim,
                        const canon_error *error)
{
    (void)ref, (void)claim, (void)error;
    ((struct answer *)answer)->status = status;
}

struct visitor {
    canon_cache *outer, *inner;
    canon_claim *claim;
    bool has_record;
    canon_status status;
};

static void *use_caches_without_system_memory(void *argument)
{
    struct visitor *visitor = argument;
    canon_ref *ref = NULL;
    if (visitor->has_record)
        canon_cache_get(visitor->inner, &inner_key, &ref);
    canon_ref_release(ref);
    testing.fail_system_allocation = always;
    visitor->status = canon_cache_get(visitor->inner, &inner_key, &ref);
    canon_ref_release(ref);
    canon_claim_fail(visitor->claim, CANON_UNSUPPORTED, NULL);
    canon_cache_clear(visitor->outer);
    testing.fail_system_allocation = NULL;
    return NULL;
}

/* A destructor inside another needs a second mark in the thread's record. */
static void test_a_thread_with_no_record_or_no_mark_still_hits_calls_back_and_destroys(void **state)
{
    canon_context *context = ((struct fixture *)*state)->context;
    canon_key awaited = {.name = TEXT("awaited")};
    for (int has_record = 0; has_record < 2; has_record++) {
        struct visitor visitor = {.has_record = has_record};
        struct answer answer = {0};
        canon_ref *ref = NULL;
        canon_claim *none = NULL;
        destroyed = 0;
        assert_ok(canon_cache_create(context, NULL, &visitor.outer));
        assert_ok(canon_cache_create(context, NULL, &visitor.inner));
        canon_result result = {.size = sizeof result, .keeper = payload};
        assert_ok(canon_cache_put(visitor.inner, &inner_key, &result, NULL));
        result.keeper = (canon_payload){visitor.inner, invalidate_inner};
        assert_ok(canon_cache_put(visitor.outer, &inner_key, &result, NULL));
        assert_ok(canon_cache_claim(visitor.outer, &awaited, NULL, &ref, &visitor.claim));
        assert_ok(
            canon_cache_subscribe(visitor.outer, &awaited, note_status, &answer, NULL, &ref, &none, NULL));
        pthread_join(start_thread(use_caches_without_system_memory, &visitor), NULL);
        assert_true(visitor.status == CANON_OK && answer.status == CANON_UNSUPPORTED && destroyed == 2);
        assert_ok(canon_cache_destroy(visitor.outer));
        assert_ok(canon_cache_destroy(visitor.inner));
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_strings_and_maps),
        cmocka_unit_test(test_devices),
        cmocka_unit_test(test_keys_and_arguments),
        cmocka_unit_test(test_caches),
        cmocka_unit_test(test_the_calls_of_a_server),
#ifdef CANON_HAS_TF
        fixture_test(test_models),
#endif
        fixture_test(test_a_thread_that_gets_no_record),
        cmocka_unit_test(test_refreshes_payloads_and_releases),
        fixture_test(test_a_thread_with_no_record_or_no_mark_still_hits_calls_back_and_destroys),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
