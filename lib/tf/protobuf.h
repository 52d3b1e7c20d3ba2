/* The one call into libprotobuf, which converts between protobuf's text and binary forms. */
#ifndef CANON_TF_PROTOBUF_H
#define CANON_TF_PROTOBUF_H

#include <canon/tf.h>

#ifdef __cplusplus
extern "C" {
#endif

struct protobuf_request {
    canon_bytes schema; /* a FileDescriptorSet, the same in every request */
    const char *type;   /* the message's full name */
    canon_bytes input;
    bool to_text;
    void *(*allocate)(void *user, size_t size); /* for the output; NULL when out of memory */
    void *user;

    canon_bytes output;
    int line, column; /* of a fault in a text, from 0; a tab reaches to the next multiple of 8 */
    char fault[256];
};

/* Fails with CANON_MALFORMED, CANON_LIMIT or CANON_NO_MEMORY. */
__attribute__((visibility("default"))) canon_status protobuf_convert(struct protobuf_request *request);

#ifdef __cplusplus
}
#endif
#endif
