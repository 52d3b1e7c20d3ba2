/* The registry of ops, and what it says about a node. */
#ifndef CANON_TF_OPS_H
#define CANON_TF_OPS_H

#include "attrs.h"

const Tf__Op *ops_find(const canon_tf_ops *ops, canon_bytes name); /* or NULL */

/* `op` is the node's, or NULL if it has none. The node stays as it is. Added attrs point into the registry.
 */
struct attrs attrs_with_defaults(struct job *job, const Tf__Node *node, const Tf__Op *op);
struct attrs attrs_without_defaults(struct job *job, const Tf__Node *node, const Tf__Op *op);

/* Unlike its address, this is never another registry's. 0 for NULL. */
canon_token ops_token(const canon_tf_ops *ops);

#endif
