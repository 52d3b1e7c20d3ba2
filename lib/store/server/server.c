/* The backend for Redis and Valkey. An entry is the string canon:entry:NAME.
 *
 * A lease is the key canon:lease:NAME, set with NX and PX to a random token. Its expiry alone would keep
 * waiters for minutes after a builder was killed. So the builder also keeps a connection, its beacon,
 * subscribed to a channel that is named by the token. The kernel closes that when the builder dies, and a
 * lease whose channel has no subscriber may be taken over. */
#include <inttypes.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "../layer.h"
#include "connection.h"

#define SHORTEST_LEASE (600 * SECOND)
#define LONGEST_LEASE (86400 * SECOND)
#define LONGEST_TIMEOUT (86400 * SECOND)

#define BEACON_PREFIX "canon:alive:"
#define TIMED_PREFIX "canon:timed:" /* the token of a user who may not subscribe */

enum {
    MAX_IDLE = 8,
    /* After a failure the server is left alone for this many timeouts, doubling with each further failure. */
    FIRST_BACKOFF = 4,
    LAST_BACKOFF = 64
};

static const char lease_script[] =
    "if redis.call('SET', KEYS[1], ARGV[1], 'NX', 'PX', ARGV[2]) then return 1 end "
    "local holder = redis.call('GET', KEYS[1]) "
    "if holder == ARGV[1] then return 1 end "
    "if not holder:find('^" BEACON_PREFIX
    "') or redis.pcall('PUBSUB', 'NUMSUB', holder)[2] ~= 0 then return 0 end "
    "redis.call('SET', KEYS[1], ARGV[1], 'PX', ARGV[2]) "
    "return 1";

static const char release_script[] =
    "if redis.call('GET', KEYS[1]) == ARGV[1] then return redis.call('DEL', KEYS[1]) end return 0";

struct server_key {
    char text[sizeof BEACON_PREFIX + NAME_DIGITS];
};

/* A connection for commands, or a beacon. */
struct link {
    struct connection connection;
    struct server_key token; /* a beacon's */
};

struct link_pool {
    size_t count;
    struct link *idle[MAX_IDLE];
};

struct server {
    const canon_allocator *allocator;
    struct server_url url;
    uint64_t timeout_ns;
    char lease_ms[24];

    /* Guarded by the process lock. */
    struct link_pool commands, beacons;
    uint64_t backoff; /* in timeouts; 0 while the server is well */
    uint64_t retry_at;
    canon_status failure;
    canon_error failure_detail;
};

static struct server_key key_of(const char *prefix, const canon_fingerprint *name)
{
    struct server_key key;
    store_print_name(name, stpcpy(key.text, prefix));
    return key;
}

static void close_link(const struct server *server, struct link *link)
{
    connection_close(&link->connection);
    store_free(server->allocator, link, sizeof *link);
}

static canon_status open_link(const struct server *server, struct link **out, canon_error *error)
{
    *out = store_allocate(server->allocator, sizeof **out);
    if (!*out)
        return CANON_NO_MEMORY;
    canon_status status = connection_open(&(*out)->connection, &server->url, server->timeout_ns, error);
    if (status != CANON_OK) {
        close_link(server, *out);
        *out = NULL;
    }
    return status;
}

static struct link *take_idle(const struct server *server, struct link_pool *pool)
{
    for (;;) {
        store_process_lock();
        struct link *link = pool->count ? pool->idle[--pool->count] : NULL;
        store_process_unlock();
        if (!link || connection_is_alive(&link->connection))
            return link;
        close_link(server, link);
    }
}

static void put_idle(const struct server *server, struct link_pool *pool, struct link *link)
{
    store_process_lock();
    bool fits = pool->count < MAX_IDLE;
    if (fits)
        pool->idle[pool->count++] = link;
    store_process_unlock();
    if (!fits)
        close_link(server, link);
}

static void close_idle(struct server *server)
{
    for (struct link *link;
         (link = take_idle(server, &server->commands)) || (link = take_idle(server, &server->beacons));)
        close_link(server, link);
}

/* Gives the last failure again while the server is left alone. When that time is up, one caller tries it. */
static canon_status check_backoff(struct server *server, canon_error *error)
{
    uint64_t now = store_monotonic_ns();
    canon_status status = CANON_OK;
    store_process_lock();
    if (server->backoff && now < server->retry_at) {
        status = server->failure;
        *error = server->failure_detail;
    } else if (server->backoff) {
        if (server->backoff < LAST_BACKOFF)
            server->backoff *= 2;
        server->retry_at = now + server->backoff * server->timeout_ns;
    }
    store_process_unlock();
    return status;
}

