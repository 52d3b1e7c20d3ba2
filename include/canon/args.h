/* Call signatures: the `args` of a key. A writer encodes a call's arguments as the host walks them, a
 * registry holds the encoders of the host's own types, and a signature binds a call to its parameters.
 *
 *     canon_args_begin(args, CANON_ARGS_SHAPES);
 *     canon_args_tensor(args, CANON_DTYPE_FLOAT, dims, 2);
 *     canon_args_int(args, axis);
 *     status = canon_args_finish(args, &key.args, &error);
 *
 * A writer, a list and a signature may outlive their context, for as long as its allocator works.
 *
 * No call here blocks. A size or a count past the limits in key.h fails with CANON_LIMIT, and nothing of it
 * is read. */
#ifndef CANON_ARGS_H
#define CANON_ARGS_H

#include <canon/key.h>

#ifdef __cplusplus
extern "C" {
#endif

/* A writer, for one thread at a time. It keeps its memory between calls, so once warm it allocates nothing.
 *
 * Its first error sticks: each later write does nothing and returns it, so checking canon_args_finish() is
 * enough. A walk that could be endless should stop at the first error, which is CANON_LIMIT past the limits
 * in key.h. */
typedef struct canon_args canon_args;

typedef enum canon_args_mode {
    CANON_ARGS_SHAPES = 0,
    CANON_ARGS_RANKS = 1 /* every dimension of a tensor is written as unknown */
} canon_args_mode;

/* Ownership: the caller destroys `*out_args`. */
CANON_API canon_status canon_args_create(canon_context *context, canon_args **out_args);
CANON_API void canon_args_destroy(canon_args *args); /* NULL is ignored */

/* Starts a call: forgets what was written, and any error. */
CANON_API void canon_args_begin(canon_args *args, canon_args_mode mode);

/* Each writes one value: an argument, or an item of the innermost open container. No two of them write equal
 * values, except that a big integer that fits 64 bits equals that integer. */
CANON_API canon_status canon_args_none(canon_args *args);
CANON_API canon_status canon_args_bool(canon_args *args, bool value);
CANON_API canon_status canon_args_int(canon_args *args, int64_t value);
/* Two's complement, the least significant byte first, of any length. */
CANON_API canon_status canon_args_big_int(canon_args *args, canon_bytes value);
CANON_API canon_status canon_args_double(canon_args *args, double value); /* by its bits */
CANON_API canon_status canon_args_text(canon_args *args, canon_bytes value);
CANON_API canon_status canon_args_bytes(canon_args *args, canon_bytes value);
CANON_API canon_status canon_args_token(canon_args *args, canon_token value);
/* A dimension may be -1, and the rank CANON_UNKNOWN_RANK. */
CANON_API canon_status canon_args_tensor(canon_args *args, canon_dtype dtype, const int64_t *dims,
                                         int64_t rank);

/* Each opens a container, which takes the values written until the matching canon_args_close().
 *
 * A dict takes a key and a value in turn. A key may be any value; the order of the pairs does not matter,
 * and a repeated key is an error. A record takes values in order: for the names of its fields to count,
 * write each before its value. */
CANON_API canon_status canon_args_open_list(canon_args *args);
CANON_API canon_status canon_args_open_tuple(canon_args *args);
CANON_API canon_status canon_args_open_dict(canon_args *args);
CANON_API canon_status canon_args_open_record(canon_args *args, canon_bytes name);
CANON_API canon_status canon_args_close(canon_args *args);

/* The bytes for `canon_key.args`. A call without arguments has none.
 *
 * Ownership: they are the writer's, and valid until it is next used.
 * Errors:    the first error of a write; CANON_INVALID_ARGUMENT if a container is open. */
CANON_API canon_status canon_args_finish(canon_args *args, canon_bytes *out_bytes, canon_error *error);

/* Dicts are stored sorted, so equal calls may have written their tensors in different orders. After a
 * successful finish, element i is the number, counting writes from 0, of the tensor that is stored i-th.
 * Pass tensors to a trace in this order. NULL means the order in which they were written.
 *
 * Ownership: as for canon_args_finish(). */
CANON_API const uint32_t *canon_args_tensor_order(const canon_args *args);

/* Reads arguments back, as a builder does with `key->args`: one item for each. value.h has their kinds.
 *
 * Ownership: the caller frees `*out_list` with canon_args_list_free(). */
CANON_API canon_status canon_args_read(canon_context *context, canon_bytes bytes, canon_list **out_list,
                                       canon_error *error);
CANON_API void canon_args_list_free(canon_list *list); /* NULL is ignored */

/* One of the host's own types. It lives as long as its context. */
typedef struct canon_type canon_type;

/* Writes to `args` the values that tell `object` from others of its type, and closes what it opens. Any
 * other status than CANON_OK becomes the writer's error. */
typedef canon_status (*canon_type_encoder)(void *user, const void *object, canon_args *args);

/* Registers `name`, which is copied. `out_type` may be NULL.
 *
 * Progress: lock-free.
 * Errors:   CANON_EXISTS if the name is registered. */
CANON_API canon_status canon_type_register(canon_context *context, canon_bytes name,
                                           canon_type_encoder encode, void *user,
                                           const canon_type **out_type);

/* Progress: lock-free, and writes only to this thread's memory.
 * Errors:   CANON_NOT_FOUND. */
CANON_API canon_status canon_type_find(canon_context *context, canon_bytes name, const canon_type **out_type);

/* Writes one value: the type's name, with what its encoder writes for `object`. */
CANON_API canon_status canon_args_object(canon_args *args, const canon_type *type, const void *object);

/* A function's parameters. Immutable, so any thread may bind with it. */
typedef struct canon_signature canon_signature;

/* Parameters come in this order, with at most one of each EXTRA kind. The numbers are those of Python's
 * inspect.Parameter. */
typedef enum canon_parameter_kind {
    CANON_PARAMETER_POSITIONAL_ONLY = 0,
    CANON_PARAMETER_POSITIONAL_OR_KEYWORD = 1,
    CANON_PARAMETER_EXTRA_POSITIONAL = 2, /* *args */
    CANON_PARAMETER_KEYWORD_ONLY = 3,
    CANON_PARAMETER_EXTRA_KEYWORD = 4 /* **kwargs */
} canon_parameter_kind;

typedef struct canon_parameter {
    canon_bytes name;
    canon_parameter_kind kind;
    bool has_default; /* the host keeps the value */
} canon_parameter;

/* Ownership: the parameters are copied. The caller destroys `*out_signature`.
 * Errors:    CANON_INVALID_ARGUMENT for a repeated name, or parameters out of order. */
CANON_API canon_status canon_signature_create(canon_context *context, const canon_parameter *parameters,
                                              size_t count, canon_signature **out_signature,
                                              canon_error *error);
CANON_API void canon_signature_destroy(canon_signature *signature); /* NULL is ignored */

/* For a source: the parameter takes its default. */
#define CANON_USE_DEFAULT SIZE_MAX

/* Says which argument each parameter takes. Writing the values in the parameters' order, with a tuple and a
 * dict for the extra ones, then gives one key for every spelling of a call. Allocates nothing, and looks up
 * no name if there are no keywords.
 *
 * The arguments are numbered from 0: the positional ones, then the keywords. `out_sources` has room for an
 * element for each parameter and each keyword. A parameter's element is, by its kind:
 *   EXTRA_POSITIONAL  how many arguments it takes. They are the last positional ones.
 *   EXTRA_KEYWORD     how many arguments it takes. Their numbers are the elements after this one.
 *   any other         its argument's number, or CANON_USE_DEFAULT.
 *
 * Errors: CANON_INVALID_ARGUMENT, naming the argument that is missing, repeated, unknown or one too many. */
CANON_API canon_status canon_signature_bind(const canon_signature *signature, size_t positional_count,
                                            const canon_bytes *keywords, size_t keyword_count,
                                            size_t *out_sources, canon_error *error);

#ifdef __cplusplus
}
#endif
#endif
