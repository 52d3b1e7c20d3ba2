#ifndef CANON_PYTHON_FUNCTION_H
#define CANON_PYTHON_FUNCTION_H

#include "binding.h"

struct function {
    PyObject ob_base;
    vectorcallfunc vectorcall;
    PyObject *attributes, *weak_references;
    PyObject *name;
    PyObject *make_trace;
    PyObject *traces; /* from id to (trace, its tokens) */
    struct tables tables;
    struct binding binding;
    canon_args_mode mode;
    canon_cache *cache;
    canon_bytes name_text;
    uintptr_t last_id;
};

PyObject *function_dispatch(struct function *self, const struct call *call);
PyObject *function_explain(struct function *self, const struct call *call);

/* A function's __get__. */
PyObject *method_bind(PyObject *self, PyObject *instance, PyObject *owner);

#endif
