#include "entry.h"

#include <inttypes.h>
#include <string.h>

#include "checksum.h"

_Static_assert(__BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__, "numbers are stored as they lie in memory");
_Static_assert(sizeof(struct entry_header) == 80, "the header has no padding, and aligns the value to 16");

#define ENTRY_MAGIC "canon-store\n"
#define ENTRY_OVERHEAD (sizeof(struct entry_header) + sizeof(canon_fingerprint))

canon_fingerprint store_entry_name(canon_fingerprint salt, canon_fingerprint key)
{
    canon_fingerprint both[] = {salt, key};
    return store_checksum(both, sizeof both);
}

void store_entry_begin(canon_store_sink *sink)
{
    struct entry_header unset = {0};
    canon_store_write(sink, &unset, sizeof unset);
}

canon_status store_entry_finish(canon_store_sink *sink, struct entry_header header, canon_bytes key,
                                canon_bytes salt)
{
    memcpy(header.magic, ENTRY_MAGIC, sizeof header.magic);
    header.version = ENTRY_VERSION;
    header.value_size = sink->size - sizeof header;
    header.key_size = (uint32_t)key.size;
    header.salt_size = (uint32_t)salt.size;
    canon_store_write(sink, key.data, key.size);
    if (canon_store_write(sink, salt.data, salt.size) != CANON_OK)
        return sink->status;
    memcpy(sink->data, &header, sizeof header);
    canon_fingerprint checksum = store_checksum(sink->data, sink->size);
    return canon_store_write(sink, &checksum, sizeof checksum);
}

canon_status store_entry_read_header(canon_bytes start, uint64_t size, struct entry_header *out,
                                     canon_error *error)
{
    if (start.size < sizeof *out || size < ENTRY_OVERHEAD)
        return store_fail(error, CANON_MALFORMED, "the entry is cut short, at %" PRIu64 " bytes", size);
    memcpy(out, start.data, sizeof *out);
    if (memcmp(out->magic, ENTRY_MAGIC, sizeof out->magic) != 0 || out->version == 0)
        return store_fail(error, CANON_MALFORMED, "this is not an entry of a store");
    if (out->version != ENTRY_VERSION)
        return store_fail(error, CANON_UNSUPPORTED,
                          "the entry has format %" PRIu32 ", and this release reads %d", out->version,
                          ENTRY_VERSION);
    if (out->value_size > MAX_ENTRY_BYTES || out->salt_size > MAX_SALT_BYTES ||
        (out->keep != CANON_KEEP_EVICTABLE && out->keep != CANON_KEEP_ALWAYS))
        return store_fail(error, CANON_MALFORMED, "the entry's header is damaged");
    uint64_t declared = ENTRY_OVERHEAD + out->value_size + out->key_size + out->salt_size;
    if (declared != size)
        return store_fail(error, CANON_MALFORMED, "the entry has %" PRIu64 " bytes, and should have %" PRIu64,
                          size, declared);
    return CANON_OK;
}

canon_status store_entry_read(canon_bytes bytes, struct stored_entry *out, canon_error *error)
{
    canon_status status = store_entry_read_header(bytes, bytes.size, &out->header, error);
    if (status != CANON_OK)
        return status;
    size_t covered = bytes.size - sizeof(canon_fingerprint);
    canon_fingerprint checksum = store_checksum(bytes.data, covered);
    if (memcmp(&checksum, bytes.data + covered, sizeof checksum) != 0)
        return store_fail(error, CANON_MALFORMED, "the entry does not match its checksum");
    out->value = (canon_bytes){bytes.data + sizeof out->header, out->header.value_size};
    out->key = (canon_bytes){out->value.data + out->value.size, out->header.key_size};
    out->salt = (canon_bytes){out->key.data + out->key.size, out->header.salt_size};
    return CANON_OK;
}

bool store_entry_is_fresh(const struct entry_header *header, uint64_t now, uint64_t *out_ttl_ns)
{
    *out_ttl_ns = header->ttl_ns;
    if (header->ttl_ns == 0 || header->ttl_ns == CANON_UNLIMITED)
        return true;
    /* The saver's clock may be ahead of ours. */
    uint64_t age = now > header->saved_ns ? now - header->saved_ns : 0;
    if (age >= header->ttl_ns)
        return false;
    *out_ttl_ns -= age;
    return true;
}
