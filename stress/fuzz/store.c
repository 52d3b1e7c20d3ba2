/* Any bytes as an entry of a store: as they are, and with the checksum that gets them past that check. */
#include <canon/store.h>

#define XXH_INLINE_ALL
#include <xxhash.h>

#include "fuzz.h"

enum {
    HEADER_BYTES = 80, /* in format 1 */
    SECOND_HEADER_BYTES = 128,
    CHECKSUM_BYTES = 16,
    MAX_BYTES = 2048
};

#define SALT "compiler 1" /* with the key below, as in the seed */

static canon_context *context;
static canon_bytes offered, encoding;

static canon_status offer(void *user, const canon_fingerprint *name, uint64_t max_bytes,
                          canon_store_sink *sink, canon_error *error)
{
    (void)user, (void)name, (void)max_bytes, (void)error;
    return canon_store_write(sink, offered.data, offered.size);
}

static canon_status dump(void *user, const canon_key *key, void *value, canon_store_sink *sink,
                         canon_error *error)
{
    (void)user, (void)key, (void)value, (void)sink, (void)error;
    abort();
}

static XXH128_canonical_t checksum_of(canon_bytes entry)
{
    XXH128_canonical_t checksum;
    XXH128_canonicalFromHash(&checksum, XXH3_128bits(entry.data, entry.size - CHECKSUM_BYTES));
    return checksum;
}

/* What is accepted must be laid out as the manual says, and belong to this key and salt. */
static canon_status load(void *user, const canon_key *key, canon_bytes bytes, canon_result *result,
                         canon_error *error)
{
    (void)user, (void)key, (void)error;
    bool is_second = memcmp(offered.data, "canon-store\n\2\0\0\0", 16) == 0;
    size_t header_bytes = is_second ? SECOND_HEADER_BYTES : HEADER_BYTES;
    REQUIRE(offered.size == header_bytes + bytes.size + encoding.size + strlen(SALT) + CHECKSUM_BYTES);
    REQUIRE(offered.size <= MAX_BYTES &&
            (is_second || memcmp(offered.data, "canon-store\n\1\0\0\0", 16) == 0));
    XXH128_canonical_t checksum = checksum_of(offered);
    canon_bytes parts[] = {bytes, encoding, canon_text(SALT), {(const char *)&checksum, sizeof checksum}};
    const char *at = offered.data + header_bytes;
    for (size_t i = 0; i < sizeof parts / sizeof *parts; at += parts[i++].size)
        REQUIRE(same_bytes(parts[i], (canon_bytes){at, parts[i].size}));
    REQUIRE(result->keep == CANON_KEEP_EVICTABLE || result->keep == CANON_KEEP_ALWAYS);
    return CANON_OK;
}

static void try_to_load(canon_bytes entry)
{
    static canon_store *store;
    static canon_key key;
    if (!store) {
        canon_store_backend backend = {sizeof backend, .load = offer};
        canon_store_layer layer = {sizeof layer, .backend = &backend, .read_only = true};
        canon_store_options options = {sizeof options,
                                       canon_text(SALT),
                                       dump,
                                       load,
                                       .layers = &layer,
                                       .layer_count = 1,
                                       .max_entry_bytes = MAX_BYTES};
        canon_attr number = {canon_text("number"), {CANON_KIND_INT, .i = 7}};
        canon_key spelled = {.name = canon_text("kernel"), .attrs = &number, .attr_count = 1};
        REQUIRE(!canon_context_create(NULL, &context) &&
                !canon_store_create(context, NULL, &options, &store, NULL) &&
                !canon_key_intern(context, &spelled, &key.interned, NULL));
        encoding = canon_string_bytes(key.interned);
    }
    offered = entry;
    canon_result result = {.size = sizeof result};
    canon_store_lease *lease;
    canon_status status = canon_store_begin(store, &key, 0, &result, &lease);
    REQUIRE(status == (lease ? CANON_NOT_FOUND : CANON_OK));
    canon_store_end(lease, NULL);
}

/* As `canon store list` does with the key of an entry. */
static void try_to_print(canon_bytes bytes)
{
    canon_key key = {0};
    canon_key *copy = NULL;
    canon_string *text = NULL;
    REQUIRE(canon_intern(context, bytes, &key.interned) == CANON_OK);
    if (canon_key_copy(context, &key, &copy, NULL) == CANON_OK)
        REQUIRE(canon_key_print(context, copy, NULL, &text, NULL) == CANON_OK);
    canon_string_release(text);
    canon_key_free(copy);
    canon_string_release(key.interned);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    canon_bytes entry = {(const char *)data, size};
    try_to_load(entry);
    static char sealed[2 * MAX_BYTES];
    if (size < HEADER_BYTES + CHECKSUM_BYTES || size > sizeof sealed)
        return 0;
    XXH128_canonical_t checksum = checksum_of(entry);
    memcpy(sealed, data, size);
    memcpy(sealed + size - sizeof checksum, &checksum, sizeof checksum);
    try_to_load((canon_bytes){sealed, size});

    size_t around_key = HEADER_BYTES + data[16] + strlen(SALT) + CHECKSUM_BYTES;
    if (size >= around_key)
        try_to_print((canon_bytes){entry.data + HEADER_BYTES + data[16], size - around_key});
    return 0;
}
