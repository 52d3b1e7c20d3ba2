/* What the cache needs from keys. An encoding is canonical: equal keys have equal bytes. */
#ifndef CANON_LIB_KEY_H
#define CANON_LIB_KEY_H

#include <canon/key.h>

#include "base/context.h"
#include "key/request.h"
#include "table/intern.h"

/* For the hit path. These allocate nothing, and read the request where it lies. */

/* Whether the key is an interned string and nothing else. Its hash is then the string's `key_hash`. */
static ALWAYS_INLINE bool key_is_prepared(const canon_key *key)
{
    return key->interned && !(request_has_fields(key) | key->args.size);
}

/* Never 0 for a valid key, and equal for equal keys however they are written. It may be 0 for a key that
 * key_encode() refuses. It is 0 for a string from plain canon_intern() until key_encode() has accepted it. */
uint64_t key_hash(const canon_key *key);

enum {
    TRANSCRIPT_WORDS = 128,
    TRANSCRIPT_SLACK = 32
};

/* A request as it is written, flattened. Two with one transcript are equal, and a host tends to write a key
 * the same way each time, so comparing transcripts settles most hits. Equal requests can have different ones.
 */
struct transcript {
    size_t size; /* in bytes; 0 for a key that is interned or large, or has options or arguments */
    uint64_t words[TRANSCRIPT_WORDS + TRANSCRIPT_SLACK];
};

static ALWAYS_INLINE canon_bytes transcript_bytes(const struct transcript *transcript)
{
    return (canon_bytes){(const char *)transcript->words, transcript->size};
}

/* key_hash(), in a walk that also writes the transcript. */
uint64_t key_transcribe(const canon_key *key, struct transcript *out);

/* Exact. False for a key that key_encode() refuses. Call it only after key_hash() has accepted the key. */
bool key_matches(const canon_key *key, canon_bytes encoding);

/* For misses. */

struct key_encoding {
    canon_bytes bytes; /* in `small`, on the heap, or the interned string's own */
    size_t allocated;
    char small[512];
};

/* Checks and encodes. The caller frees `out` whatever the status. */
canon_status key_encode(canon_context *context, const canon_key *key, struct key_encoding *out,
                        canon_error *error);
void key_encoding_free(canon_context *context, struct key_encoding *encoding);

/* Notes in `string` that it holds the encoding of `key`. */
static inline void key_mark_interned(canon_string *string, const canon_key *key)
{
    /* Relaxed: the hash follows from the string's bytes, and publishes nothing. */
    if (!atomic_load_explicit(&string->key_hash, memory_order_relaxed))
        atomic_store_explicit(&string->key_hash, key_hash(key), memory_order_relaxed);
}

/* These take what key_encode() made. */

/* As canon_key_copy(). */
canon_status key_decode(canon_context *context, canon_bytes encoding, canon_key **out_key);
canon_bytes key_encoded_name(canon_bytes encoding);
bool key_encoded_has_token(canon_bytes encoding, canon_token token); /* at any depth, arguments included */

#endif
