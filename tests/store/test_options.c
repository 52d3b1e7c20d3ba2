/* What the store takes as options, locations and arguments, and how it refuses the rest. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "rig.h"

static void assert_refused(const canon_store_options *options, canon_status status, const char *cause)
{
    canon_store *store;
    canon_error error;
    assert_int_equal(canon_store_create(rig.context, NULL, options, &store, &error), status);
    assert_null(store);
    assert_contains(error.message, cause);
    assert_null(strstr(error.message, "secret"));
}

static void test_bad_options_are_refused_with_their_cause(void **state)
{
    (void)state;
    struct host host = {0};
    host_open(&host);
    const canon_store_options good = host_options(&host);
    canon_store_options options = good;
    assert_refused(NULL, CANON_INVALID_ARGUMENT, "options");
    options.salt.size = 0;
    assert_refused(&options, CANON_INVALID_ARGUMENT, "salt");
    options.salt.size = SIZE_MAX;
    assert_refused(&options, CANON_LIMIT, "salt");
    options = good;
    options.load = NULL;
    assert_refused(&options, CANON_INVALID_ARGUMENT, "`load`");
    options = good;
    options.location = rig.folder;
    assert_refused(&options, CANON_INVALID_ARGUMENT, "either");
    options = good;
    options.layer_count = SIZE_MAX;
    assert_refused(&options, CANON_LIMIT, "layers");

    static char long_path[PATH_MAX + 1];
    canon_store_backend empty = {.size = sizeof empty};
    const struct {
        canon_store_layer layer;
        const char *cause;
    } cases[] = {{{0}, "`size`"},
                 {{sizeof(canon_store_layer), .location = ""}, "empty"},
                 {{sizeof(canon_store_layer), .location = memset(long_path, 'a', PATH_MAX)}, "too long"},
                 {{sizeof(canon_store_layer), .max_bytes = CANON_ZERO_BOUND}, "zero bound"},
                 {{sizeof(canon_store_layer), .timeout_ns = CANON_NO_WAIT}, "timeout"},
                 {{sizeof(canon_store_layer), .location = "~"}, "~/NAME"},
                 {{sizeof(canon_store_layer), .location = "~me/kernels"}, "~/NAME"},
                 {{sizeof(canon_store_layer), .backend = &empty}, "needs `load`"},
                 {{sizeof(canon_store_layer), .location = "a", .backend = &empty}, "both"}};
    options.layer_count = 2;
    for (size_t i = 0; i < COUNT(cases); i++) {
        options.layers = (canon_store_layer[]){host.layers[0], cases[i].layer};
        assert_refused(&options, CANON_INVALID_ARGUMENT, cases[i].cause);
    }
    host_close(&host);
}

static void test_a_place_that_is_named_twice_is_refused(void **state)
{
    (void)state;
    static const struct {
        const char *first, *second, *place; /* no place if they differ */
    } cases[] = {
        {"/a/b", "//a/./b/.", "place: /a/b"},
        {"/", "/./", "place: /"},
        {"./a:b", ".//a:b/", "/a:b"},
        {NULL, NULL, "same place"},
        {"/a/b", "/a/.b", NULL},
        {"/a/b", "/a/b.", NULL},
        {"/a/.", "/a/..", NULL},
#ifdef CANON_HAS_HIREDIS
        {"redis://cache", "valkey://:secret@cache:6379/0", "place: redis://cache:6379"},
        {"redis://cache/1", "redis://cache/2", NULL},
#endif
    };
    struct host host = {0};
    host_open(&host);
    canon_store_options options = host_options(&host);
    options.layer_count = 2;
    for (size_t i = 0; i < COUNT(cases); i++) {
        host.layers[0].location = cases[i].first;
        host.layers[1].location = cases[i].second;
        host.layers[1].read_only = false;
        if (cases[i].place) {
            assert_refused(&options, CANON_INVALID_ARGUMENT, cases[i].place);
            host.layers[1].read_only = true; /* it then takes no lease */
        }
        canon_store *store;
        assert_ok(canon_store_create(rig.context, NULL, &options, &store, NULL));
        assert_ok(canon_store_destroy(store));
    }
    host_close(&host);
}

static void test_bad_arguments_are_refused(void **state)
{
    (void)state;
    struct host host = {0};
    struct request request;
    canon_result result = {0};
    canon_store_lease *lease;
    host_open(&host);
    assert_int_equal(canon_store_begin(host.store, key_of(&request, 1), 0, &result, &lease),
                     CANON_INVALID_ARGUMENT);
    result.size = sizeof result;
    request.key.attrs = NULL;
    assert_int_equal(canon_store_begin(host.store, &request.key, 0, &result, &lease), CANON_INVALID_ARGUMENT);
    assert_int_equal(canon_store_invalidate(host.store, &request.key, NULL), CANON_INVALID_ARGUMENT);
    assert_int_equal(canon_store_build(NULL, key_of(&request, 1), &result, NULL), CANON_INVALID_ARGUMENT);
    assert_int_equal(canon_store_get_stats(host.store, &(canon_store_stats){0}), CANON_INVALID_ARGUMENT);
    assert_int_equal(canon_store_write(NULL, "", 1), CANON_INVALID_ARGUMENT);
    assert_int_equal(canon_store_survey_folder(rig.context, rig.folder, NULL, NULL, NULL), CANON_NOT_FOUND);
    host_close(&host);
}

