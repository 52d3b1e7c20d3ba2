/* The errors of a walk, each with the place in the arguments where it arose. */
#include "walk.h"

PyObject *walk_path_of(const struct walk *walk, unsigned depth)
{
    PyObject *path = PyTuple_New(depth);
    for (unsigned i = 0; path && i < depth; i++) {
        const struct step *step = &walk->steps[i];
        PyObject *flag = step->is_attribute ? Py_True : Py_False;
        PyObject *pair =
            step->key ? PyTuple_Pack(2, flag, step->key) : Py_BuildValue("On", flag, step->index);
        if (pair)
            PyTuple_SET_ITEM(path, i, pair);
        else
            Py_CLEAR(path);
    }
    return path;
}

bool walk_refuse_at(const struct walk *walk, unsigned depth, const char *fault, const char *detail)
{
    if (walk->effort == EFFORT_QUIET) {
        PyErr_SetNone(argument_error);
        return false;
    }
    PyObject *path = walk_path_of(walk, depth);
    PyObject *place = path ? PyObject_CallMethod(walk->rules->source, "place_of", "(N)", path) : NULL;
    if (place)
        PyErr_Format(argument_error, "argument %U %s%s", place, fault, detail);
    Py_XDECREF(place);
    return false;
}

bool walk_refuse_class(const struct walk *walk, PyObject *value)
{
    if (walk->effort == EFFORT_QUIET)
        return walk_refuse_at(walk, walk->depth, "", "");
    PyObject *fault = PyObject_CallMethod(walk->rules->source, "fault_of", "(O)", Py_TYPE(value));
    canon_bytes text;
    if (fault && utf8_of(fault, &text))
        walk_refuse_at(walk, walk->depth, text.data, "");
    Py_XDECREF(fault);
    return false;
}

static bool refuse_nesting(const struct walk *walk)
{
    for (unsigned inner = 2; inner < walk->depth; inner++)
        for (unsigned outer = 1; outer < inner; outer++)
            if (walk->steps[inner].container == walk->steps[outer].container)
                return walk_refuse_at(walk, inner, "contains itself", "");
    return walk_refuse_at(
        walk, 1, "is nested too deeply, or is too large. ",
        "Say what counts in a class of your own with canon.register_type(cls, flatten=...)");
}

OUT_OF_LINE bool walk_fail(const struct walk *walk, canon_status status)
{
    if (status == CANON_LIMIT)
        return refuse_nesting(walk);
    canon_bytes unused;
    canon_error error;
    if (canon_args_finish(walk->writer, &unused, &error) != CANON_NO_MEMORY)
        return walk_refuse_at(walk, walk->depth, "cannot be encoded: ", error.message);
    PyErr_NoMemory();
    return false;
}
