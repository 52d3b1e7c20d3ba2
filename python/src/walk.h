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

/* Between walk.c and tensors.c. */

extern PyTypeObject *array_type; /* numpy.ndarray, once one has been met; it is never freed */

bool walk_tensor(struct walk *walk, PyObject *tensor, PyObject *describe);
bool walk_array(struct walk *walk, PyObject *value);

/* Turns a failure of the writer into an exception that names the place. Always false. */
bool walk_fail(const struct walk *walk, canon_status status);

static inline bool walk_check(const struct walk *walk, canon_status status)
{
    return status == CANON_OK || walk_fail(walk, status);
}

/* A tuple of (is_attribute, key) for the first `depth` steps. */
PyObject *walk_path_of(const struct walk *walk, unsigned depth);

/* The entry for `key`, which is consumed; or else what the source's method `add` makes for `subject`. */
PyObject *walk_look_up(const struct walk *walk, PyObject *table, PyObject *key, const char *add,
                       PyObject *subject);

#endif
