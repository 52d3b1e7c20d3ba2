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
    options.size -= sizeof options.type;
    assert_refused(&options, CANON_INVALID_ARGUMENT, "`size`");
    options = good;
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
        {"redis://", "redis://localhost:6379 , , "},
        {"redis://:7000/1", "redis://localhost:7000/1 , , 1"},
        {"redis://pass@cache", "redis://cache:6379 , pass, "},
        {"redis://:why?@cache?db=1", "redis://cache:6379/1 , why?, 1"},
        {"redis://cache/0?password=p@ss/w:rd", "redis://cache:6379 , p@ss/w:rd, "},
        {"redis://me@cache?password=a+b%26&db=2&socket_timeout=5&", "redis://cache:6379/2 me, a b&, 2"},
        {"unix:///run/s?username=me&password=p@/ss", "unix:///run/s me, p@/ss, "},
        {"rediss://cache?ssl_cert_reqs=required", "rediss://cache:6379 , , "},
        {"valkeys://:pass@cache:6380", "rediss://cache:6380 , pass, "},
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

/* Whatever is accepted must be a server, whose place holds no piece of the password. */
static void assert_password_stays_hidden(const char *text)
{
    struct server_url url;
    canon_error error;
    assert_true(store_is_url(text));
    if (server_url_parse(text, &url, &error) == CANON_OK)
        server_url_print(&url, error.message, sizeof error.message);
    if (strstr(error.message, "QQ") || strstr(error.message, "ZZ"))
        fail_msg("%s gives %s", text, error.message);
}

static void test_no_slip_of_one_character_makes_a_password_the_place(void **state)
{
    (void)state;
    static const char *const urls[] = {"redis://me:QQQQZZZZ@cache:6379/1", "rediss://:QQQQ/ZZZZ@cache:6380",
                                       "redis://cache:6379/1?password=QQQQ@ZZZZ",
                                       "redis://cache?db=1&password=QQQQ@ZZZZ",
                                       "unix:///run/s?password=QQQQ@ZZZZ"};
    static const char slips[] = ":/@?&=#;.x";
    for (size_t i = 0; i < COUNT(urls); i++) {
        for (int at = 0; urls[i][at]; at++) {
            char text[64];
            snprintf(text, sizeof text, "%.*s%s", at, urls[i], urls[i] + at + 1);
            assert_password_stays_hidden(text);
            for (size_t slip = 0; slip < 2 * strlen(slips); slip++) {
                snprintf(text, sizeof text, "%.*s%c%s", at, urls[i], slips[slip / 2],
                         urls[i] + at + slip % 2);
                assert_password_stays_hidden(text);
            }
        }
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
#ifdef CANON_HAS_OPENSSL
        {"rediss://:secret@cache?ssl_ca_certs=/missing", "certificates to trust", CANON_IO_ERROR},
        {"rediss://:secret@cache?ssl_certfile=/missing", "client's certificate", CANON_IO_ERROR},
#else
        {"rediss://:secret@cache", "OpenSSL", CANON_UNSUPPORTED},
#endif
        {"rediss://cache?ssl_cert_reqs=none", "always checked", CANON_INVALID_ARGUMENT},
        {"redis://cache?ssl_ca_certs=a", "rediss://", CANON_INVALID_ARGUMENT},
        {"redis//:secret@cache", "begins with", CANON_UNSUPPORTED},
        {"//:secret@cache", "begins with", CANON_UNSUPPORTED},
        {"secret@cache/0", "./NAME", CANON_UNSUPPORTED},
        {"cache,password=secret", "begins with", CANON_UNSUPPORTED},
        {"http://:secret@cache", "begins with", CANON_UNSUPPORTED},
        {"redis:/:secret@cache", "begins with", CANON_UNSUPPORTED},
        {"localhost:6379", "./NAME", CANON_UNSUPPORTED},
        {"me:secret@cache/1", "begins with", CANON_UNSUPPORTED},
        {"redis://:secret%@cache", "%25", CANON_INVALID_ARGUMENT},
        {"redis://:secret@", "host", CANON_INVALID_ARGUMENT},
        {"redis://[::1", "host", CANON_INVALID_ARGUMENT},
        {"redis://me:secret", "port", CANON_INVALID_ARGUMENT},
        {"redis://cache:65536", "port", CANON_INVALID_ARGUMENT},
        {"redis://cache/secret", "database", CANON_INVALID_ARGUMENT},
        {"redis://cache/0/secret", "may follow", CANON_INVALID_ARGUMENT},
        {"redis://cache?pasword=p@secret", "not known", CANON_INVALID_ARGUMENT},
        {"redis://cache?password=p&secret", "%26", CANON_INVALID_ARGUMENT},
        {"redis://cache/0&password=p@secret", "?password=", CANON_INVALID_ARGUMENT},
        {"redis://:p?secret=@cache", "port", CANON_INVALID_ARGUMENT},
        {"redis://me%3Asecret%40cache", "host", CANON_INVALID_ARGUMENT},
        {"redis://cache:6379@secret", "before the host", CANON_INVALID_ARGUMENT},
        {"unix:///:secret@/run/s", "between", CANON_INVALID_ARGUMENT},
        {"unix:///run/s;password=secret", "?password=", CANON_INVALID_ARGUMENT},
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
        store_test(test_no_slip_of_one_character_makes_a_password_the_place),
        store_test(test_a_missing_server_is_reported_once_without_its_password),
#endif
        store_test(test_a_bad_url_is_refused_without_its_password),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