/* Notes how talking to the server went, and returns `status`. */
static canon_status note_health(struct server *server, canon_status status, const canon_error *error)
{
    bool is_ill = status == CANON_IO_ERROR || status == CANON_TIMED_OUT;
    /* If the server has been replaced, the idle connections are dead too, and each would cost a timeout. */
    if (is_ill)
        close_idle(server);
    uint64_t now = store_monotonic_ns();
    store_process_lock();
    if (status == CANON_OK) {
        server->backoff = 0;
    } else if (is_ill) {
        if (!server->backoff)
            server->backoff = FIRST_BACKOFF;
        server->retry_at = now + server->backoff * server->timeout_ns;
        server->failure = status;
        server->failure_detail = *error;
    }
    store_process_unlock();
    return status;
}

static canon_status ask_on(struct server *server, struct link *link, const struct request *request,
                           redisReply **out_reply, canon_error *error)
{
    canon_status status = connection_ask(&link->connection, request, out_reply, error);
    if (status == CANON_OK)
        put_idle(server, &server->commands, link);
    else
        close_link(server, link);
    return status;
}

/* Runs a request that may be repeated. The caller frees `*out_reply`, which is of `type`, or else nil. */
static canon_status ask(struct server *server, const struct request *request, int type,
                        redisReply **out_reply, canon_error *error)
{
    canon_status status = check_backoff(server, error);
    if (status != CANON_OK)
        return status;
    struct link *link = take_idle(server, &server->commands);
    status = link ? ask_on(server, link, request, out_reply, error) : CANON_IO_ERROR;
    /* An idle connection that breaks says only that the server restarted. */
    if (status == CANON_IO_ERROR && (status = open_link(server, &link, error)) == CANON_OK)
        status = ask_on(server, link, request, out_reply, error);
    if (note_health(server, status, error) != CANON_OK)
        return status;

    redisReply *reply = *out_reply;
    if (reply->type == type || (reply->type == REDIS_REPLY_NIL && type == REDIS_REPLY_STRING))
        return CANON_OK;
    store_fail(error, CANON_IO_ERROR, "the server refused %s: %.200s", request->words[0].data,
               reply->type == REDIS_REPLY_ERROR ? reply->str : "its reply is of another type");
    freeReplyObject(reply);
    return CANON_IO_ERROR;
}

/* As ask(), where at most a number is wanted of the reply. */
static canon_status ask_briefly(struct server *server, const struct request *request, int type,
                                long long *out_number, canon_error *error)
{
    redisReply *reply;
    canon_status status = ask(server, request, type, &reply, error);
    if (status != CANON_OK)
        return status;
    if (out_number)
        *out_number = reply->integer;
    freeReplyObject(reply);
    return CANON_OK;
}

static canon_status server_load(void *user, const canon_fingerprint *name, uint64_t max_bytes,
                                canon_store_sink *sink, canon_error *error)
{
    struct server_key key = key_of("canon:entry:", name);
    struct request request = {.words = {canon_text("STRLEN"), canon_text(key.text)}};
    long long size;
    canon_status status = ask_briefly(user, &request, REDIS_REPLY_INTEGER, &size, error);
    if (status != CANON_OK)
        return status;
    if (size <= 0 || (uint64_t)size > max_bytes)
        return size <= 0 ? CANON_NOT_FOUND : CANON_LIMIT;

    request.words[0] = canon_text("GET");
    request.max_bytes = max_bytes;
    redisReply *reply;
    status = ask(user, &request, REDIS_REPLY_STRING, &reply, error);
    if (status != CANON_OK)
        return status;
    status =
        reply->type == REDIS_REPLY_NIL ? CANON_NOT_FOUND : canon_store_write(sink, reply->str, reply->len);
    freeReplyObject(reply);
    return status;
}

static canon_status server_save(void *user, const canon_fingerprint *name, canon_bytes entry,
                                canon_error *error)
{
    /* A server drops the connection of a client that sends more, and hiredis counts in an int. */
    if (entry.size > 512 << 20)
        return store_fail(error, CANON_LIMIT, "a server takes no entry of more than 512 MiB");
    struct server_key key = key_of("canon:entry:", name);
    struct request request = {.words = {canon_text("SET"), canon_text(key.text), entry}};
    return ask_briefly(user, &request, REDIS_REPLY_STATUS, NULL, error);
}

