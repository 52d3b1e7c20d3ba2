#include "binding.h"

enum {
    USUAL_COUNT = 32
};

static canon_parameter_kind kind_of(const struct binding *binding, size_t parameter)
{
    return (canon_parameter_kind)PyBytes_AS_STRING(binding->kinds)[parameter];
}

static PyObject *name_of(const struct binding *binding, size_t parameter)
{
    return PyTuple_GET_ITEM(binding->names, (Py_ssize_t)parameter);
}

bool binding_prepare(struct binding *binding)
{
    binding->count = (size_t)PyTuple_GET_SIZE(binding->names);
    if (binding->count != (size_t)PyBytes_GET_SIZE(binding->kinds))
        return PyErr_Format(PyExc_ValueError, "each parameter needs a kind");
    canon_parameter *parameters = PyMem_Calloc(binding->count, sizeof *parameters);
    bool valid = parameters || PyErr_NoMemory();
    for (size_t i = 0; parameters && valid && i < binding->count; i++) {
        canon_parameter_kind kind = parameters[i].kind = kind_of(binding, i);
        bool is_extra = kind == CANON_PARAMETER_EXTRA_POSITIONAL || kind == CANON_PARAMETER_EXTRA_KEYWORD;
        parameters[i].has_default = !is_extra; /* default_of() finds out whether it has one now */
        binding->has_extras |= is_extra;
        binding->positional_count += kind <= CANON_PARAMETER_POSITIONAL_OR_KEYWORD;
        valid = utf8_of(name_of(binding, i), &parameters[i].name);
    }
    canon_error error;
    canon_status status =
        valid ? canon_signature_create(context, parameters, binding->count, &binding->signature, &error)
              : CANON_OK;
    PyMem_Free(parameters);
    return valid && (status == CANON_OK || raise_status(PyExc_ValueError, status, &error));
}

/* A new reference. */
static PyObject *default_of(const struct binding *binding, size_t parameter)
{
    PyObject *found = NULL;
    if (parameter < binding->positional_count) {
        PyObject *defaults = PyFunction_GET_DEFAULTS(binding->defaults);
        Py_ssize_t from_end = (Py_ssize_t)(binding->positional_count - parameter);
        if (defaults && from_end <= PyTuple_GET_SIZE(defaults))
            found = Py_NewRef(PyTuple_GET_ITEM(defaults, PyTuple_GET_SIZE(defaults) - from_end));
    } else {
        /* Without the GIL the look-up can wait for a lock, while another thread replaces the dict. */
        PyObject *defaults = Py_XNewRef(PyFunction_GET_KW_DEFAULTS(binding->defaults));
        found = defaults ? dict_item(defaults, name_of(binding, parameter)) : NULL;
        Py_XDECREF(defaults);
    }
    if (!found && !PyErr_Occurred())
        PyErr_Format(argument_error, "%U(): argument '%U' is missing", binding->title,
                     name_of(binding, parameter));
    return found;
}

/* `source` points to the parameter's element of canon_signature_bind()'s. A new reference. */
static PyObject *extras_of(canon_parameter_kind kind, const struct call *call, const size_t *source)
{
    if (kind == CANON_PARAMETER_EXTRA_POSITIONAL) {
        PyObject *extras = PyTuple_New((Py_ssize_t)*source);
        for (size_t i = 0; extras && i < *source; i++)
            PyTuple_SET_ITEM(extras, (Py_ssize_t)i, Py_NewRef(call->values[call->positional - *source + i]));
        return extras;
    }
    PyObject *extras = PyDict_New();
    for (size_t i = 1; extras && i <= *source; i++)
        if (PyDict_SetItem(extras,
                           PyTuple_GET_ITEM(call->keywords, (Py_ssize_t)(source[i] - call->positional)),
                           call->values[source[i]]) < 0)
            Py_CLEAR(extras);
    return extras;
}

static OUT_OF_LINE bool walk_borrowed(struct walk *walk, PyObject *name, PyObject *value, enum region region)
{
    return walk_argument(walk, name, value, region);
}

/* Consumes `value`, which is NULL after an error. */
static bool walk_owned(struct walk *walk, PyObject *name, PyObject *value)
{
    bool walked = value && walk_borrowed(walk, name, value, REGION_PASSED);
    Py_XDECREF(value);
    return walked;
}

static bool bind_and_walk(const struct binding *binding, const struct call *call, struct walk *walk,
                          canon_bytes *keywords, size_t *sources)
{
    size_t keyword_count = call_keyword_count(call);
    for (size_t i = 0; i < keyword_count; i++)
        if (!utf8_of(PyTuple_GET_ITEM(call->keywords, (Py_ssize_t)i), &keywords[i]))
            return false;
    canon_error error;
    if (canon_signature_bind(binding->signature, call->positional, keywords, keyword_count, sources,
                             &error) != CANON_OK)
        return PyErr_Format(argument_error, "%U(): %s", binding->title, error.message);

    bool walked = true;
    for (size_t i = 0; walked && i < binding->count; i++) {
        canon_parameter_kind kind = kind_of(binding, i);
        if (kind == CANON_PARAMETER_EXTRA_POSITIONAL || kind == CANON_PARAMETER_EXTRA_KEYWORD)
            walked = walk_owned(walk, name_of(binding, i), extras_of(kind, call, &sources[i]));
        else if (sources[i] == CANON_USE_DEFAULT)
            walked = walk_owned(walk, name_of(binding, i), default_of(binding, i));
        else
            walked = walk_borrowed(walk, name_of(binding, i), call->values[sources[i]], REGION_PASSED);
    }
    return walked;
}

static OUT_OF_LINE bool walk_any_call(const struct binding *binding, const struct call *call,
                                      struct walk *walk)
{
    size_t count = binding->count + call_keyword_count(call);
    if (count <= USUAL_COUNT) {
        canon_bytes keywords[USUAL_COUNT];
        size_t sources[USUAL_COUNT];
        return bind_and_walk(binding, call, walk, keywords, sources);
    }
    canon_bytes *keywords = PyMem_Calloc(count, sizeof *keywords);
    size_t *sources = PyMem_Calloc(count, sizeof *sources);
    bool walked =
        keywords && sources ? bind_and_walk(binding, call, walk, keywords, sources) : (bool)PyErr_NoMemory();
    PyMem_Free(keywords);
    PyMem_Free(sources);
    return walked;
}

static HOT_INLINE bool walk_positional_call(const struct binding *binding, const struct call *call,
                                            struct walk *walk)
{
    for (size_t i = 0; i < call->positional; i++)
        if (!walk_argument(walk, name_of(binding, i), call->values[i], REGION_PASSED))
            return false;
    for (size_t i = call->positional; i < binding->count; i++)
        if (!walk_owned(walk, name_of(binding, i), default_of(binding, i)))
            return false;
    return true;
}

static OUT_OF_LINE bool walk_setting(const struct binding *binding, struct walk *walk)
{
    PyObject *value = PyObject_CallNoArgs(binding->setting);
    bool walked = value && walk_borrowed(walk, names.setting, value, REGION_CONTENT);
    Py_XDECREF(value);
    return walked;
}

HOT_INLINE bool binding_walk(const struct binding *binding, const struct call *call, struct walk *walk)
{
    bool is_positional =
        !call->keywords && !binding->has_extras && call->positional <= binding->positional_count;
    return (is_positional ? walk_positional_call(binding, call, walk) : walk_any_call(binding, call, walk)) &&
           (binding->setting == Py_None || walk_setting(binding, walk)) &&
           (binding->callable == Py_None || walk_borrowed(walk, names.self, binding->callable, REGION_HELD));
}
