/* The names inside one function. Its arguments and nodes share a name space, and are its "members", numbered
 * in that order. */
#ifndef CANON_TF_BODY_H
#define CANON_TF_BODY_H

#include "graph.h"

struct body {
    const struct graph *graph;
    Tf__Function *function;
    size_t argument_count, member_count;
    struct index members;
};

/* Fails with CANON_MALFORMED if a name is given twice. */
struct body body_open(const struct graph *graph, size_t function);

/* NULL for an argument. */
static inline Tf__Node *body_node(const struct body *body, size_t member)
{
    return member < body->argument_count ? NULL : body->function->node_def[member - body->argument_count];
}

/* A text that names a member: `^name`, `loc:@name`, `name:0` or `name:result:0`. */
struct mention {
    canon_bytes prefix, name;
    canon_bytes result; /* with its colon, and only if `callee` has such a result */
    canon_bytes rest;
    size_t member;        /* or NONE */
    size_t callee;        /* the library function that is the member's op, or NONE */
    size_t result_number; /* among the callee's, or NONE */
};

struct mention body_resolve(const struct body *body, canon_bytes text);

/* The `loc:@name` entries of an attr called `_class`, or NULL for any other. */
Tf__List *colocations_of(const Tf__Attr *attr);

/* Calls `visit` on each mention: in inputs, in colocations, and in the values of results. */
typedef void mention_visitor(void *user, ProtobufCBinaryData *text, const struct mention *mention);
void body_each_mention(const struct body *body, mention_visitor *visit, void *user);

/* Writes `mention` back, with `name` and, if it has one, `result` (without a colon). */
void mention_store(struct job *job, ProtobufCBinaryData *text, const struct mention *mention,
                   canon_bytes name, canon_bytes result);

#endif
