#include <stdio.h>

#include "support/fixture.h"
#include "support/gate.h"

struct writer {
    canon_map *map;
    canon_string *key;
    struct gate reached, resume;
    canon_status status;
};

static void *insert_late(void *argument)
{
    struct writer *writer = argument;
    hold_at("table_inserting", &writer->reached, &writer->resume);
    writer->status = canon_map_insert(writer->map, writer->key, writer);
    return NULL;
}

static void test_an_insert_that_sleeps_through_growth_still_lands(void **state)
{
    struct fixture *f = *state;
    struct writer writer = {0};
    assert_ok(canon_map_create(f->context, NULL, &writer.map));
    assert_ok(canon_intern(f->context, canon_text("late"), &writer.key));
    pthread_t thread = start_thread(insert_late, &writer);
    gate_wait(&writer.reached);
    for (int i = 0; i < 5000; i++) {
        char text[16];
        canon_string *key = NULL;
        (void)snprintf(text, sizeof text, "%d", i);
        assert_ok(canon_intern(f->context, canon_text(text), &key));
        assert_ok(canon_map_insert(writer.map, key, NULL));
        canon_string_release(key);
    }
    gate_open(&writer.resume);
    pthread_join(thread, NULL);

    void *value = NULL;
    assert_ok(writer.status);
    assert_ok(canon_map_get(writer.map, writer.key, &value));
    assert_ptr_equal(value, &writer);
    assert_int_equal(canon_map_count(writer.map), 5001);
    assert_int_equal(canon_string_count(f->context), 5001);
    canon_string_release(writer.key);
    assert_ok(canon_map_destroy(writer.map));
}

int main(void)
{
    const struct CMUnitTest tests[] = {fixture_test(test_an_insert_that_sleeps_through_growth_still_lands)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
