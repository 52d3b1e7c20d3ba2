/* The encoding of a key, and the rules that its writers and readers share. docs/keys.md is the definition:
 * fingerprints are stored for good, so any change to the bytes needs a new FORMAT_VERSION.
 *
 *   key      header, name, target, bytes, options, attrs, arguments
 *   attrs    u32 size, u32 count, a tag for each, a u32 offset for each, then each name and value
 *   value    u8 kind, u64 word (a scalar's bits, a size, a count or a rank), then what the kind needs
 *
 * Widths are fixed and attrs have a directory, so that a request in any order is compared where it lies. */
#ifndef CANON_LIB_KEY_FORMAT_H
#define CANON_LIB_KEY_FORMAT_H

#include <canon/key.h>

#include "base/hash.h"
#include "base/status.h"
#include "base/testing.h"
#include "device/device.h"

_Static_assert(__BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__, "numbers are encoded as they lie in memory");

enum {
    FORMAT_VERSION = 1,
    VALUE_HEAD = 9,
    ATTRS_HEAD = 8
};

struct __attribute__((packed, may_alias)) header {
    uint32_t version;
    uint32_t args_offset;
    uint32_t name_size;
    uint32_t target_size;
    uint32_t bytes_size;
    uint32_t options_size; /* 0 if they are all zero */
};

/* No string or array of more bytes than this fits in a key, so a lookup refuses it unread. */
#define KEY_LONGEST_RUN (CANON_KEY_MAX_BYTES - sizeof(struct header) - ATTRS_HEAD)

static ALWAYS_INLINE const struct header *header_of(canon_bytes encoding)
{
    ASSERT(encoding.size >= sizeof(struct header));
    return (const struct header *)encoding.data;
}

/* Where the host's own bytes lie in an encoding, or would. */
static ALWAYS_INLINE size_t bytes_offset(const struct header *header)
{
    return sizeof *header + header->name_size + header->target_size;
}

static ALWAYS_INLINE bool kind_is_scalar(canon_kind kind)
{
    return (unsigned)kind <= CANON_KIND_TOKEN;
}

/* The bits of a scalar's word that are in use. */
static ALWAYS_INLINE uint64_t scalar_mask(canon_kind kind)
{
    static const uint64_t masks[] = {
        [CANON_KIND_UNSET] = 0,          [CANON_KIND_INT] = UINT64_MAX,    [CANON_KIND_UINT] = UINT64_MAX,
        [CANON_KIND_FLOAT] = UINT32_MAX, [CANON_KIND_DOUBLE] = UINT64_MAX, [CANON_KIND_BOOL] = UINT8_MAX,
        [CANON_KIND_DTYPE] = UINT32_MAX, [CANON_KIND_TOKEN] = UINT64_MAX};
    ASSERT(kind_is_scalar(kind));
    return masks[kind];
}

/* Masking, where a switch would be mispredicted. */
static ALWAYS_INLINE uint64_t scalar_word(const canon_value *value)
{
    return load64(&value->u) & scalar_mask(value->kind);
}

static inline bool scalar_valid(canon_kind kind, uint64_t word)
{
    return !(word & ~scalar_mask(kind)) && !(kind == CANON_KIND_BOOL && word > 1) &&
           !(kind == CANON_KIND_TOKEN && word == 0);
}

/* Tells most names of one attr list apart. */
static ALWAYS_INLINE uint8_t attr_tag(canon_bytes name)
{
    return LIKELY(name.size) ? (uint8_t)(name.size * 32 + (uint8_t)name.data[name.size - 1]) : 0;
}

static ALWAYS_INLINE canon_bytes placement_text(const canon_placement *placement)
{
    return placement->spec ? placement->spec->name : placement->text;
}

static ALWAYS_INLINE size_t shape_dim_count(canon_shape shape)
{
    return shape.rank > 0 ? (size_t)shape.rank : 0;
}

static ALWAYS_INLINE bool shape_valid(canon_shape shape)
{
    return shape.rank >= CANON_UNKNOWN_RANK && (shape.dims || shape.rank <= 0);
}

/* As memcmp(), with a prefix first. */
static inline int bytes_compare(canon_bytes a, canon_bytes b)
{
    size_t common = a.size < b.size ? a.size : b.size;
    int order = common ? memcmp(a.data, b.data, common) : 0;
    return order ? order : (a.size > b.size) - (a.size < b.size);
}

/* The bytes that a two's complement number needs. */
static inline size_t big_int_size(canon_bytes number)
{
    const uint8_t *bytes = (const uint8_t *)number.data;
    size_t size = number.size;
    while (size > 1 && bytes[size - 1] == (bytes[size - 2] & 0x80 ? 0xff : 0))
        size--;
    return size;
}

#endif
