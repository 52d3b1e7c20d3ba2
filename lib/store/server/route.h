/* Bringing a request to the node that has its key. Each request has one key, since a cluster refuses any
 * other while the key's slot is moving. */
#ifndef CANON_LIB_STORE_ROUTE_H
#define CANON_LIB_STORE_ROUTE_H

#include "links.h"

/* Runs a request that may be repeated. The caller frees `*out_reply`, which may be the server's refusal. */
canon_status route_ask(struct server *server, const struct server_key *key, const struct request *request,
                       redisReply **out_reply, canon_error *error);

/* The same, but the reply is of `type`, or else nil in place of a string. */
canon_status route_ask_for(struct server *server, const struct server_key *key, const struct request *request,
                           int type, redisReply **out_reply, canon_error *error);

/* The same, where at most a number is wanted of the reply. `out_number` may be NULL. */
canon_status route_ask_briefly(struct server *server, const struct server_key *key,
                               const struct request *request, int type, long long *out_number,
                               canon_error *error);

/* Asks a node which nodes have which slots, unless that was done lately. A refusal changes nothing. */
void route_survey_cluster(struct server *server, const struct server_address *address);

#endif
