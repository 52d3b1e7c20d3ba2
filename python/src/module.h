/* What the files of the extension share. None of it relies on the GIL: what threads share is immutable, or
 * atomic, or one of Python's dicts or the library's caches, and a walk belongs to one thread. */
#ifndef CANON_PYTHON_MODULE_H
#define CANON_PYTHON_MODULE_H

#define PY_SSIZE_T_CLEAN
#include <Python.h>

#include <canon/canon.h>

/* Python's tables hold functions of many types as one. */
#define AS_METHOD(function) ((PyCFunction)(void (*)(void))(function))

#define HOT_INLINE inline __attribute__((always_inline))
#define OUT_OF_LINE __attribute__((noinline))

extern canon_context *context;
extern PyObject *argument_error;
extern PyObject *absent; /* stands for an attribute or a binding that is not there */
extern PyTypeObject function_type, method_type, device_spec_type;

/* Strings that are interned at import. */
struct names {
    PyObject *self, *setting, *device_spec_module;
    PyObject *notes; /* a tuple of the attributes that Python adds to a class when it first needs them */
};
extern struct names names;

/* Sets an exception of `type`, or a MemoryError, and returns NULL. `error` may be NULL. */
PyObject *raise_status(PyObject *type, canon_status status, const canon_error *error);

/* The UTF-8 of a str, which lives as long as it does. False with an exception set. */
bool utf8_of(PyObject *text, canon_bytes *out_bytes);

/* Takes the exception that is set. */
PyObject *take_error(void);

/* A new tuple, or NULL with an exception set. */
PyObject *tuple_of(PyObject *const *values, size_t count);

/* store.c: functions of the module, which canon/_canon.pyi describes. */
PyObject *store_open(PyObject *module, PyObject *arguments);
PyObject *store_begin(PyObject *module, PyObject *arguments);
PyObject *store_end(PyObject *module, PyObject *arguments);
PyObject *store_stats(PyObject *module, PyObject *capsule);

/* A new reference. NULL if the key is absent, or with an exception set. */
static inline PyObject *dict_item(PyObject *dict, PyObject *key)
{
#if PY_VERSION_HEX >= 0x030D0000
    PyObject *found = NULL;
    (void)PyDict_GetItemRef(dict, key, &found);
    return found;
#else
    return Py_XNewRef(PyDict_GetItemWithError(dict, key));
#endif
}

/* A new reference, or NULL if the object has died. It sets no exception. */
static inline PyObject *referent_of(PyObject *reference)
{
#if PY_VERSION_HEX >= 0x030D0000
    PyObject *found = NULL;
    (void)PyWeakref_GetRef(reference, &found);
    return found;
#else
    PyObject *found = PyWeakref_GET_OBJECT(reference);
    return found == Py_None ? NULL : Py_NewRef(found);
#endif
}

/* `found`; or for NULL a new reference to `absent`, unless another error than an AttributeError is set. */
static inline PyObject *or_absent(PyObject *found)
{
    if (found || (PyErr_Occurred() && !PyErr_ExceptionMatches(PyExc_AttributeError)))
        return found;
    PyErr_Clear();
    return Py_NewRef(absent);
}

#endif
