/* Device specs, and a context's tables of them. A spec is immutable and lives as long as its context, so it
 * may be read outside any section. */
#ifndef CANON_LIB_DEVICE_H
#define CANON_LIB_DEVICE_H

#include <canon/device.h>

#include "device/merger.h"
#include "device/spellings.h"
#include "device/torch.h"

struct devices {
    struct merges merges;
    struct spellings spellings;
    struct set specs;
    uint64_t max_specs;
    _Atomic uint64_t spec_count;
    _Atomic uint64_t numbered; /* specs, and those that lost a race to be one */
};

struct canon_merger {
    struct devices *devices;
    uint64_t number; /* from 1, and unique in the context */
};

struct canon_device {
    struct canon_merger merger;
    canon_bytes name;           /* canonical, and followed by a NUL */
    uint64_t name_hash;         /* hash_bytes(name) */
    canon_device_fields fields; /* the job and the type point into the name */
    struct link link;
    struct torch_name torch_name; /* empty if PyTorch has none */
    char text[];
};

struct devices *devices_create(const struct heap *heap, const canon_context_options *options); /* or NULL */
void devices_trim(struct devices *devices, struct thread *thread);
void devices_destroy(struct devices *devices);

/* Finds or makes the spec with `fields`, which are valid. Call outside a section. */
canon_status devices_intern(struct devices *devices, const canon_device_fields *fields,
                            const canon_device **out_device, canon_error *error);

/* Frees the spec that holds `link`, for set_destroy(). */
void device_free(void *devices, struct link *link);

/* `fields`, with those that it leaves unset taken from `defaults`. */
canon_device_fields device_fill(canon_device_fields fields, const canon_device_fields *defaults);

#endif
