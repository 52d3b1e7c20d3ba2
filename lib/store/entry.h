/* The format of an entry. docs/store.md is the definition, and any change needs a new ENTRY_VERSION.
 *
 *     header   value   key   salt   checksum of all that precedes it */
#ifndef CANON_LIB_STORE_ENTRY_H
#define CANON_LIB_STORE_ENTRY_H

#include "sink.h"

#define MAX_ENTRY_BYTES (UINT64_C(2) << 30)
#define DEFAULT_MAX_ENTRY_BYTES (UINT64_C(256) << 20)

enum {
    ENTRY_VERSION = 1,
    MAX_SALT_BYTES = 65536
};

struct entry_header {
    char magic[12];
    uint32_t version;
    uint64_t value_size;
    uint32_t key_size, salt_size;
    uint64_t keep, bytes, cost, ttl_ns; /* of the build's canon_result */
    uint64_t build_ns;
    uint64_t saved_ns; /* since 1970 */
};

/* It points into the bytes that it was read from. */
struct stored_entry {
    struct entry_header header;
    canon_bytes value, key, salt;
};

/* The name under which the key with this fingerprint is kept for the salt with this checksum. */
canon_fingerprint store_entry_name(canon_fingerprint salt, canon_fingerprint key);

/* Writing: begin in an empty sink, write the value to it, and finish. Finishing fills in the header's magic,
 * version and sizes, and returns the sink's status. */
void store_entry_begin(canon_store_sink *sink);
canon_status store_entry_finish(canon_store_sink *sink, struct entry_header header, canon_bytes key,
                                canon_bytes salt);

/* These take bytes from anywhere. They fail with CANON_UNSUPPORTED for a newer format, and otherwise with
 * CANON_MALFORMED. The first needs only the `start` of an entry of `size` bytes. */
canon_status store_entry_read_header(canon_bytes start, uint64_t size, struct entry_header *out,
                                     canon_error *error);
canon_status store_entry_read(canon_bytes bytes, struct stored_entry *out, canon_error *error);

/* False if the entry has expired at `now`. Else `*out_ttl_ns` is the time left, as in canon_result. */
bool store_entry_is_fresh(const struct entry_header *header, uint64_t now, uint64_t *out_ttl_ns);

#endif
