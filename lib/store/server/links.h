/* A server's connections: opening them, keeping the idle ones, and asking one node. Any thread may call
 * these. */
#ifndef CANON_LIB_STORE_LINKS_H
#define CANON_LIB_STORE_LINKS_H

#include "connection.h"
#include "nodes.h"

enum {
    MAX_IDLE = 32,
    LARGE_REQUEST_BYTES = 1 << 20 /* a server may be set to close the connection of one that sends more */
};

/* The name of a key or a channel: a short prefix, and the digits of a name. */
struct server_key {
    char text[16 + NAME_DIGITS + 1];
};

struct link {
    struct connection connection;
    struct server_address address;
    unsigned generation;
    struct server_key token; /* a beacon's: see leases.c */
};

/* The least recently used first. Guarded by the process lock. */
struct link_pool {
    size_t count;
    struct link *idle[MAX_IDLE];
};

struct server {
    const canon_allocator *allocator;
    struct connection_plan plan;
    bool read_only;
    char lease_ms[24];
    struct nodes nodes;
    struct link_pool commands, beacons;
    atomic_uint generation; /* a link of an earlier one is not used again; it publishes no other memory */
};

struct server_key server_key_of(const char *prefix, const canon_fingerprint *name);

/* Connects, unless the node is being left alone, and notes its health. */
canon_status link_open(struct server *server, const struct server_address *address, struct link **out,
                       canon_error *error);
void link_close(const struct server *server, struct link *link);

struct link *link_take_idle(struct server *server, struct link_pool *pool,
                            const struct server_address *address);
void link_put_idle(struct server *server, struct link_pool *pool, struct link *link);

/* Closes the idle links, and those in use once they are idle. The next link looks its host's name up again.
 */
void links_renew(struct server *server);

/* Runs a request that may be repeated, after ASKING if `is_asking`. The caller frees `*out_reply`, which may
 * be the node's refusal. */
canon_status links_ask(struct server *server, const struct server_address *address, bool is_asking,
                       const struct request *request, redisReply **out_reply, canon_error *error);

bool request_is_large(const struct request *request);

#endif
