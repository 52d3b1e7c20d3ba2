#include "binding.h"

enum {
    USUAL_COUNT = 32
};

static canon_parameter_kind kind_of(PyObject *parameter)
{
    return (canon_parameter_kind)PyLong_AsLong(PyTuple_GET_ITEM(parameter, 1));
}

bool binding_init(struct binding *binding, PyObject *parameters)
{
    size_t count = (size_t)PyTuple_GET_SIZE(parameters);
    canon_parameter *converted = PyMem_Calloc(count, sizeof *converted);
    bool valid = converted || PyErr_NoMemory();
    for (size_t i = 0; converted && valid && i < count; i++) {
        PyObject *name = NULL, *fallback = NULL;
        int kind = 0;
        valid =
            PyArg_ParseTuple(PyTuple_GET_ITEM(parameters, (Py_ssize_t)i), "Ui|O", &name, &kind, &fallback) &&
            utf8_of(name, &converted[i].name);
        converted[i].kind = (canon_parameter_kind)kind;
        converted[i].has_default = fallback != NULL;
    }
    canon_error error;
    canon_status status =
        valid ? canon_signature_create(context, converted, count, &binding->signature, &error) : CANON_OK;
    PyMem_Free(converted);
    binding->parameters = Py_NewRef(parameters);
    return valid && (status == CANON_OK || raise_status(PyExc_ValueError, status, &error));
}

/* `source` points to the parameter's element of canon_signature_bind()'s. A new reference. */
static PyObject *value_of(PyObject *parameter, const struct call *call, const size_t *source)
{
    canon_parameter_kind kind = kind_of(parameter);
    if (kind == CANON_PARAMETER_EXTRA_POSITIONAL) {
        size_t first = call->positional - *source;
        PyObject *extras = PyTuple_New((Py_ssize_t)*source);
        for (size_t i = 0; extras && i < *source; i++)
            PyTuple_SET_ITEM(
                extras, (Py_ssize_t)i,
                Py_NewRef(first + i == 0 && call->has_instance ? Py_None : call->values[first + i]));
        return extras;
    }
    if (kind == CANON_PARAMETER_EXTRA_KEYWORD) {
        PyObject *extras = PyDict_New();
        for (size_t i = 1; extras && i <= *source; i++)
            if (PyDict_SetItem(extras,
                               PyTuple_GET_ITEM(call->keywords, (Py_ssize_t)(source[i] - call->positional)),
                               call->values[source[i]]) < 0)
                Py_CLEAR(extras);
        return extras;
    }
    if (*source == CANON_USE_DEFAULT)
        return Py_NewRef(PyTuple_GET_ITEM(parameter, 2));
    return Py_NewRef(*source == 0 && call->has_instance ? Py_None : call->values[*source]);
}

/* `self` goes first in the parameters' places as None, and its token follows them. */
static bool bind_and_walk(const struct binding *binding, const struct call *call, struct walk *walk,
                          const char *name, canon_bytes *keywords, size_t *sources)
{
    Py_ssize_t keyword_count = call->keywords ? PyTuple_GET_SIZE(call->keywords) : 0;
    for (Py_ssize_t i = 0; i < keyword_count; i++)
        if (!utf8_of(PyTuple_GET_ITEM(call->keywords, i), &keywords[i]))
            return false;
    canon_error error;
    if (canon_signature_bind(binding->signature, call->positional, keywords, (size_t)keyword_count, sources,
                             &error) != CANON_OK)
        return PyErr_Format(argument_error, "%s(): %s", name, error.message);

    for (Py_ssize_t i = 0; i < PyTuple_GET_SIZE(binding->parameters); i++) {
        PyObject *parameter = PyTuple_GET_ITEM(binding->parameters, i),
                 *value = value_of(parameter, call, &sources[i]);
        bool walked = walk_argument(walk, PyTuple_GET_ITEM(parameter, 0), value);
        Py_XDECREF(value);
        if (!walked)
            return false;
    }
    return !call->has_instance || walk_identity(walk, call->values[0]);
}

bool binding_walk(const struct binding *binding, const struct call *call, struct walk *walk, const char *name)
{
    size_t count = (size_t)(PyTuple_GET_SIZE(binding->parameters) +
                            (call->keywords ? PyTuple_GET_SIZE(call->keywords) : 0));
    if (count <= USUAL_COUNT) {
        canon_bytes keywords[USUAL_COUNT];
        size_t sources[USUAL_COUNT];
        return bind_and_walk(binding, call, walk, name, keywords, sources);
    }
    canon_bytes *keywords = PyMem_Calloc(count, sizeof *keywords);
    size_t *sources = PyMem_Calloc(count, sizeof *sources);
    bool walked = keywords && sources ? bind_and_walk(binding, call, walk, name, keywords, sources)
                                      : (bool)PyErr_NoMemory();
    PyMem_Free(keywords);
    PyMem_Free(sources);
    return walked;
}
