#include "nodes.h"

#include "../process.h"

/* After a failure a node is left alone for this many timeouts, doubling with each further failure. */
enum {
    FIRST_BACKOFF = 4,
    LAST_BACKOFF = 64
};

void nodes_init(struct nodes *nodes, const struct server_address *first, uint64_t timeout_ns)
{
    nodes->timeout_ns = timeout_ns;
    nodes->nodes[0].address = *first;
    nodes->added = 1;
}

static size_t count_of(const struct nodes *nodes)
{
    return nodes->added < MAX_NODES ? nodes->added : MAX_NODES;
}

static struct node *find(struct nodes *nodes, const struct server_address *address)
{
    for (size_t i = 0; i < count_of(nodes); i++)
        if (server_addresses_are_equal(&nodes->nodes[i].address, address))
            return &nodes->nodes[i];
    return NULL;
}

/* By CRC-16/XMODEM, as the cluster's specification has it. */
static size_t slot_of(const char *key)
{
    unsigned crc = 0;
    for (; *key; key++) {
        crc ^= (unsigned)(unsigned char)*key << 8;
        for (int bit = 0; bit < 8; bit++)
            crc = (crc & 0x8000 ? crc << 1 ^ 0x1021 : crc << 1) & 0xffff;
    }
    return crc % SLOT_COUNT;
}

struct server_address nodes_find_for_key(struct nodes *nodes, const char *key)
{
    size_t slot = slot_of(key);
    store_process_lock();
    struct server_address address = nodes->nodes[nodes->node_of_slot[slot]].address;
    store_process_unlock();
    return address;
}

bool nodes_get(struct nodes *nodes, size_t index, struct server_address *out)
{
    store_process_lock();
    bool exists = index < count_of(nodes);
    if (exists)
        *out = nodes->nodes[index].address;
    store_process_unlock();
    return exists;
}

bool nodes_find_well(struct nodes *nodes, struct server_address *out)
{
    uint64_t now = store_monotonic_ns();
    const struct node *best = NULL;
    store_process_lock();
    for (const struct node *node = nodes->nodes; node < nodes->nodes + count_of(nodes); node++)
        if (now >= node->retry_at && (!best || node->backoff < best->backoff))
            best = node;
    if (best)
        *out = best->address;
    store_process_unlock();
    return best != NULL;
}

void nodes_assign(struct nodes *nodes, const struct server_address *address, size_t first, size_t end)
{
    store_process_lock();
    struct node *node = find(nodes, address);
    if (!node) {
        node = &nodes->nodes[1 + (nodes->added++ - 1) % (MAX_NODES - 1)];
        *node = (struct node){.address = *address};
    }
    if (first < end && end <= SLOT_COUNT)
        memset(nodes->node_of_slot + first, (int)(node - nodes->nodes), end - first);
    store_process_unlock();
}

bool nodes_survey_is_due(struct nodes *nodes)
{
    uint64_t now = store_monotonic_ns();
    store_process_lock();
    bool is_due = now >= nodes->next_survey_at;
    if (is_due)
        nodes->next_survey_at = now + SECOND;
    store_process_unlock();
    return is_due;
}

canon_status nodes_check_backoff(struct nodes *nodes, const struct server_address *address,
                                 canon_error *error)
{
    uint64_t now = store_monotonic_ns();
    canon_status status = CANON_OK;
    store_process_lock();
    struct node *node = find(nodes, address);
    if (node && node->backoff && now < node->retry_at) {
        status = nodes->failure;
        *error = nodes->failure_detail;
    } else if (node && node->backoff) {
        if (node->backoff < LAST_BACKOFF)
            node->backoff *= 2;
        node->retry_at = now + node->backoff * nodes->timeout_ns;
    }
    store_process_unlock();
    return status;
}

void nodes_note_health(struct nodes *nodes, const struct server_address *address, canon_status status,
                       const canon_error *error)
{
    uint64_t now = store_monotonic_ns();
    store_process_lock();
    struct node *node = find(nodes, address);
    if (node && status == CANON_OK) {
        node->backoff = node->retry_at = 0;
    } else if (node) {
        if (!node->backoff)
            node->backoff = FIRST_BACKOFF;
        node->retry_at = now + node->backoff * nodes->timeout_ns;
        nodes->failure = status;
        nodes->failure_detail = *error;
    }
    store_process_unlock();
}
