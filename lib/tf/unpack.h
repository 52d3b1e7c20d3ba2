/* From protobuf's binary form to protobuf-c's structs. */
#ifndef CANON_TF_UNPACK_H
#define CANON_TF_UNPACK_H

#include "wire.h"

/* The message, in the job's arena, with each list of attrs in name order and only the last of a repeated
 * name. It does not point into `bytes`. Fails with CANON_MALFORMED or CANON_LIMIT. */
void *unpack_message(struct job *job, const ProtobufCMessageDescriptor *type, canon_bytes bytes);

#endif
