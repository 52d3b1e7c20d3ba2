/* From TensorFlow's attrs to the typed values of a key. */
#ifndef CANON_TF_ATTRS_H
#define CANON_TF_ATTRS_H

#include "wire.h"

/* In name order, as unpack_message() leaves them. */
struct attrs {
    Tf__Attr **items;
    size_t count;
};

#define ATTRS_OF(message) ((struct attrs){(message)->attr, (message)->n_attr})

/* NULL if there is no such attr, or it has no value. */
Tf__Value *attrs_find(struct attrs attrs, canon_bytes name);

/* Gives the name that a key is to have for a function. */
struct renamer {
    canon_bytes (*rename)(void *user, canon_bytes name);
    void *user;
};

/* A key with `attrs` and, for those that a canon_value cannot hold exactly, `bytes`. It points into the
 * messages. `renamer` may be NULL. */
canon_key attrs_to_key(struct job *job, struct attrs attrs, const struct renamer *renamer);

/* Adds the key's encoding, with its size. */
void buffer_add_key(struct job *job, struct buffer *buffer, const canon_key *key);

bool values_equal(struct job *job, Tf__Value *a, Tf__Value *b);

#endif
