/* Walks a call's arguments into the library's writer, and collects their tensors. */
#ifndef CANON_PYTHON_WALK_H
#define CANON_PYTHON_WALK_H

#include "module.h"

/* What canon/_tables.py knows. A walk reads its dicts, and calls it only for what they lack. */
struct tables {
    PyObject *source;
    PyObject *classes, *dtypes, *by_equality, *by_identity;
};

/* One step from an argument down to a value inside it. Borrowed. */
struct step {
    PyObject *container; /* NULL for the argument itself */
    PyObject *key;       /* or NULL, for `index` */
    Py_ssize_t index;
    bool is_attribute;
};

struct walk {
    canon_args *writer;
    const struct tables *tables;
    PyObject *tensors; /* a list, in the order of writing */
    PyObject *paths;   /* a list with each tensor's steps, or NULL if they are not wanted */
    PyObject *tokens;  /* a list of the tokens written, or NULL likewise */
    struct walk *next_free;
    unsigned depth;
    struct step steps[CANON_KEY_MAX_DEPTH + 2];
};

/* Walks are reused, since a writer keeps its memory. NULL with an exception set. */
struct walk *walk_begin(const struct tables *tables, canon_args_mode mode, bool in_detail);
void walk_end(struct walk *walk);

/* These return false with an exception set. */
bool walk_argument(struct walk *walk, PyObject *name, PyObject *value);
bool walk_identity(struct walk *walk, PyObject *value);

/* Also puts the tensors and their paths in the order of the signature. */
bool walk_finish(struct walk *walk, canon_bytes *out_signature);

#endif
