/* The registry of ops, and what it says about a node. */
#ifndef CANON_TF_OPS_H
#define CANON_TF_OPS_H

#include "attrs.h"

const Tf__Op *ops_find(const canon_tf_ops *ops, canon_bytes name); /* or NULL */

/* In these, `op` is the node's, or NULL if it has none. */

/* The attr's value, or else its default, or else NULL. */
const Tf__Value *effective_attr(const Tf__Node *node, const Tf__Op *op, const char *name);

/* Each leaves the node as it is. Added attrs point into the registry. */
struct attrs attrs_with_defaults(struct job *job, const Tf__Node *node, const Tf__Op *op);
struct attrs attrs_without_defaults(struct job *job, const Tf__Node *node, const Tf__Op *op);

#endif
