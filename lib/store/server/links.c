#include "links.h"

struct server_key server_key_of(const char *prefix, const canon_fingerprint *name)
{
    struct server_key key;
    store_print_name(name, stpcpy(key.text, prefix));
    return key;
}

void link_close(const struct server *server, struct link *link)
{
    connection_close(&link->connection);
    store_free(server->allocator, link, sizeof *link);
}

static canon_status connect_link(const struct server *server, const struct server_address *address,
                                 struct link **out, canon_error *error)
{
    *out = store_allocate(server->allocator, sizeof **out);
    if (!*out)
        return store_fail(error, CANON_NO_MEMORY, "out of memory");
    (*out)->address = *address;
    (*out)->generation = server->generation;
    canon_status status = connection_open(&(*out)->connection, &server->plan, address, error);
    if (status != CANON_OK) {
        link_close(server, *out);
        *out = NULL;
    }
    return status;
}

static bool is_unreachable(canon_status status)
{
    return status == CANON_IO_ERROR || status == CANON_TIMED_OUT;
}

/* Returns `status`. */
static canon_status note_health(struct server *server, const struct server_address *address,
                                canon_status status, canon_error *error)
{
    if (is_unreachable(status) && !server_addresses_are_equal(address, &server->plan.url.address)) {
        canon_error cause = *error;
        store_fail(error, status, "node %.100s:%s: %.300s", address->host, address->port, cause.message);
    }
    if (status == CANON_OK || is_unreachable(status))
        nodes_note_health(&server->nodes, address, status, error);
    return status;
}

canon_status link_open(struct server *server, const struct server_address *address, struct link **out,
                       canon_error *error)
{
    *out = NULL;
    canon_status status = nodes_check_backoff(&server->nodes, address, error);
    if (status != CANON_OK)
        return status;
    return note_health(server, address, connect_link(server, address, out, error), error);
}

/* The caller holds the process lock. */
static struct link *take_at(struct link_pool *pool, size_t index)
{
    struct link *link = pool->idle[index];
    pool->count--;
    memmove(pool->idle + index, pool->idle + index + 1, (pool->count - index) * sizeof *pool->idle);
    return link;
}

static struct link *take_latest(struct link_pool *pool, const struct server_address *address)
{
    struct link *link = NULL;
    store_process_lock();
    for (size_t i = pool->count; i-- > 0 && !link;)
        if (server_addresses_are_equal(&pool->idle[i]->address, address))
            link = take_at(pool, i);
    store_process_unlock();
    return link;
}

struct link *link_take_idle(struct server *server, struct link_pool *pool,
                            const struct server_address *address)
{
    for (;;) {
        struct link *link = take_latest(pool, address);
        if (!link || connection_is_alive(&link->connection))
            return link;
        link_close(server, link);
    }
}

void link_put_idle(struct server *server, struct link_pool *pool, struct link *link)
{
    struct link *unwanted = link;
    store_process_lock();
    if (link->generation == server->generation) {
        unwanted = pool->count == MAX_IDLE ? take_at(pool, 0) : NULL;
        pool->idle[pool->count++] = link;
    }
    store_process_unlock();
    if (unwanted)
        link_close(server, unwanted);
}

static void close_idle(const struct server *server, struct link_pool *pool)
{
    store_process_lock();
    struct link_pool closing = *pool;
    pool->count = 0;
    store_process_unlock();
    for (size_t i = 0; i < closing.count; i++)
        link_close(server, closing.idle[i]);
}

void links_renew(struct server *server)
{
    server->generation++;
    close_idle(server, &server->commands);
    close_idle(server, &server->beacons);
}

static canon_status ask_on(struct server *server, struct link *link, bool is_asking,
                           const struct request *request, redisReply **out_reply, canon_error *error)
{
    canon_status status = CANON_OK;
    if (is_asking) {
        redisReply *consent = NULL;
        status = connection_ask(&link->connection, &(struct request){.words = {canon_text("ASKING")}},
                                &consent, error);
        if (consent)
            freeReplyObject(consent);
    }
    if (status == CANON_OK)
        status = connection_ask(&link->connection, request, out_reply, error);
    if (status == CANON_OK)
        link_put_idle(server, &server->commands, link);
    else
        link_close(server, link);
    return status;
}

bool request_is_large(const struct request *request)
{
    for (size_t i = 0; i < MAX_WORDS; i++)
        if (request->words[i].size > LARGE_REQUEST_BYTES)
            return true;
    return false;
}

canon_status links_ask(struct server *server, const struct server_address *address, bool is_asking,
                       const struct request *request, redisReply **out_reply, canon_error *error)
{
    *out_reply = NULL;
    canon_status status = nodes_check_backoff(&server->nodes, address, error);
    if (status != CANON_OK)
        return status;
    /* A transfer that fails says little of the server, and the next small request will show how that is. */
    bool is_transfer = request_is_large(request) || request->max_bytes > LARGE_REQUEST_BYTES;
    struct link *link = link_take_idle(server, &server->commands, address);
    if (link) {
        status = ask_on(server, link, is_asking, request, out_reply, error);
        if (!is_unreachable(status))
            return note_health(server, address, status, error);
        /* The server may have restarted, or a firewall have forgotten the idle connections. */
        links_renew(server);
        if (is_transfer)
            return status;
    }
    status = connect_link(server, address, &link, error);
    if (link) {
        status = ask_on(server, link, is_asking, request, out_reply, error);
        if (is_transfer && status != CANON_OK)
            return status;
    }
    return note_health(server, address, status, error);
}
