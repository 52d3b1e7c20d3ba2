/* The public calls that work on a key's encoding. */
#include "key/key.h"

#define XXH_INLINE_ALL
#include <xxhash.h>

#include "key/decode.h"

canon_status canon_key_intern(canon_context *context, const canon_key *key, canon_string **out_string,
                              canon_error *error)
{
    if (out_string)
        *out_string = NULL;
    if (!context || !out_string)
        return error_from_status(error, CANON_INVALID_ARGUMENT);
    struct key_encoding encoding;
    canon_status status = key_encode(context, key, &encoding, error);
    if (status == CANON_OK)
        status = error_from_status(error, canon_intern(context, encoding.bytes, out_string));
    if (status == CANON_OK)
        key_mark_interned(*out_string, key);
    key_encoding_free(context, &encoding);
    return status;
}

canon_status canon_key_copy(canon_context *context, const canon_key *key, canon_key **out_key,
                            canon_error *error)
{
    if (out_key)
        *out_key = NULL;
    if (!context || !out_key)
        return error_from_status(error, CANON_INVALID_ARGUMENT);
    struct key_encoding encoding;
    canon_status status = key_encode(context, key, &encoding, error);
    if (status == CANON_OK)
        status = error_from_status(error, key_decode(context, encoding.bytes, out_key));
    key_encoding_free(context, &encoding);
    return status;
}

const canon_value *canon_key_attr(const canon_key *key, canon_bytes name)
{
    if (!key || !key->attrs || key->attr_count > CANON_KEY_MAX_VALUES || name.size > KEY_LONGEST_RUN ||
        !bytes_valid(name))
        return NULL;
    for (size_t i = 0; i < key->attr_count; i++)
        if (bytes_equal(key->attrs[i].name, name))
            return &key->attrs[i].value;
    return NULL;
}

/* For a key without a hash: it is refused, or its string has yet to be checked. */
static NO_INLINE canon_status hash_after_checking(canon_context *context, const canon_key *key,
                                                  uint64_t *out_hash, canon_error *error)
{
    struct key_encoding encoding;
    canon_status status = key_encode(context, key, &encoding, error);
    key_encoding_free(context, &encoding);
    if (status == CANON_OK)
        *out_hash = key_hash(key);
    return status;
}

canon_status canon_key_hash(canon_context *context, const canon_key *key, uint64_t *out_hash,
                            canon_error *error)
{
    if (UNLIKELY(!context || !key || !out_hash))
        return error_from_status(error, CANON_INVALID_ARGUMENT);
    *out_hash = key_hash(key);
    return LIKELY(*out_hash) ? CANON_OK : hash_after_checking(context, key, out_hash, error);
}

canon_status canon_key_fingerprint(canon_context *context, const canon_key *key,
                                   canon_fingerprint *out_fingerprint, canon_error *error)
{
    if (!context || !out_fingerprint)
        return error_from_status(error, CANON_INVALID_ARGUMENT);
    struct key_encoding encoding;
    canon_status status = key_encode(context, key, &encoding, error);
    if (status == CANON_OK && key_encoded_has_any_token(encoding.bytes))
        status = FAIL(error, CANON_UNSUPPORTED, 0, "a key that holds a token has no fingerprint");
    if (status == CANON_OK) {
        XXH128_canonical_t digest;
        XXH128_canonicalFromHash(&digest, XXH3_128bits(encoding.bytes.data, encoding.bytes.size));
        memcpy(out_fingerprint->bytes, digest.digest, sizeof out_fingerprint->bytes);
    }
    key_encoding_free(context, &encoding);
    return status;
}
