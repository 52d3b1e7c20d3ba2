/* A hit finds an entry before it holds it. So that entry may be freed, and another made at its address, in
 * the middle of the hit. */
#include <string.h>

#include "base/os.h"
#include "base/testing.h"
#include "cache/rig.h"

static struct {
    canon_cache *cache;
    canon_key key;
    _Atomic int64_t destroyed;
    const char *inside_entry;
    void *kept_block; /* the entry's, once it is freed */
    size_t kept_size;
    struct gate loaded, may_publish, published, may_recheck, has_ref, may_release;
} scene;

static void *allocate(void *user, size_t size, size_t alignment)
{
    (void)user;
    void *memory = size == scene.kept_size ? scene.kept_block : NULL;
    if (memory)
        scene.kept_block = NULL;
    return memory ? memory : os_alloc_aligned(size, alignment);
}

static void keep_or_free(void *user, void *memory, size_t size, size_t alignment)
{
    (void)user, (void)alignment;
    if ((uintptr_t)scene.inside_entry - (uintptr_t)memory >= size) {
        os_free_aligned(memory);
        return;
    }
    scene.inside_entry = NULL;
    scene.kept_block = memory;
    scene.kept_size = size;
}

static canon_status build(void *user, const canon_key *key, canon_result *result, canon_error *error)
{
    (void)user, (void)key, (void)result, (void)error;
    return CANON_OK;
}

static void destroy(void *user, void *value, canon_cause cause)
{
    (void)user, (void)value, (void)cause;
    scene.destroyed++;
}

/* The first lookup may build, and the second hits. */
static canon_ref *hold_by_hazard(void)
{
    canon_ref *ref = NULL;
    for (int i = 0; i < 2; i++) {
        canon_ref_release(ref);
        canon_cache_get_or_build(scene.cache, &scene.key, build, NULL, NULL, &ref);
    }
    return ref;
}

static void (*gates_hook)(const char *point);
static _Thread_local bool stops_twice;

static void stop_again_after_publishing(const char *point)
{
    gates_hook(point);
    if (stops_twice && strcmp(point, "ref_taking") == 0) {
        stops_twice = false;
        hold_at("ref_published", &scene.published, &scene.may_recheck);
    }
}

static void *read_slowly(void *unused)
{
    canon_ref *ref = NULL;
    canon_ref_release(hold_by_hazard());
    stops_twice = true;
    hold_at("ref_taking", &scene.loaded, &scene.may_publish);
    canon_cache_get(scene.cache, &scene.key, &ref);
    gate_open(&scene.has_ref);
    gate_wait(&scene.may_release);
    canon_ref_release(ref);
    return unused;
}

static void *release(void *ref)
{
    canon_ref_release(ref);
    return NULL;
}

static void invalidate(void *unused)
{
    (void)unused;
    canon_cache_invalidate(scene.cache, &scene.key);
}

static void test_a_hit_that_finds_a_new_entry_at_the_old_address_holds_that_one(void **state)
{
    (void)state;
    canon_context *context = NULL;
    canon_key spelled_out = named("K");
    gates_hook = testing.pause;
    testing.pause = stop_again_after_publishing;
    assert_ok(canon_context_create(&(canon_context_options){.size = sizeof(canon_context_options),
                                                            .allocator = {allocate, keep_or_free, NULL}},
                                   &context));
    assert_ok(canon_cache_create(
        context, &(canon_cache_options){.size = sizeof(canon_cache_options), .destroy = destroy},
        &scene.cache));
    assert_ok(canon_key_intern(context, &spelled_out, &scene.key.interned, NULL));

    /* A reference that is released elsewhere leaves a hazard here, which the scan takes over. */
    canon_ref *first = hold_by_hazard();
    scene.inside_entry = (const char *)first;
    pthread_t reader = start_thread(read_slowly, NULL);
    gate_wait(&scene.loaded);
    pthread_join(start_thread(release, first), NULL);
    struct held_call scanner;
    held_start(&scanner, "scan_hazards_read", invalidate, NULL);
    gate_open(&scene.may_publish);
    gate_wait(&scene.published);
    held_finish(&scanner);
    assert_ok(canon_cache_trim(scene.cache, NULL));

    canon_ref *second = hold_by_hazard();
    bool has_same_address = second == first;
    canon_ref_release(second);
    gate_open(&scene.may_recheck);
    gate_wait(&scene.has_ref);
    invalidate(NULL);
    int64_t destroyed_while_held = scene.destroyed;
    gate_open(&scene.may_release);
    pthread_join(reader, NULL);

    assert_true(has_same_address);
    assert_int_equal(destroyed_while_held, 1);
    assert_ok(canon_cache_destroy(scene.cache));
    assert_int_equal(scene.destroyed, 2);
    canon_string_release(scene.key.interned);
    assert_ok(canon_context_destroy(context));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_a_hit_that_finds_a_new_entry_at_the_old_address_holds_that_one)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
