/* The callable that canon.traced() returns. */
#ifndef CANON_PYTHON_FUNCTION_H
#define CANON_PYTHON_FUNCTION_H

#include "binding.h"

#include <stdatomic.h>

struct function {
    PyObject ob_base;
    vectorcallfunc vectorcall;
    canon_cache *cache;
    /* The cache's values are records: tuples that begin with a trace and its guards, and hold what keeps the
     * addresses in its signature true. This dict owns them by address, so that Python's collector sees them.
     * It is NULL once the function is being destroyed. */
    PyObject *records;
    _Atomic uint64_t stale_hits; /* those of the cache's hits that a guard turned down */
    struct rules rules;
    struct binding binding;
    PyObject *front; /* a Front of canon/_front.py: all that is done in Python, such as running the tracer */
    PyObject *attributes, *weak_references;
};

/* dispatch.c. Each returns NULL with an exception set. */

typedef PyObject *use_of_call(struct function *self, const struct call *call);

use_of_call function_dispatch; /* runs the trace */
use_of_call function_find;     /* (trace, tensors), or None for any argument that gives an Exception */
use_of_call function_inspect;  /* the fields of a Tape, with nothing looked up */
use_of_call function_explain;

PyObject *function_call(PyObject *self, PyObject *const *values, size_t flags, PyObject *keywords);

/* The cache's destructor. */
void function_drop_record(void *user, void *record, canon_cause cause);

/* method.c: a function's __get__. */
PyObject *method_bind(PyObject *self, PyObject *instance, PyObject *owner);

#endif
