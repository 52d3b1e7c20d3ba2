/* Numbers the members of a function by its structure alone, so that neither names nor stored order show.
 *
 * Any numbering gives a faithful form, so a poor one can only make equal functions look different. That takes
 * members which are alike in all that precedes and follows them, and yet are not interchangeable. */
#ifndef CANON_TF_NUMBERING_H
#define CANON_TF_NUMBERING_H

#include "index.h"

enum edge_kind {
    EDGE_DATA,      /* in order */
    EDGE_CONTROL,   /* a set */
    EDGE_COLOCATION /* a set */
};

struct edge {
    enum edge_kind kind;
    size_t target;    /* a vertex, or NONE if the name is nobody's */
    canon_bytes port; /* the whole text if there is no target */
};

struct vertex {
    uint64_t label;   /* a digest of all but the edges */
    bool closes_loop; /* edges to it run backwards */
    struct edge *edges;
    size_t edge_count;
    size_t number; /* the result */
};

/* The first `fixed` vertices keep their places, and the walk goes on from them. Returns the vertices in the
 * order of their numbers. */
size_t *number_vertices(struct job *job, struct vertex *vertices, size_t count, size_t fixed);

#endif
