/* Reads protobuf's text form by way of its binary form, so that there is one reader of messages. */
#ifndef CANON_TF_TEXT_H
#define CANON_TF_TEXT_H

#include "warnings.h"
#include "wire.h"

struct document {
    ProtobufCMessage *root;
    /* An unknown field of a text has no number, so it is passed over. This has words for the first, or is
     * NULL. */
    const char *lost;
    struct warnings warnings;
};

/* Fails with CANON_MALFORMED or CANON_LIMIT. */
struct document text_read(struct job *job, const ProtobufCMessageDescriptor *type, canon_bytes text);

#endif
