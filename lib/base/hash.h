/* Hashing and comparing runs of bytes. Hashes are seeded once per process.
 *
 * Most keys and names are short, and a call would cost as much as the work. So up to 64 bytes are read
 * inline, in pieces that overlap where the size is not a multiple of theirs. Past 128, xxHash is faster. */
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

typedef uint16_t unaligned_u16 __attribute__((aligned(1), may_alias));
typedef uint32_t unaligned_u32 __attribute__((aligned(1), may_alias));
typedef uint64_t unaligned_u64 __attribute__((aligned(1), may_alias));
typedef char unaligned_16_bytes __attribute__((vector_size(16), aligned(1), may_alias));

static ALWAYS_INLINE uint16_t load16(const void *at)
{
    return *(const unaligned_u16 *)at;
}

static ALWAYS_INLINE uint32_t load32(const void *at)
{
    return *(const unaligned_u32 *)at;
}

static ALWAYS_INLINE uint64_t load64(const void *at)
{
    return *(const unaligned_u64 *)at;
}

/* The two halves of a product, combined. It is 0 if a factor is. */
static ALWAYS_INLINE uint64_t hash_multiply(uint64_t a, uint64_t b)
{
#ifdef __x86_64__
    /* GCC moves a 128-bit product from register to register, and sometimes through the stack. */
    uint64_t high;
    __asm__("mulq %2\n\txorq %%rdx, %%rax" : "+a"(a), "=d"(high) : "rm"(b) : "cc");
    return a;
#else
    __extension__ unsigned __int128 product = (unsigned __int128)a * b;
    return (uint64_t)product ^ (uint64_t)(product >> 64);
#endif
}

/* Reads `width` bytes, at most eight, and perhaps copies them to the same offset in `copy`. */
static ALWAYS_INLINE uint64_t load_piece(const char *data, size_t offset, size_t width, char *copy,
                                         bool copies)
{
    uint64_t word = width == 8   ? load64(data + offset)
                    : width == 4 ? load32(data + offset)
                    : width == 2 ? load16(data + offset)
                                 : (uint8_t)data[offset];
    if (copies)
        memcpy(copy + offset, &word, width);
    return word;
}

/* The first and the last `width` bytes, which cover them all. The secret keeps a caller from choosing bytes
 * that make a factor 0, and the size picks a word of it, so that "aa" is not "aaa". */
static ALWAYS_INLINE uint64_t hash_ends(const char *data, size_t size, size_t width, char *copy, bool copies)
{
    uint64_t first = load_piece(data, 0, width, copy, copies);
    uint64_t last = width == 1 ? 0 : load_piece(data, size - width, width, copy, copies);
    return hash_multiply(first ^ hash_secret[size], last ^ hash_secret[0]);
}

/* Each `lane` is a different function, so that pieces which trade places change the sum. */
static ALWAYS_INLINE uint64_t hash_16_bytes(const char *data, size_t offset, size_t lane, char *copy,
                                            bool copies)
{
    uint64_t first = load_piece(data, offset, 8, copy, copies);
    uint64_t second = load_piece(data, offset + 8, 8, copy, copies);
    return hash_multiply(first ^ hash_secret[2 * lane], second ^ hash_secret[2 * lane + 1]);
}

/* For more than LONGEST_INLINE bytes. */
uint64_t hash_long_bytes(const char *data, size_t size) __attribute__((pure));

/* hash_sum_bytes(), which, if `copies` is the constant true, also copies the bytes while it has them. */
static ALWAYS_INLINE uint64_t hash_sum_and_copy(const char *data, size_t size, char *copy, bool copies)
{
    if (size > 32) {
        uint64_t sum = size;
        if (UNLIKELY(size > 48)) {
            if (size > LONGEST_INLINE)
                return hash_long_bytes(copies ? memcpy(copy, data, size) : data, size);
            sum += hash_16_bytes(data, 32, 3, copy, copies);
        }
        sum += hash_16_bytes(data, 0, 0, copy, copies);
        sum += hash_16_bytes(data, 16, 1, copy, copies);
        return sum + hash_16_bytes(data, size - 16, 2, copy, copies);
    }
    if (size < 8) {
        if (size >= 4)
            return hash_ends(data, size, 4, copy, copies);
        if (size >= 2)
            return hash_ends(data, size, 2, copy, copies);
        return LIKELY(size) ? hash_ends(data, size, 1, copy, copies) : 0;
    }
    if (size <= 16)
        return hash_ends(data, size, 8, copy, copies);
    return size + hash_16_bytes(data, 0, 0, copy, copies) + hash_16_bytes(data, size - 16, 1, copy, copies);
}