static canon_status server_remove(void *user, const canon_fingerprint *name, canon_error *error)
{
    struct server_key key = key_of("canon:entry:", name);
    struct request request = {.words = {canon_text("DEL"), canon_text(key.text)}};
    return ask_briefly(user, &request, REDIS_REPLY_INTEGER, NULL, error);
}

static canon_status open_beacon(struct server *server, struct link **out, canon_error *error)
{
    canon_fingerprint random;
    if (getentropy(&random, sizeof random) != 0)
        return store_fail_errno(error, "make a token");
    canon_status status = check_backoff(server, error);
    if (status != CANON_OK)
        return status;
    status = open_link(server, out, error);
    if (status != CANON_OK)
        return note_health(server, status, error);

    struct link *beacon = *out;
    beacon->token = key_of(BEACON_PREFIX, &random);
    struct request request = {.words = {canon_text("SUBSCRIBE"), canon_text(beacon->token.text)}};
    redisReply *reply;
    status = connection_ask(&beacon->connection, &request, &reply, error);
    if (status == CANON_OK) {
        if (reply->type != REDIS_REPLY_ARRAY)
            beacon->token = key_of(TIMED_PREFIX, &random);
        freeReplyObject(reply);
    } else {
        close_link(server, beacon);
        *out = NULL;
    }
    return note_health(server, status, error);
}

/* Runs a script with the lease's key, the beacon's token and the lease's duration. */
static canon_status run_script(struct server *server, const char *script, const canon_fingerprint *name,
                               const struct link *beacon, long long *out_number, canon_error *error)
{
    struct server_key key = key_of("canon:lease:", name);
    struct request request = {.words = {canon_text("EVAL"), canon_text(script), canon_text("1"),
                                        canon_text(key.text), canon_text(beacon->token.text),
                                        canon_text(server->lease_ms)}};
    return ask_briefly(server, &request, REDIS_REPLY_INTEGER, out_number, error);
}

static canon_status server_lease(void *user, const canon_fingerprint *name, void **out_lease,
                                 canon_error *error)
{
    struct server *server = user;
    struct link *beacon = take_idle(server, &server->beacons);
    canon_status status = beacon ? CANON_OK : open_beacon(server, &beacon, error);
    if (!beacon)
        return status;
    long long is_taken = 0;
    status = run_script(server, lease_script, name, beacon, &is_taken, error);
    if (status != CANON_OK) {
        close_link(server, beacon); /* in case the server did give the lease */
        return status;
    }
    if (!is_taken) {
        put_idle(server, &server->beacons, beacon);
        return CANON_BUSY;
    }
    *out_lease = beacon;
    return CANON_OK;
}

static void server_release(void *user, const canon_fingerprint *name, void *lease)
{
    struct server *server = user;
    struct link *beacon = lease;
    canon_error error;
    /* In a forked child the beacon is closed, and the lease is still the parent's. If the script fails,
     * closing the beacon gives the lease up. */
    if (beacon->connection.socket.fd >= 0 &&
        run_script(server, release_script, name, beacon, NULL, &error) == CANON_OK)
        put_idle(server, &server->beacons, beacon);
    else
        close_link(server, beacon);
}

static void server_destroy(void *user)
{
    struct server *server = user;
    close_idle(server);
    explicit_bzero(server->url.password, sizeof server->url.password);
    store_free(server->allocator, server, sizeof *server);
}

canon_status server_create(const canon_allocator *allocator, const canon_store_layer *options,
                           uint64_t wait_ns, struct store_layer *out, canon_error *error)
{
    struct server *server = store_allocate(allocator, sizeof *server);
    if (!server)
        return store_fail(error, CANON_NO_MEMORY, "out of memory");
    server->allocator = allocator;
    canon_status status = server_url_parse(options->location, &server->url, error);
    if (status != CANON_OK) {
        server_destroy(server);
        return status;
    }
    server->timeout_ns = options->timeout_ns < LONGEST_TIMEOUT ? options->timeout_ns : LONGEST_TIMEOUT;
    uint64_t lease_ns = wait_ns < SHORTEST_LEASE ? SHORTEST_LEASE : wait_ns;
    snprintf(server->lease_ms, sizeof server->lease_ms, "%" PRIu64,
             (lease_ns < LONGEST_LEASE ? lease_ns : LONGEST_LEASE) / MILLISECOND);
    out->backend = (canon_store_backend){sizeof out->backend, server,       server_load,   server_save,
                                         server_remove,       server_lease, server_release};
    out->destroy = server_destroy;
    server_url_print(&server->url, out->place, sizeof out->place);
    return CANON_OK;
}
