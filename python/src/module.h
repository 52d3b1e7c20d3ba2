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
extern PyTypeObject function_type, method_type, device_spec_type;

/* Strings that are interned at import. */
struct names {
    PyObject *dtype, *shape, *peer_of, *self, *setting, *device_spec_module;
};
extern struct names names;

/* Sets an exception of `type`, or a MemoryError, and returns NULL. `error` may be NULL. */
PyObject *raise_status(PyObject *type, canon_status status, const canon_error *error);

/* The UTF-8 of a str, which lives as long as it does. False with an exception set. */
bool utf8_of(PyObject *text, canon_bytes *out_bytes);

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

#endif
