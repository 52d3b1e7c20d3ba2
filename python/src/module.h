/* What the files of the extension share. All of it is used under the GIL. */
#ifndef CANON_PYTHON_MODULE_H
#define CANON_PYTHON_MODULE_H

#define PY_SSIZE_T_CLEAN
#include <Python.h>

#include <canon/canon.h>

/* Python's tables hold functions of many types as one. */
#define AS_METHOD(function) ((PyCFunction)(void (*)(void))(function))

extern canon_context *context;
extern PyObject *argument_error;
extern PyTypeObject function_type, method_type, device_spec_type;

/* Sets an exception of `type`, or a MemoryError, and returns NULL. `error` may be NULL. */
PyObject *raise_status(PyObject *type, canon_status status, const canon_error *error);

/* The UTF-8 of a str, which lives as long as it does. False with an exception set. */
bool utf8_of(PyObject *text, canon_bytes *out_bytes);

#endif
