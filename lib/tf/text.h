/* Turns protobuf's text form into its binary form, so that there is one reader of messages. */
#ifndef CANON_TF_TEXT_H
#define CANON_TF_TEXT_H

#include "wire.h"

/* An unknown field has no number, so it is passed over; `*lost` then names the first. Fails with
 * CANON_MALFORMED or CANON_LIMIT. */
canon_bytes text_to_wire(struct job *job, const ProtobufCMessageDescriptor *type, canon_bytes text,
                         const char **lost);

#endif