/* Distinct bytes give distinct sums, but similar bytes can give sums with a pattern: a table needs them
 * finished. No bytes give 0. */
static ALWAYS_INLINE uint64_t hash_sum_bytes(canon_bytes bytes)
{
    return hash_sum_and_copy(bytes.data, bytes.size, NULL, false);
}

static ALWAYS_INLINE uint64_t hash_finish(uint64_t sum)
{
    return hash_multiply(sum, UINT64_C(0x9e3779b97f4a7c15));
}

static ALWAYS_INLINE uint64_t hash_bytes(canon_bytes bytes)
{
    return hash_finish(hash_sum_bytes(bytes));
}

/* Each byte is all ones or all zeros. */
static ALWAYS_INLINE bool all_set(unaligned_16_bytes bytes)
{
#ifdef __SSE2__
    return LIKELY(__builtin_ia32_pmovmskb128(bytes) == 0xffff);
#else
    return (load64(&bytes) & load64((const char *)&bytes + 8)) == UINT64_MAX;
#endif
}

/* A bit for each of the word's eight bytes that is `byte`. The bits above those may be set too. */
static ALWAYS_INLINE unsigned bytes_that_are(uint64_t word, uint8_t byte)
{
    const uint64_t ones = UINT64_C(0x0101010101010101);
#ifdef __SSE2__
    typedef uint64_t two_words __attribute__((vector_size(16)));
    unaligned_16_bytes bytes = (unaligned_16_bytes)(two_words){word},
                       wanted = (unaligned_16_bytes)(two_words){byte * ones};
    return (unsigned)__builtin_ia32_pmovmskb128((unaligned_16_bytes)(bytes == wanted));
#else
    uint64_t differences = word ^ byte * ones, low_bits = 0x7f * ones;
    uint64_t top_bits = ~(((differences & low_bits) + low_bits) | differences | low_bits);
    return (unsigned)((top_bits >> 7) * UINT64_C(0x0102040810204080) >> 56);
#endif
}

#define SAME_AT(offset)                                                 \
    (unaligned_16_bytes)(*(const unaligned_16_bytes *)(a + (offset)) == \
                         *(const unaligned_16_bytes *)(b + (offset)))

/* Whether two runs of `size` bytes are equal. It makes no call, however long they are. */
static ALWAYS_INLINE bool same_bytes_at(const char *a, const char *b, size_t size)
{
    if (size > 32) {
        if (UNLIKELY(size > 48))
            for (size_t at = 32; at < size - 16; at += 16)
                if (!all_set(SAME_AT(at)))
                    return false;
        return all_set(SAME_AT(0) & SAME_AT(16) & SAME_AT(size - 16));
    }
    if (size < 8) {
        if (size >= 4)
            return load32(a) == load32(b) && load32(a + size - 4) == load32(b + size - 4);
        return size == 0 || (a[0] == b[0] && a[size / 2] == b[size / 2] && a[size - 1] == b[size - 1]);
    }
    if (size > 16)
        return all_set(SAME_AT(0) & SAME_AT(size - 16));
    return load64(a) == load64(b) && load64(a + size - 8) == load64(b + size - 8);
}

#undef SAME_AT

static inline bool bytes_equal(canon_bytes a, canon_bytes b)
{
    return a.size == b.size && (a.size == 0 || memcmp(a.data, b.data, b.size) == 0);
}

static inline bool bytes_valid(canon_bytes bytes)
{
    return LIKELY(bytes.data) || bytes.size == 0;
}

#endif