#ifdef CANON_HAS_HIREDIS
#include "store/server/url.h"

static void test_urls_are_read_as_people_write_them(void **state)
{
    (void)state;
    static const char *const cases[][2] = {
        {"redis://cache", "redis://cache:6379 , , "},
        {"REDIS://cache:7000/", "redis://cache:7000 , , "},
        {"valkey://:p%40ss@cache/3", "redis://cache:6379/3 , p@ss, 3"},
        {"redis://me:a/b@c:d@[::1]:1?db=02", "redis://[::1]:1/2 me, a/b@c:d, 2"},
        {"unix:///run/a@b.sock", "unix:///run/a@b.sock , , "},
        {"unix://:p@ss@/run/redis@main/s", "unix:///run/redis@main/s , p@ss, "},
        {"unix:/run/a%20b", "unix:///run/a b , , "},
        {"redis+unix://me:pass@/run/s?db=5", "unix:///run/s?db=5 me, pass, 5"},
    };
    for (size_t i = 0; i < COUNT(cases); i++) {
        struct server_url url;
        char place[256], all[2048];
        assert_ok(server_url_parse(cases[i][0], &url, NULL));
        server_url_print(&url, place, sizeof place);
        snprintf(all, sizeof all, "%s %s, %s, %s", place, url.user, url.password, url.database);
        assert_string_equal(all, cases[i][1]);
    }
}

static void test_a_missing_server_is_reported_once_without_its_password(void **state)
{
    (void)state;
    snprintf(rig.location, sizeof rig.location, "unix://:secret@%s/socket", rig.scratch);
    struct host host = {0};
    host_open(&host);
    assert_true(host_get_range(&host, 0, 5));
    assert_int_equal(EVENTS(&host, ERROR), 1);
    assert_contains(host.last_message.message, "/socket: cannot connect");
    assert_null(strstr(host.last_message.message, "secret"));
    host_close(&host);
}
#endif

static void test_a_bad_url_is_refused_without_its_password(void **state)
{
    (void)state;
    static const struct {
        const char *url, *cause;
        canon_status status;
    } cases[] = {
#ifdef CANON_HAS_HIREDIS
        {"rediss://:secret@cache", "TLS", CANON_UNSUPPORTED},
        {"http://:secret@cache", "begins with", CANON_UNSUPPORTED},
        {"redis:/:secret@cache", "begins with", CANON_UNSUPPORTED},
        {"localhost:6379", "./NAME", CANON_UNSUPPORTED},
        {"me:secret@cache/1", "begins with", CANON_UNSUPPORTED},
        {"redis://secret@cache", ":PASSWORD@", CANON_INVALID_ARGUMENT},
        {"redis://:secret%@cache", "%25", CANON_INVALID_ARGUMENT},
        {"redis://:secret@", "host", CANON_INVALID_ARGUMENT},
        {"redis://[::1", "host", CANON_INVALID_ARGUMENT},
        {"redis://me:secret", "port", CANON_INVALID_ARGUMENT},
        {"redis://cache:65536", "port", CANON_INVALID_ARGUMENT},
        {"redis://cache/secret", "database", CANON_INVALID_ARGUMENT},
        {"redis://cache?password=secret", "may follow", CANON_INVALID_ARGUMENT},
        {"redis://:secret@cache\r\n", "line break", CANON_INVALID_ARGUMENT},
        {"unix://socket", "absolute", CANON_INVALID_ARGUMENT},
#else
        {"redis://:secret@cache", "hiredis", CANON_UNSUPPORTED},
#endif
    };
    struct host host = {0};
    host_open(&host);
    canon_store_options options = host_options(&host);
    for (size_t i = 0; i < COUNT(cases); i++) {
        host.layers[0].location = cases[i].url;
        assert_refused(&options, cases[i].status, cases[i].cause);
    }
    host_close(&host);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        store_test(test_bad_options_are_refused_with_their_cause),
        store_test(test_a_place_that_is_named_twice_is_refused),
        store_test(test_bad_arguments_are_refused),
#ifdef CANON_HAS_HIREDIS
        store_test(test_urls_are_read_as_people_write_them),
        store_test(test_a_missing_server_is_reported_once_without_its_password),
#endif
        store_test(test_a_bad_url_is_refused_without_its_password),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
