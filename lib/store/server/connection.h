/* One connection to a server, for one thread at a time.
 *
 * hiredis writes the commands and parses the replies, but the socket is ours. Its own would raise SIGPIPE, be
 * inherited across exec(), and have no deadline for a reply that trickles in. */
#ifndef CANON_LIB_STORE_CONNECTION_H
#define CANON_LIB_STORE_CONNECTION_H

#include <hiredis/hiredis.h>

#include "../process.h"
#include "url.h"

enum {
    MAX_WORDS = 6
};

struct request {
    canon_bytes words[MAX_WORDS]; /* up to the first whose data is NULL */
    uint64_t max_bytes;           /* of a string in the reply, beyond a few KiB */
};

struct connection {
    struct descriptor socket;
    uint64_t timeout_ns;
};

/* Connects, logs in and selects the database. The caller closes the connection whatever the status. */
canon_status connection_open(struct connection *connection, const struct server_url *url, uint64_t timeout_ns,
                             canon_error *error);
void connection_close(struct connection *connection);

/* Whether an idle connection can be used: not if the server has closed it, nor in the child of a fork(). */
bool connection_is_alive(const struct connection *connection);

/* The caller frees `*out_reply`, which may be the server's refusal. After a failure, close the connection.
 *
 * Errors: CANON_TIMED_OUT; CANON_LIMIT for a reply that is too large; CANON_IO_ERROR; CANON_NO_MEMORY. */
canon_status connection_ask(struct connection *connection, const struct request *request,
                            redisReply **out_reply, canon_error *error);

#endif
