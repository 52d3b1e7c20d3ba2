/* One graph of a model, with its functions by name: what every pass works on. */
#ifndef CANON_TF_GRAPH_H
#define CANON_TF_GRAPH_H

#include "ops.h"

struct graph {
    struct job *job;
    const canon_tf_ops *ops; /* may be NULL */
    Tf__Graph *def;
    Tf__MetaGraph *meta_graph; /* NULL for a GraphDef on its own */
    Tf__Function **functions;
    size_t function_count;
    struct index by_name;
    struct index saved_ops; /* the meta graph's own list, which has its custom ops */
    struct index gradients; /* the registered ones, by the type that a node gives */
    struct index *results;  /* of each function, by the names that they had when they were indexed */
};

/* `root` is a Tf__Graph, a Tf__MetaGraph or a Tf__SavedModel. A meta graph that has no graph gives NULL. */
size_t root_graph_count(const ProtobufCMessage *root);
Tf__Graph *root_graph(const ProtobufCMessage *root, size_t number);

/* A graph that is missing is opened as an empty one. */
struct graph graph_open(struct job *job, const canon_tf_ops *ops, ProtobufCMessage *root, size_t number);

/* After `def` has lost functions. */
void graph_index_functions(struct graph *graph);

/* An empty one if the function has none. */
const Tf__Op *signature_of(const Tf__Function *function);

static inline canon_bytes function_name(const Tf__Function *function)
{
    return bytes_of(signature_of(function)->name);
}

/* The number of the library function called `name`, or NONE. */
static inline size_t graph_find_function(const struct graph *graph, canon_bytes name)
{
    return index_find(&graph->by_name, name);
}

/* NULL for an unregistered op, and for a library function. */
const Tf__Op *graph_op_of(const struct graph *graph, const Tf__Node *node);

/* The name of the gradient function that the library registers for `node`, or NULL. */
ProtobufCBinaryData *graph_gradient_of(const struct graph *graph, const Tf__Node *node);

/* Whether an attr of a function is a string that names another function. */
bool attr_names_partner(const Tf__Attr *attr);

/* Calls `visit` on each name within `message` that stands where a function's may. */
typedef void callee_visitor(void *user, ProtobufCBinaryData *name);
void graph_each_callee(const struct graph *graph, ProtobufCMessage *message, callee_visitor *visit,
                       void *user);

#endif
