#include "guards.h"

/* As in canon/_reach.py. */
enum guard_field {
    GUARD_HOLDER, /* or a weak reference to it */
    GUARD_KEY,
    GUARD_VALUE,
    GUARD_VALUE_IS_WEAK,
    GUARD_NAME
};

/* It tells when a class gains an attribute, other than one that Python notes there for itself. */
static PyObject *count_attributes(PyObject *dict)
{
    Py_ssize_t count = PyDict_Size(dict);
    for (Py_ssize_t i = 0; i < PyTuple_GET_SIZE(names.notes); i++)
        count -= PyDict_Contains(dict, PyTuple_GET_ITEM(names.notes, i)) > 0;
    return PyLong_FromSsize_t(count);
}

static PyObject *content_of_cell(PyObject *function, PyObject *key)
{
    PyObject *cells = PyFunction_GET_CLOSURE(function);
    PyObject *cell = cells ? PyTuple_GetItem(cells, PyLong_AsSsize_t(key)) : NULL;
    return cell ? PyCell_Get(cell) : NULL;
}

/* A new reference; or NULL if there is no such binding, perhaps with an exception set. */
static HOT_INLINE PyObject *look_up(PyObject *holder, PyObject *key)
{
    if (PyDict_CheckExact(holder))
        return dict_item(holder, key);
    if (PyTuple_CheckExact(key) && PyDict_Check(holder))
        return dict_item(holder, PyTuple_GET_ITEM(key, 0));
    if (PyList_CheckExact(holder))
        return PyObject_GetItem(holder, key);
    if (PyFunction_Check(holder) && !PyUnicode_Check(key))
        return key == Py_None ? Py_NewRef(PyFunction_GET_CODE(holder)) : content_of_cell(holder, key);
    if (PyType_Check(holder) && PyType_HasFeature((PyTypeObject *)holder, Py_TPFLAGS_HEAPTYPE)) {
        PyObject *dict = ((PyTypeObject *)holder)->tp_dict;
        return key == Py_None ? count_attributes(dict) : dict_item(dict, key);
    }
    return PyObject_GenericGetAttr(holder, key);
}

/* A new reference, which is `absent` if there is no such binding. */
static HOT_INLINE PyObject *value_at(PyObject *holder, PyObject *key)
{
    PyObject *value = look_up(holder, key);
    if (!value && PyErr_Occurred() && PyErr_ExceptionMatches(PyExc_IndexError))
        PyErr_Clear();
    return or_absent(value);
}

PyObject *read_binding(PyObject *module, PyObject *arguments)
{
    (void)module;
    PyObject *holder = NULL, *key = NULL;
    return PyArg_ParseTuple(arguments, "OO", &holder, &key) ? value_at(holder, key) : NULL;
}

static bool is_same_scalar(PyObject *a, PyObject *b)
{
    if (!Py_IS_TYPE(a, Py_TYPE(b)) || !is_scalar(a))
        return false;
    if (PyFloat_CheckExact(a))
        return bits_of(PyFloat_AS_DOUBLE(a)) == bits_of(PyFloat_AS_DOUBLE(b));
    return PyObject_RichCompareBool(a, b, Py_EQ) > 0;
}

static bool is_expected(PyObject *guard, PyObject *value)
{
    PyObject *expected = PyTuple_GET_ITEM(guard, GUARD_VALUE);
    if (PyTuple_GET_ITEM(guard, GUARD_VALUE_IS_WEAK) != Py_True)
        return value == expected || is_same_scalar(value, expected);
    PyObject *referent = referent_of(expected);
    bool is_same = referent == value;
    Py_XDECREF(referent);
    return is_same;
}

static OUT_OF_LINE enum verdict check_guard(PyObject *guard, size_t number, struct walk *walk)
{
    PyObject *holder = PyTuple_GET_ITEM(guard, GUARD_HOLDER);
    holder = PyWeakref_CheckRefExact(holder) ? referent_of(holder) : Py_NewRef(holder);
    if (!holder)
        return VERDICT_STALE;
    PyObject *value = value_at(holder, PyTuple_GET_ITEM(guard, GUARD_KEY));
    Py_DECREF(holder);
    if (!value)
        return VERDICT_FAILED;
    enum verdict verdict = VERDICT_STALE;
    if (is_expected(guard, value)) {
        verdict = VERDICT_FRESH;
    } else if (is_scalar(value) && is_scalar(PyTuple_GET_ITEM(guard, GUARD_VALUE))) {
        bool is_written = walk_write(walk, TAG_BINDING, number, 0) && walk_scalar(walk, value);
        verdict = is_written ? VERDICT_VARIANT : VERDICT_FAILED;
    }
    Py_DECREF(value);
    return verdict;
}

/* Many functions have no other guard than this, which needs no reference counted. */
static HOT_INLINE bool is_unchanged_code(PyObject *guard)
{
    PyObject *holder = PyTuple_GET_ITEM(guard, GUARD_HOLDER);
    return PyFunction_Check(holder) && PyTuple_GET_ITEM(guard, GUARD_KEY) == Py_None &&
           PyFunction_GET_CODE(holder) == PyTuple_GET_ITEM(guard, GUARD_VALUE);
}

HOT_INLINE enum verdict guards_check(PyObject *guards, struct walk *walk, PyObject **out_name)
{
    enum verdict worst = VERDICT_FRESH;
    for (Py_ssize_t i = 0; i < PyTuple_GET_SIZE(guards); i++) {
        PyObject *guard = PyTuple_GET_ITEM(guards, i);
        enum verdict verdict = is_unchanged_code(guard) ? VERDICT_FRESH : check_guard(guard, (size_t)i, walk);
        if (verdict == VERDICT_FRESH)
            continue;
        *out_name = PyTuple_GET_ITEM(guard, GUARD_NAME);
        if (verdict != VERDICT_VARIANT)
            return verdict;
        worst = verdict;
    }
    return worst;
}

PyObject *check_guards(PyObject *module, PyObject *guards)
{
    (void)module;
    if (!PyTuple_Check(guards))
        return PyErr_Format(PyExc_TypeError, "expected a tuple of guards");
    struct tensors tensors;
    struct walk *walk = walk_begin(&(struct rules){0}, PURPOSE_LOOKUP, &tensors);
    if (!walk)
        return NULL;
    PyObject *name = Py_None, *found = NULL;
    enum verdict verdict = guards_check(guards, walk, &name);
    if (verdict != VERDICT_FAILED)
        found = Py_BuildValue("Oy#", name, verdict == VERDICT_VARIANT ? walk->signature.data : NULL,
                              (Py_ssize_t)walk->signature.size);
    walk_end(walk);
    return found;
}
