/* One connection to one node, for one thread at a time.
 *
 * hiredis writes the commands and parses the replies, but the socket is ours. Its own would raise SIGPIPE, be
 * inherited across exec(), have no deadline for a reply that trickles in, and in most packages have no TLS.
 */
#ifndef CANON_LIB_STORE_CONNECTION_H
#define CANON_LIB_STORE_CONNECTION_H

#include <hiredis/hiredis.h>

#include "../process.h"
#include "tls.h"

enum {
    MAX_WORDS = 7
};

struct request {
    canon_bytes words[MAX_WORDS]; /* up to the first whose data is NULL */
    uint64_t max_bytes;           /* of a string in the reply, beyond a few KiB */
};

/* What all the connections to a server have in common. */
struct connection_plan {
    struct server_url url;
    tls_settings *tls; /* or NULL */
    uint64_t timeout_ns;
};

struct connection {
    struct descriptor socket;
    tls_session *tls; /* or NULL */
    uint64_t timeout_ns;
    uint64_t deadline;  /* of the exchange that is under way */
    uint64_t unarrived; /* bytes that it has sent, and that have not yet earned it time */
};

/* Connects, logs in and selects the database. The caller closes the connection whatever the status. */
canon_status connection_open(struct connection *connection, const struct connection_plan *plan,
                             const struct server_address *address, canon_error *error);
void connection_close(struct connection *connection);

/* Whether an idle connection can be used: not if the server has closed it, nor in the child of a fork(). */
bool connection_is_alive(const struct connection *connection);

/* The caller frees `*out_reply`, which may be the server's refusal. After a failure, close the connection.
 *
 * Errors: CANON_TIMED_OUT; CANON_LIMIT for a reply that is too large; CANON_IO_ERROR; CANON_NO_MEMORY. */
canon_status connection_ask(struct connection *connection, const struct request *request,
                            redisReply **out_reply, canon_error *error);

#endif
