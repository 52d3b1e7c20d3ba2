/* Protobuf's text form. libprotobuf converts it to and from the binary form, so that there is one reader of
 * messages. */
#ifndef CANON_TF_TEXT_H
#define CANON_TF_TEXT_H

#include "wire.h"

struct document {
    ProtobufCMessage *root;
    bool is_text, has_comments;
};

/* The bytes of a file, as UTF-8 without a byte-order mark. Fails as canon_tf_decode_text(). */
canon_bytes text_decode(struct job *job, canon_bytes bytes);

/* The name that a text begins with, after blanks and comments, followed by a NUL. It may have no bytes. */
canon_bytes text_first_word(struct job *job, canon_bytes text);

/* `text` is decoded. Fails with CANON_MALFORMED or CANON_LIMIT, and the line; or as module_convert(). */
struct document text_read(struct job *job, const ProtobufCMessageDescriptor *type, canon_bytes text);

/* `packed` is `root` in binary form. Fails with CANON_UNSUPPORTED unless the text reads back as `packed`. */
canon_bytes text_write(struct job *job, ProtobufCMessage *root, canon_bytes packed);

#endif
