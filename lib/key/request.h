/* Reading a caller's request in the one way that hashing, matching and encoding must agree on. */
#ifndef CANON_LIB_KEY_REQUEST_H
#define CANON_LIB_KEY_REQUEST_H

#include "key/format.h"

/* A key's options at our size, with a string attr `_executor` moved into them. */
struct settled_options {
    canon_key_options options;
    const canon_attr *moved; /* or NULL */
    bool any;                /* whether any option is set */
};

/* For a key whose `attrs` can be read. Returns NULL, or what is wrong. */
const char *request_settle_options(const canon_key *key, struct settled_options *out);

static ALWAYS_INLINE bool is_executor_name(canon_bytes name)
{
    return name.size == sizeof "_executor" - 1 && name.data && memcmp(name.data, "_executor", name.size) == 0;
}

/* Input shapes or input resources, which are treated alike. One of the arrays is NULL. */
struct inputs {
    const canon_input_shape *shapes;
    const canon_input_resource *resources;
    size_t count;
};

static inline struct inputs input_shapes_of(const canon_key_options *options)
{
    return (struct inputs){.shapes = options->input_shapes, .count = options->input_shape_count};
}

static inline struct inputs input_resources_of(const canon_key_options *options)
{
    return (struct inputs){.resources = options->input_resources, .count = options->input_resource_count};
}

static inline canon_input_resource input_at(struct inputs inputs, size_t i)
{
    /* NOLINTBEGIN(clang-analyzer-core.NullDereference): request_settle_options() refuses a count without one
     */
    if (inputs.shapes)
        return (canon_input_resource){.index = inputs.shapes[i].index, .shape = inputs.shapes[i].shape};
    return inputs.resources[i];
    /* NOLINTEND(clang-analyzer-core.NullDereference) */
}

/* Not 0 if anything but `bytes` and `args` stands beside an interned string. */
static ALWAYS_INLINE uintptr_t request_has_fields(const canon_key *key)
{
    return key->name.size | key->attr_count | (uintptr_t)key->target.spec | key->target.text.size |
           (uintptr_t)key->options;
}

#endif
