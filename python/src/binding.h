/* A function's parameters, and the walk of one call in their order. */
#ifndef CANON_PYTHON_BINDING_H
#define CANON_PYTHON_BINDING_H

#include "walk.h"

struct binding {
    canon_signature *signature;
    PyObject *parameters; /* a tuple with (name, kind) or (name, kind, default) for each */
};

/* As vectorcall passes it. */
struct call {
    PyObject *const *values;
    size_t positional;
    PyObject *keywords; /* a tuple, or NULL */
    bool has_instance;  /* the first value is `self`, which counts by identity */
};

/* Both return false with an exception set. The first leaves `binding` fit to be cleared either way. */
bool binding_init(struct binding *binding, PyObject *parameters);
bool binding_walk(const struct binding *binding, const struct call *call, struct walk *walk,
                  const char *name);

#endif
