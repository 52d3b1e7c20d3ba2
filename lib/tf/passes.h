/* The passes that rewrite a graph, besides those for defaults, which ops.h makes trivial. */
#ifndef CANON_TF_PASSES_H
#define CANON_TF_PASSES_H

#include "graph.h"

void compress_names(struct graph *graph);
void dedup_functions(struct graph *graph);

#endif
