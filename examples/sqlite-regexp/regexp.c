/* A loadable SQLite extension for `text REGEXP pattern`. All connections share one cache of compiled
 * patterns. */
#include <pthread.h>
#include <stdio.h>

#include <canon/canon.h>
#include <sqlite3ext.h>

#include "pattern.h"

/* What SQLITE_EXTENSION_INIT1 declares. It is set once, as connections may load this on several threads. */
static const sqlite3_api_routines *sqlite3_api;

static canon_cache *patterns;
static pthread_mutex_t starting = PTHREAD_MUTEX_INITIALIZER;

static canon_status compile(void *user, const canon_key *key, canon_result *result, canon_error *error)
{
    (void)user;
    struct fault fault;
    result->value = pattern_compile(key->bytes.size ? key->bytes.data : "", key->bytes.size, &fault);
    if (result->value) {
        result->bytes = pattern_bytes(result->value);
        result->cost = result->bytes; /* more code took longer to make */
        return CANON_OK;
    }
    if (fault.out_of_memory)
        return CANON_NO_MEMORY;
    snprintf(error->message, sizeof error->message, "%s", fault.message);
    result->failure_ttl_ns = CANON_UNLIMITED; /* a bad pattern stays bad */
    return CANON_BUILD_FAILED;
}

static void destroy(void *user, void *pattern, canon_cause cause)
{
    (void)user;
    (void)cause;
    pcre2_code_free(pattern);
}

/* Gives no reference on failure, which it reports to SQLite. */
static canon_found find_or_compile(sqlite3_context *call, canon_bytes pattern)
{
    canon_found found = canon_cache_try_bytes(patterns, pattern.data, pattern.size);
    if (found.ref)
        return found;
    canon_key key = {.bytes = pattern};
    canon_error error;
    canon_lookup lookup = {.size = sizeof lookup, .error = &error};
    canon_status status = canon_cache_get_or_build(patterns, &key, compile, NULL, &lookup, &found.ref);
    if (status == CANON_OK)
        found.value = canon_ref_value(found.ref);
    else if (status == CANON_NO_MEMORY)
        sqlite3_result_error_nomem(call);
    else
        sqlite3_result_error(call, error.message, -1);
    return found;
}

/* SQLite turns `text REGEXP pattern` into regexp(pattern, text). */
static void regexp(sqlite3_context *call, int count, sqlite3_value **arguments)
{
    (void)count;
    const char *pattern = (const char *)sqlite3_value_text(arguments[0]);
    const char *text = (const char *)sqlite3_value_text(arguments[1]);
    if (!pattern || !text)
        return; /* the result is NULL */
    canon_found found =
        find_or_compile(call, (canon_bytes){pattern, (size_t)sqlite3_value_bytes(arguments[0])});
    if (!found.ref)
        return;
    struct fault fault;
    int matches = matcher_search(sqlite3_user_data(call), found.value, text,
                                 (size_t)sqlite3_value_bytes(arguments[1]), &fault);
    canon_ref_release(found.ref);
    if (matches < 0)
        sqlite3_result_error(call, fault.message, -1);
    else
        sqlite3_result_int(call, matches);
}

static void regexp_compilations(sqlite3_context *call, int count, sqlite3_value **arguments)
{
    (void)count;
    (void)arguments;
    canon_cache_stats stats = {.size = sizeof stats};
    canon_cache_get_stats(patterns, &stats);
    sqlite3_result_int64(call, (sqlite3_int64)stats.builds + (sqlite3_int64)stats.failures);
}

/* The cache lasts as long as the process. */
static bool start(const sqlite3_api_routines *api)
{
    static canon_context *context;
    canon_cache_options options = {
        .size = sizeof options, .max_entries = MOST_PATTERNS, .max_bytes = 64 << 20, .destroy = destroy};
    pthread_mutex_lock(&starting);
    if (!patterns && (context || canon_context_create(NULL, &context) == CANON_OK)) {
        sqlite3_api = api;
        canon_cache_create(context, &options, &patterns);
    }
    bool started = patterns != NULL;
    pthread_mutex_unlock(&starting);
    return started;
}

__attribute__((visibility("default"))) int sqlite3_regexp_init(sqlite3 *database, char **out_message,
                                                               const sqlite3_api_routines *api);

int sqlite3_regexp_init(sqlite3 *database, char **out_message, const sqlite3_api_routines *api)
{
    (void)out_message;
    struct matcher *matcher = start(api) ? matcher_create() : NULL;
    if (!matcher)
        return SQLITE_NOMEM;
    int status = sqlite3_create_function_v2(database, "regexp", 2,
                                            SQLITE_UTF8 | SQLITE_DETERMINISTIC | SQLITE_INNOCUOUS, matcher,
                                            regexp, NULL, NULL, matcher_destroy);
    if (status == SQLITE_OK)
        status = sqlite3_create_function(database, "regexp_compilations", 0, SQLITE_UTF8, NULL,
                                         regexp_compilations, NULL, NULL);
    return status == SQLITE_OK ? SQLITE_OK_LOAD_PERMANENTLY : status;
}
