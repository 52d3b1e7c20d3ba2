#include "module.h"

canon_context *context;
PyObject *argument_error;

PyObject *raise_status(PyObject *type, canon_status status, const canon_error *error)
{
    if (status == CANON_NO_MEMORY)
        return PyErr_NoMemory();
    return PyErr_Format(type, "%s", error ? error->message : canon_status_text(status));
}

bool utf8_of(PyObject *text, canon_bytes *out_bytes)
{
    Py_ssize_t size = 0;
    if (!PyUnicode_Check(text)) {
        PyErr_Format(PyExc_TypeError, "expected a str, not %s", Py_TYPE(text)->tp_name);
        return false;
    }
    out_bytes->data = PyUnicode_AsUTF8AndSize(text, &size);
    out_bytes->size = (size_t)size;
    return out_bytes->data != NULL;
}

static PyObject *new_token(PyObject *module, PyObject *unused)
{
    (void)module, (void)unused;
    return PyLong_FromUnsignedLongLong(canon_token_new());
}

static PyMethodDef functions[] = {{"new_token", new_token, METH_NOARGS, NULL}, {NULL, NULL, 0, NULL}};

static PyModuleDef definition = {PyModuleDef_HEAD_INIT, .m_name = "canon._canon", .m_size = -1,
                                 .m_methods = functions};

PyMODINIT_FUNC PyInit__canon(void);

/* The context lasts as long as the process: threads may be inside it when the interpreter ends. */
PyMODINIT_FUNC PyInit__canon(void)
{
    canon_status status = context ? CANON_OK : canon_context_create(NULL, &context);
    if (status != CANON_OK)
        return raise_status(PyExc_ImportError, status, NULL);
    argument_error = PyErr_NewExceptionWithDoc("canon.ArgumentError",
                                               "A call does not fit the parameters, or "
                                               "an argument cannot be part of a signature.",
                                               PyExc_TypeError, NULL);
    PyObject *module = argument_error ? PyModule_Create(&definition) : NULL;
    if (module && (PyType_Ready(&method_type) < 0 || PyModule_AddType(module, &function_type) < 0 ||
                   PyModule_AddType(module, &device_spec_type) < 0 ||
                   PyModule_AddObjectRef(module, "ArgumentError", argument_error) < 0 ||
                   PyModule_AddStringConstant(module, "version", canon_version()) < 0))
        Py_CLEAR(module);
    return module;
}
