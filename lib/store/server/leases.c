/* A lease is the key canon:lease:NAME, which holds a random token and expires.
 *
 * Its expiry alone would keep waiters for minutes after a builder was killed. So the builder also keeps a
 * connection, its beacon, subscribed to a channel that is named by the token. The kernel closes that when the
 * builder dies, and a lease whose channel has no subscriber may be taken over. A node counts only its own
 * subscribers. So the beacon is on the lease's node, and since slots move, a waiter asks every node before it
 * takes a lease over. */
#include "leases.h"

#include <stdio.h>
#include <unistd.h>

#include "../checksum.h"
#include "route.h"

#define LEASE_PREFIX "canon:lease:"
#define BEACON_PREFIX "canon:alive:"
#define TIMED_PREFIX "canon:timed:" /* the token of a user who may not subscribe */

/* The arguments are our token, the lease's duration, and a token that is known to be dead. It returns the
 * holder's token, after a - if this node has no beacon for that, and otherwise after a +. */
static const char lease_script[] =
    "local holder = redis.call('GET', KEYS[1]) "
    "if not holder or holder == ARGV[3] then "
    "redis.call('SET', KEYS[1], ARGV[1], 'PX', ARGV[2]) return '+' .. ARGV[1] end "
    "local beacons = holder:find('^" BEACON_PREFIX "') and redis.pcall('PUBSUB', 'NUMSUB', holder)[2] "
    "return (beacons == 0 and '-' or '+') .. holder";

static const char release_script[] =
    "if redis.call('GET', KEYS[1]) == ARGV[1] then return redis.call('DEL', KEYS[1]) end return 0";

static canon_status open_beacon(struct server *server, const struct server_address *address,
                                struct link **out, canon_error *error)
{
    canon_fingerprint random;
    if (getentropy(&random, sizeof random) != 0)
        return store_fail_errno(error, "make a token");
    struct link *beacon;
    canon_status status = link_open(server, address, &beacon, error);
    if (status != CANON_OK)
        return status;
    beacon->token = server_key_of(BEACON_PREFIX, &random);
    struct request request = {.words = {canon_text("SUBSCRIBE"), canon_text(beacon->token.text)}};
    redisReply *reply;
    status = connection_ask(&beacon->connection, &request, &reply, error);
    if (status != CANON_OK) {
        link_close(server, beacon);
        return status;
    }
    if (reply->type != REDIS_REPLY_ARRAY)
        beacon->token = server_key_of(TIMED_PREFIX, &random);
    freeReplyObject(reply);
    *out = beacon;
    return CANON_OK;
}

static canon_status find_beacon(struct server *server, const struct server_key *key, struct link **out,
                                canon_error *error)
{
    struct server_address address = nodes_find_for_key(&server->nodes, key->text);
    *out = link_take_idle(server, &server->beacons, &address);
    canon_status status = *out ? CANON_OK : open_beacon(server, &address, out, error);
    /* That node may have failed, and its slots have passed to another. */
    if (status != CANON_OK && nodes_find_well(&server->nodes, &address))
        status = open_beacon(server, &address, out, error);
    return status;
}

struct holder {
    struct server_key token;
    bool seems_dead;
};

/* `holder` arrives with the token that is known to be dead, or with none. */
static canon_status ask_for_lease(struct server *server, const struct server_key *key,
                                  const struct link *beacon, struct holder *holder, canon_error *error)
{
    struct request request = {.words = {canon_text("EVAL"), canon_text(lease_script), canon_text("1"),
                                        canon_text(key->text), canon_text(beacon->token.text),
                                        canon_text(server->lease_ms), canon_text(holder->token.text)}};
    redisReply *reply;
    canon_status status = route_ask_for(server, key, &request, REDIS_REPLY_STRING, &reply, error);
    if (status != CANON_OK)
        return status;
    const char *answer = reply->len ? reply->str : "+";
    holder->seems_dead = answer[0] == '-';
    snprintf(holder->token.text, sizeof holder->token.text, "%s", answer + 1);
    freeReplyObject(reply);
    return CANON_OK;
}

static bool has_beacon_on_any_node(struct server *server, const struct server_key *key,
                                   const struct server_key *token)
{
    struct server_address address = nodes_find_for_key(&server->nodes, key->text);
    route_survey_cluster(server, &address);
    struct request request = {.words = {canon_text("PUBSUB"), canon_text("NUMSUB"), canon_text(token->text)}};
    bool is_found = false;
    for (size_t i = 0; !is_found && nodes_get(&server->nodes, i, &address); i++) {
        redisReply *reply;
        canon_error unused;
        if (links_ask(server, &address, false, &request, &reply, &unused) != CANON_OK)
            continue;
        is_found = reply->type == REDIS_REPLY_ARRAY && reply->elements == 2 && reply->element[1]->integer > 0;
        freeReplyObject(reply);
    }
    return is_found;
}

canon_status server_lease(void *self, const canon_fingerprint *name, struct layer_lease *out,
                          canon_error *error)
{
    struct server *server = self;
    struct server_key key = server_key_of(LEASE_PREFIX, name);
    struct link *beacon;
    canon_status status = find_beacon(server, &key, &beacon, error);
    if (!beacon)
        return status;
    struct holder holder = {0};
    status = ask_for_lease(server, &key, beacon, &holder, error);
    if (status == CANON_OK && holder.seems_dead && !has_beacon_on_any_node(server, &key, &holder.token))
        status = ask_for_lease(server, &key, beacon, &holder, error);
    if (status != CANON_OK) {
        link_close(server, beacon); /* in case the server did give the lease */
        return status;
    }
    canon_fingerprint identity = store_checksum(holder.token.text, strlen(holder.token.text));
    out->holder = store_name_bits(&identity);
    if (strcmp(holder.token.text, beacon->token.text) != 0) {
        link_put_idle(server, &server->beacons, beacon);
        return CANON_BUSY;
    }
    out->handle = beacon;
    return CANON_OK;
}

void server_release(void *self, const canon_fingerprint *name, void *handle)
{
    struct server *server = self;
    struct link *beacon = handle;
    struct server_key key = server_key_of(LEASE_PREFIX, name);
    struct request request = {.words = {canon_text("EVAL"), canon_text(release_script), canon_text("1"),
                                        canon_text(key.text), canon_text(beacon->token.text)}};
    canon_error unused;
    /* In a forked child the beacon is closed, and the lease is still the parent's. If the script fails,
     * closing the beacon gives the lease up. */
    if (beacon->connection.socket.fd >= 0 &&
        route_ask_briefly(server, &key, &request, REDIS_REPLY_INTEGER, NULL, &unused) == CANON_OK)
        link_put_idle(server, &server->beacons, beacon);
    else
        link_close(server, beacon);
}
