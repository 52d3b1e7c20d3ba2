#include "store_server.h"

#include <stdio.h>
#include <stdlib.h>
#include <time.h>
#include <unistd.h>

#include <canon/store.h>

#define TRIAL_TTL_NS UINT64_C(60000000000)

static canon_status build(void *user, const canon_key *key, canon_result *result, canon_error *error)
{
    (void)user, (void)key, (void)error;
    result->ttl_ns = TRIAL_TTL_NS;
    return CANON_OK;
}

static canon_status dump(void *user, const canon_key *key, void *value, canon_store_sink *sink,
                         canon_error *error)
{
    (void)user, (void)key, (void)value, (void)sink, (void)error;
    return CANON_OK;
}

static canon_status load(void *user, const canon_key *key, canon_bytes bytes, canon_result *result,
                         canon_error *error)
{
    (void)user, (void)key, (void)bytes, (void)result, (void)error;
    return CANON_OK;
}

enum exit_status store_try_server(canon_context *context, const char *url)
{
    unsetenv("CANON_STORE"); /* which might turn this store off too */
    canon_store_options options = {sizeof options, canon_text("canon store stats"), dump, load,
                                   .location = url};
    canon_store *store;
    canon_error error;
    if (canon_store_create(context, NULL, &options, &store, &error) != CANON_OK)
        return bad_input("%s", error.message);

    struct timespec now;
    clock_gettime(CLOCK_REALTIME, &now);
    int64_t fresh[] = {now.tv_sec, now.tv_nsec, getpid()};
    canon_key key = {.bytes = {(const char *)fresh, sizeof fresh}};
    for (int round = 0; round < 2; round++)
        canon_store_build(&(canon_stored_builder){store, build, NULL}, &key,
                          &(canon_result){.size = sizeof(canon_result)}, NULL);
    canon_store_stats stats = {.size = sizeof stats};
    canon_store_get_stats(store, &stats);
    canon_store_destroy(store);

    printf("trial save   %s\n", stats.saves ? "worked" : "failed");
    printf("trial load   %s\n", stats.loads ? "worked" : "failed");
    if (stats.errors)
        printf("problem      %s\n", stats.last_error.message);
    return stats.loads && !stats.errors ? EXIT_OK : EXIT_BAD_INPUT;
}
