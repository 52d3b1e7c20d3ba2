/* Hashing and comparing runs of bytes. Hashes are seeded once per process.
 *
 * Most keys and names are short, and a call would cost as much as the work. So up to 64 bytes are read
 * inline, in pieces that overlap where the size is not a multiple of theirs. Longer runs go to xxHash. */
#ifndef CANON_LIB_HASH_H
#define CANON_LIB_HASH_H

#include <string.h>

#include <canon/base.h>

#include "base/compiler.h"

enum {
    HASH_SECRET_WORDS = 24,
    LONGEST_INLINE = 64
};

/* The seed, spread out. Written once, before the first context exists. */
extern HIDDEN uint64_t hash_secret[HASH_SECRET_WORDS];

void hash_set_seed(uint64_t seed);

typedef uint32_t unaligned_u32 __attribute__((aligned(1), may_alias));
typedef uint64_t unaligned_u64 __attribute__((aligned(1), may_alias));
typedef uint64_t unaligned_pair __attribute__((vector_size(16), aligned(1), may_alias));

static ALWAYS_INLINE uint32_t load32(const void *at)
{
    return *(const unaligned_u32 *)at;
}

static ALWAYS_INLINE uint64_t load64(const void *at)
{
    return *(const unaligned_u64 *)at;
}

/* One to eight bytes as a word. Runs of one size give the same word only if they are equal. */
static ALWAYS_INLINE uint64_t load_short(const char *data, size_t size)
{
    if (size >= 4)
        return load32(data) | (uint64_t)load32(data + size - 4) << 32;
    return (uint8_t)data[0] | (uint64_t)(uint8_t)data[size / 2] << 8 |
           (uint64_t)(uint8_t)data[size - 1] << 16;
}

/* The two halves of a product, combined. It is 0 if a factor is. */
static ALWAYS_INLINE uint64_t hash_multiply(uint64_t a, uint64_t b)
{
    __extension__ unsigned __int128 product = (unsigned __int128)a * b;
    return (uint64_t)product ^ (uint64_t)(product >> 64);
}

/* Each `lane` is a different function. The secret keeps a caller from choosing a word that makes a factor 0.
 */
static ALWAYS_INLINE uint64_t hash_words(uint64_t a, uint64_t b, size_t lane)
{
    return hash_multiply(a ^ hash_secret[2 * lane], b ^ hash_secret[2 * lane + 1]);
}

static ALWAYS_INLINE uint64_t hash_16_bytes(const char *data, size_t lane)
{
    return hash_words(load64(data), load64(data + 8), lane);
}

uint64_t hash_long_bytes(const char *data, size_t size) __attribute__((pure));

/* Distinct bytes give distinct sums, but similar bytes give similar ones: a table needs them multiplied once
 * more. No bytes give 0. */
static ALWAYS_INLINE uint64_t hash_sum_bytes(canon_bytes bytes)
{
    const char *data = bytes.data;
    size_t size = bytes.size;
    if (size <= 16) {
        if (size > 8)
            return size + hash_words(load64(data), load64(data + size - 8), 0);
        return LIKELY(size) ? size + hash_words(load_short(data, size), 0, 0) : 0;
    }
    if (UNLIKELY(size > LONGEST_INLINE))
        return hash_long_bytes(data, size);
    uint64_t sum = size + hash_16_bytes(data, 0) + hash_16_bytes(data + size - 16, 1);
    if (size > 32) {
        sum += hash_16_bytes(data + 16, 2);
        if (size > 48)
            sum += hash_16_bytes(data + 32, 3);
    }
    return sum;
}

static ALWAYS_INLINE uint64_t hash_bytes(canon_bytes bytes)
{
    return hash_multiply(hash_sum_bytes(bytes), UINT64_C(0x9e3779b97f4a7c15));
}

#define DIFFERENCE_AT(offset) \
    (*(const unaligned_pair *)(a + (offset)) ^ *(const unaligned_pair *)(b + (offset)))

/* Whether two runs of `size` bytes are equal. It makes no call, however long they are. */
static ALWAYS_INLINE bool same_bytes_at(const char *a, const char *b, size_t size)
{
    if (size > 16) {
        unaligned_pair difference = DIFFERENCE_AT(0) | DIFFERENCE_AT(size - 16);
        if (size > 32) {
            difference |= DIFFERENCE_AT(16);
            if (UNLIKELY(size > 48))
                for (size_t at = 32; at < size - 16; at += 16)
                    difference |= DIFFERENCE_AT(at);
        }
        return !(difference[0] | difference[1]);
    }
    if (size > 8)
        return load64(a) == load64(b) && load64(a + size - 8) == load64(b + size - 8);
    if (size >= 4)
        return load32(a) == load32(b) && load32(a + size - 4) == load32(b + size - 4);
    return size == 0 || (a[0] == b[0] && a[size / 2] == b[size / 2] && a[size - 1] == b[size - 1]);
}

#undef DIFFERENCE_AT

static inline bool bytes_equal(canon_bytes a, canon_bytes b)
{
    return a.size == b.size && (a.size == 0 || memcmp(a.data, b.data, b.size) == 0);
}

static inline bool bytes_valid(canon_bytes bytes)
{
    return bytes.data || bytes.size == 0;
}

#endif
