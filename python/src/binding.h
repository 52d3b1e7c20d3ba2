/* A function's parameters, and the walk of one call in their order. */
#ifndef CANON_PYTHON_BINDING_H
#define CANON_PYTHON_BINDING_H

#include "walk.h"

struct binding {
    canon_signature *signature;
    PyObject *names; /* a tuple */
    PyObject *kinds; /* bytes, each a canon_parameter_kind */
    /* A plain function. Its defaults are read at each call that needs one, since they can change. */
    PyObject *defaults;
    PyObject *setting;  /* returns one more value for the signature; or None */
    PyObject *callable; /* what is traced, if it has state of its own, as a bound method does; or None */
    PyObject *title;    /* the function's name, for errors */
    size_t count, positional_count;
    bool has_extras; /* *args or **kwargs */
};

/* As vectorcall passes it. */
struct call {
    PyObject *const *values;
    size_t positional;
    PyObject *keywords; /* a tuple, or NULL */
};

static inline size_t call_keyword_count(const struct call *call)
{
    return call->keywords ? (size_t)PyTuple_GET_SIZE(call->keywords) : 0;
}

/* Both return false with an exception set. The first needs the references set. */
bool binding_prepare(struct binding *binding);
bool binding_walk(const struct binding *binding, const struct call *call, struct walk *walk);

#endif
