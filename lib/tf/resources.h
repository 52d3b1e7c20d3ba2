/* Which nodes have state, and whose names are the keys of resources. */
#ifndef CANON_TF_RESOURCES_H
#define CANON_TF_RESOURCES_H

#include "graph.h"

/* For each function of a graph, whether it has such a node or calls a function that has. */
const bool *resources_find_holders(const struct graph *graph);

/* Whether the node's name decides which resource it uses, so that another name could change results. Inlining
 * puts a call's name before those of its callee's nodes, so that holds for a call of a holder too. */
bool resources_keyed_by_name(const struct graph *graph, const bool *holders, Tf__Node *node);

/* For each function, whether it or a function that it calls has a node with state of its own: a seeded
 * stream of random numbers, or a resource without a shared name. Two such functions do not share it. */
const bool *resources_find_stateful(const struct graph *graph);

#endif
