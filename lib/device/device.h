/* The layout of a device spec. It is immutable, and lives as long as its context. */
#ifndef CANON_LIB_DEVICE_H
#define CANON_LIB_DEVICE_H

#include <canon/device.h>

struct canon_device {
    canon_bytes name;   /* canonical, and followed by a NUL */
    uint64_t name_hash; /* hash_bytes(name) */
    canon_device_fields fields;
};

#endif
