/* PyTorch's device strings: TYPE or TYPE:INDEX. Nothing here allocates. */
#ifndef CANON_LIB_TORCH_H
#define CANON_LIB_TORCH_H

#include <canon/device.h>

struct torch_name {
    char text[sizeof "privateuseone:127"];
};

/* The type in `out_fields` is in static storage. */
canon_status torch_parse(canon_bytes text, canon_device_fields *out_fields, canon_error *error);

/* Fails with CANON_UNSUPPORTED, and leaves the name empty, if no string of PyTorch's gives these fields. */
canon_status torch_print(const canon_device_fields *fields, struct torch_name *out_name, canon_error *error);

#endif
