/* The schema has `bytes` where TensorFlow's has `string`, so protobuf's check of strings is made here. */
#ifndef CANON_TF_UTF8_H
#define CANON_TF_UTF8_H

#include "wire.h"

/* Fails with CANON_MALFORMED if TensorFlow would refuse a string of `root` for not being UTF-8. `text`, which
 * may have no bytes, is what `root` was read from, for the line. */
void utf8_require_names(struct job *job, ProtobufCMessage *root, canon_bytes text);

#endif
