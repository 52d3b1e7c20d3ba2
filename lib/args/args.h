/* What the registry of types needs from the writer of arguments. */
#ifndef CANON_LIB_ARGS_H
#define CANON_LIB_ARGS_H

#include <canon/args.h>

/* Writes a value called `name`, whose fields `encode` writes. A NULL `encode` is the caller's error. */
canon_status args_write_object(canon_args *args, canon_bytes name, canon_type_encoder encode, void *user,
                               const void *object);

#endif
