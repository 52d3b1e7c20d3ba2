/* Device specs, such as /job:worker/replica:0/task:1/device:GPU:0, and the functions that merge them.
 *
 * Each distinct spec exists once in its context, is immutable and lives as long as the context, so specs
 * are compared by pointer and never released. The identity of a spec is its five fields, not its name.
 * Every call is lock-free. A call that yields a new spec fails with CANON_LIMIT once the context has
 * `max_devices`; threads that race for the last place may each get one. */
#ifndef CANON_DEVICE_H
#define CANON_DEVICE_H

#include <canon/context.h>

#ifdef __cplusplus
extern "C" {
#endif

typedef struct canon_device canon_device;

/* The merge-device function of one scope. There is one for each spec, with the same lifetime. */
typedef struct canon_merger canon_merger;

typedef enum canon_dialect {
    CANON_DIALECT_PYTHON = 0,  /* what tf.DeviceSpec reads: also `GPU:0`, `/tpu`, `job:a` */
    CANON_DIALECT_RUNTIME = 1, /* what TensorFlow's C++ runtime reads */
    CANON_DIALECT_TORCH = 2    /* what torch.device() reads: `cuda:0`, which is /device:GPU:0, `mps`, `cpu` */
} canon_dialect;

/* Longer input fails with CANON_LIMIT. */
#define CANON_DEVICE_MAX_TEXT 65536 /* bytes in a spelling */
#define CANON_DEVICE_MAX_NAME 4096  /* bytes in a job or a type */

#define CANON_DEVICE_UNSET (-1)

/* A name is unset when it is empty, and a number when it is CANON_DEVICE_UNSET: 0 is a number like any
 * other. The names are not NUL-terminated. */
typedef struct canon_device_fields {
    canon_bytes job;
    canon_bytes type;
    int32_t replica;
    int32_t task;
    int32_t index;
} canon_device_fields;

/* The spec that `text` names. A spelling seen before is not parsed again, and costs no allocation and no
 * shared write.
 *
 * Errors: CANON_MALFORMED, with the offset, the cause and, where it is plain, the likely meaning. */
CANON_API canon_status canon_device_parse(canon_context *context, canon_dialect dialect, canon_bytes text,
                                          const canon_device **out_device, canon_error *error);

/* The spec with these fields, which are copied.
 *
 * Errors: CANON_MALFORMED for a name or number that no device name could hold. */
CANON_API canon_status canon_device_make(canon_context *context, const canon_device_fields *fields,
                                         const canon_device **out_device, canon_error *error);

/* The fields, the canonical name (NUL-terminated) and a hash that holds within this process. */
CANON_API const canon_device_fields *canon_device_get_fields(const canon_device *device);
CANON_API canon_bytes canon_device_name(const canon_device *device);
CANON_API uint64_t canon_device_hash(const canon_device *device);

/* The name of `device` as `dialect` writes it: the canonical name, but for CANON_DIALECT_TORCH.
 *
 * Ownership: `*out_name` is NUL-terminated, and lives as long as the context.
 * Errors:    CANON_UNSUPPORTED, with the cause, for a spec that PyTorch cannot name, such as one with a job.
 */
CANON_API canon_status canon_device_print(const canon_device *device, canon_dialect dialect,
                                          canon_bytes *out_name, canon_error *error);

/* The function that places a node under `scope`, and the way back. */
CANON_API const canon_merger *canon_device_merger(const canon_device *scope);
CANON_API const canon_device *canon_merger_scope(const canon_merger *merger);

/* Fills the fields that `node` leaves unset from the merger's scope. The result is remembered, and then
 * costs no allocation and no shared write. */
CANON_API canon_status canon_merger_apply(const canon_merger *merger, const canon_device *node,
                                          const canon_device **out_device);

/* Places `node` under nested scopes, given outermost first, by applying them from the innermost outward.
 * A NULL entry is the `None` scope: it hides those before it. */
CANON_API canon_status canon_merger_apply_stack(const canon_merger *const *stack, size_t count,
                                                const canon_device *node, const canon_device **out_device);

typedef enum canon_merge_mode {
    CANON_MERGE_STRICT = 0,
    CANON_MERGE_SOFT = 1 /* a clash of types unsets type and index; a clash of indexes unsets the index */
} canon_merge_mode;

/* The runtime's merge: the union of two sets of constraints, in which neither side wins.
 *
 * Errors: CANON_CONFLICT, with the field and both values. */
CANON_API canon_status canon_device_merge(const canon_device *a, const canon_device *b, canon_merge_mode mode,
                                          const canon_device **out_device, canon_error *error);

/* The device that `text` means as seen from `base`, which supplies the fields that `text` lacks. `text` is
 * in the runtime dialect, or a local name such as `GPU:1`, whose case is kept.
 *
 * Errors: as canon_device_parse(); CANON_INVALID_ARGUMENT unless `base` has all five fields. */
CANON_API canon_status canon_device_complete(const canon_device *base, canon_bytes text,
                                             const canon_device **out_device, canon_error *error);

/* Whether `device` has every field that `pattern` has, with the same value. */
CANON_API bool canon_device_is_specification(const canon_device *pattern, const canon_device *device);

/* Whether no field that is set in both differs. */
CANON_API bool canon_device_is_compatible(const canon_device *a, const canon_device *b);

/* Whether job, replica and task are set in both, and equal. */
CANON_API bool canon_device_is_same_address_space(const canon_device *a, const canon_device *b);

#ifdef __cplusplus
}
#endif
#endif
