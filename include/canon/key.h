/* Instantiation keys. A key is a request written as a struct, usually on the stack. Two keys are equal
 * exactly when their typed content is; the order of attrs does not matter.
 *
 * A call that takes a key fails with CANON_INVALID_ARGUMENT for a repeated attr name or a broken value, and
 * with CANON_LIMIT past the limits below. No call here blocks. */
#ifndef CANON_KEY_H
#define CANON_KEY_H

#include <canon/device.h>
#include <canon/intern.h>
#include <canon/value.h>

#ifdef __cplusplus
extern "C" {
#endif

#define CANON_KEY_MAX_DEPTH 100         /* lists, functions and other containers within each other */
#define CANON_KEY_MAX_ATTRS 4096        /* of the key, and of each function in it */
#define CANON_KEY_MAX_INPUTS 65536      /* input shapes; and input resources */
#define CANON_KEY_MAX_VALUES 16777216   /* in all the attrs; and in the arguments. A tensor is one. */
#define CANON_KEY_MAX_BYTES 0x7fffffffU /* the encoding, with tensors as they are given */

/* A device in a key: a spec, which equals its canonical name, or else text that is kept as written. */
typedef struct canon_placement {
    const canon_device *spec;
    canon_bytes text;
} canon_placement;

typedef struct canon_input_shape {
    uint32_t index;
    canon_shape shape;
} canon_input_shape;

typedef struct canon_input_resource {
    uint32_t index;
    canon_dtype dtype;
    canon_shape shape;
} canon_input_resource;

/* The rarer parts of a key. All zero equals none. Inputs that carry an index may come in any order. */
typedef struct canon_key_options {
    size_t size;
    const canon_placement *input_devices;
    size_t input_device_count;
    const canon_placement *output_devices;
    size_t output_device_count;
    const canon_input_shape *input_shapes;
    size_t input_shape_count;
    const canon_input_resource *input_resources;
    size_t input_resource_count;
    canon_token library; /* the function library that owns the name */
    canon_bytes state_handle;
    canon_bytes executor_type; /* overrides a string attr called `_executor` */
    canon_bytes config;        /* serialized */
} canon_key_options;

/* Zero it, and set what the request has. A name and `bytes` alone make a complete key. */
typedef struct canon_key {
    canon_bytes name;
    const canon_attr *attrs;
    size_t attr_count;
    canon_placement target;
    const canon_key_options *options;
    canon_bytes bytes; /* the host's own, such as a struct with its padding zeroed */
    /* From canon_key_intern(). It stands for all the fields above, which must then be zero, except that
     * `bytes` may extend an interned key that has none. That is the same key as the one spelled out. */
    canon_string *interned;
    /* One call's arguments, from canon_args_finish(). They may extend an interned key that has none. */
    canon_bytes args;
} canon_key;

/* The same in every process and on every CPU, so it may be stored. Printed as 32 hex digits, in order. */
typedef struct canon_fingerprint {
    uint8_t bytes[16];
} canon_fingerprint;

/* Interns the key's encoding. `(canon_key){.interned = string}` is then the same key, checked and
 * hashed once. Equal keys give the same string, whose bytes are the encoding: opaque data.
 *
 * Ownership: the caller releases `*out_string` with canon_string_release(). */
CANON_API canon_status canon_key_intern(canon_context *context, const canon_key *key,
                                        canon_string **out_string, canon_error *error);

/* A copy of `key` with every field spelled out, which is how an interned key is read: attrs in name order,
 * devices as text, `interned` NULL, and `bytes` aligned as malloc() would.
 *
 * Ownership: the caller frees `*out_key` with canon_key_free(), while the context's allocator works. */
CANON_API canon_status canon_key_copy(canon_context *context, const canon_key *key, canon_key **out_key,
                                      canon_error *error);

/* Frees a key that canon_key_copy() made. NULL is ignored. */
CANON_API void canon_key_free(canon_key *key);

/* The value of the attr called `name` among `key->attrs`, or NULL. It lives as long as the key. */
CANON_API const canon_value *canon_key_attr(const canon_key *key, canon_bytes name);

/* The hash that caches use: equal for equal keys within this process. It is as fast as a hit, and so
 * does not notice every fault, such as a repeated attr. */
CANON_API canon_status canon_key_hash(canon_context *context, const canon_key *key, uint64_t *out_hash,
                                      canon_error *error);

/* The fingerprint of the encoding in docs/keys.md.
 *
 * Errors: CANON_UNSUPPORTED if the key holds a token, which means nothing to another process. */
CANON_API canon_status canon_key_fingerprint(canon_context *context, const canon_key *key,
                                             canon_fingerprint *out_fingerprint, canon_error *error);

typedef enum canon_key_style {
    CANON_STYLE_PLAIN = 0, /* f[T1=int32,T=float,_target=/device:GPU:0,s="abc"] */
    CANON_STYLE_TF = 1     /* TensorFlow 2.19.1's Canonicalize, byte for byte */
} canon_key_style;

typedef struct canon_print_options {
    size_t size;
    canon_key_style style;
    size_t max_value_bytes; /* plain: cut each value's text past this length; default: never */
    uint64_t (*fingerprint64)(const char *data, size_t size); /* tf: FarmHash, as canon_tf_fingerprint64() */
} canon_print_options;

/* The key as text, for people: distinct keys can print alike.
 *
 * Ownership: the caller releases `*out_text` with canon_string_release(). */
CANON_API canon_status canon_key_print(canon_context *context, const canon_key *key,
                                       const canon_print_options *options, canon_string **out_text,
                                       canon_error *error);

#ifdef __cplusplus
}
#endif
#endif
