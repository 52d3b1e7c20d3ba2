/* The nodes of a server: which one has each key, and which are left alone after a failure. A server that is
 * no cluster has one node, the URL's.
 *
 * All of this is a guess, which a redirection corrects. So callers get copies of addresses, and a full table
 * just loses a node. Each call takes the process lock. */
#ifndef CANON_LIB_STORE_NODES_H
#define CANON_LIB_STORE_NODES_H

#include "url.h"

enum {
    SLOT_COUNT = 16384,
    MAX_NODES = 256
};

struct node {
    struct server_address address;
    uint64_t backoff; /* in timeouts; 0 while it is well */
    uint64_t retry_at;
};

struct nodes {
    uint64_t timeout_ns;
    size_t added;                 /* ever */
    struct node nodes[MAX_NODES]; /* the first is the URL's, and stays */
    uint8_t node_of_slot[SLOT_COUNT];
    uint64_t next_survey_at;
    canon_status failure; /* the latest of any node */
    canon_error failure_detail;
};

/* `nodes` is zeroed. */
void nodes_init(struct nodes *nodes, const struct server_address *first, uint64_t timeout_ns);

/* For a key without braces. */
struct server_address nodes_find_for_key(struct nodes *nodes, const char *key);

/* False past the last. */
bool nodes_get(struct nodes *nodes, size_t index, struct server_address *out);

/* One that is not being left alone, if there is one. */
bool nodes_find_well(struct nodes *nodes, struct server_address *out);

/* Adds the node if it is new, and gives it the slots from `first` up to `end`, but not `end`. */
void nodes_assign(struct nodes *nodes, const struct server_address *address, size_t first, size_t end);

/* True at most once a second, for the caller that may ask the cluster for all its slots. */
bool nodes_survey_is_due(struct nodes *nodes);

/* Gives the last failure again while the node is left alone. When that time is up, one caller tries it. */
canon_status nodes_check_backoff(struct nodes *nodes, const struct server_address *address,
                                 canon_error *error);

/* `status` is CANON_OK, or says why the node could not be reached. */
void nodes_note_health(struct nodes *nodes, const struct server_address *address, canon_status status,
                       const canon_error *error);

#endif
