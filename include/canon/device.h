/* Device specs, such as /job:worker/replica:0/task:1/device:GPU:0, and the functions that merge them.
 *
 * Each distinct spec exists once in its context, is immutable and lives as long as the context, so specs
 * are compared by pointer and never released. The identity of a spec is its five fields, not its name.
 * Every call is lock-free. A call that yields a spec fails with CANON_LIMIT past `max_devices`. */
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
    CANON_DIALECT_PYTHON = 0, /* what tf.DeviceSpec reads: also `GPU:0`, `/tpu`, `job:a` */
    CANON_DIALECT_RUNTIME = 1 /* what TensorFlow's C++ runtime reads */
} canon_dialect;

#define CANON_DEVICE_UNSET (-1)

/* A name is unset when it is empty, and a number when it is CANON_DEVICE_UNSET. */
typedef struct canon_device_fields {
    canon_bytes job;
    canon_bytes type;
    int32_t replica;
    int32_t task;
    int32_t index;
} canon_device_fields;

/* The spec that `text` names. A spelling seen before is not parsed again.
 *
 * Errors: CANON_MALFORMED, with the offset and the cause. */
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

/* The function that places a node under `scope`. */
CANON_API const canon_merger *canon_device_merger(const canon_device *scope);

/* Fills the fields that `node` leaves unset from the merger's scope. The result is remembered. */
CANON_API canon_status canon_merger_apply(const canon_merger *merger, const canon_device *node,
                                          const canon_device **out_device);

#ifdef __cplusplus
}
#endif
#endif
