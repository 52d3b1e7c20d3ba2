/* A function that is bound to an instance. Python's own kind would not pass the instance to `explain`. */
#include "function.h"

struct method {
    PyObject ob_base;
    vectorcallfunc vectorcall;
    struct function *function;
    PyObject *instance;
};

static PyObject *with_instance(const struct method *self, use_of_call *use, struct call call)
{
    size_t count = call.positional + call_keyword_count(&call);
    PyObject *usual[16], **values = count < 16 ? usual : PyMem_Calloc(count + 1, sizeof(PyObject *));
    if (!values)
        return PyErr_NoMemory();
    values[0] = self->instance;
    for (size_t i = 0; i < count; i++)
        values[i + 1] = call.values[i];
    PyObject *result = use(self->function, &(struct call){values, call.positional + 1, call.keywords});
    if (values != usual)
        PyMem_Free(values);
    return result;
}

static PyObject *call_method(PyObject *self, PyObject *const *values, size_t flags, PyObject *keywords)
{
    return with_instance((struct method *)self, function_dispatch,
                         (struct call){values, (size_t)PyVectorcall_NARGS(flags), keywords});
}

static PyObject *explain_method(PyObject *self, PyObject *const *values, Py_ssize_t positional,
                                PyObject *keywords)
{
    return with_instance((struct method *)self, function_explain,
                         (struct call){values, (size_t)positional, keywords});
}

PyObject *method_bind(PyObject *self, PyObject *instance, PyObject *owner)
{
    (void)owner;
    if (!instance || instance == Py_None)
        return Py_NewRef(self);
    struct method *method = PyObject_GC_New(struct method, &method_type);
    if (!method)
        return NULL;
    method->vectorcall = call_method;
    method->function = (struct function *)Py_NewRef(self);
    method->instance = Py_NewRef(instance);
    PyObject_GC_Track(method);
    return (PyObject *)method;
}

/* weakref.WeakMethod makes a method again from its two parts. */
static PyObject *new_method(PyTypeObject *type, PyObject *arguments, PyObject *keywords)
{
    (void)type, (void)keywords;
    PyObject *function = NULL, *instance = NULL;
    return PyArg_ParseTuple(arguments, "O!O:Method", &function_type, &function, &instance)
               ? method_bind(function, instance, NULL)
               : NULL;
}

static PyObject *copy_method(PyObject *self, PyObject *unused)
{
    (void)unused;
    return Py_NewRef(self);
}

static PyObject *copy_method_deeply(PyObject *object, PyObject *memo)
{
    const struct method *self = (struct method *)object;
    PyObject *copy = PyImport_ImportModule("copy");
    PyObject *instance = copy ? PyObject_CallMethod(copy, "deepcopy", "OO", self->instance, memo) : NULL;
    PyObject *method = instance ? method_bind((PyObject *)self->function, instance, NULL) : NULL;
    Py_XDECREF(instance);
    Py_XDECREF(copy);
    return method;
}

static int traverse_method(PyObject *self, visitproc visit, void *arg)
{
    Py_VISIT(((struct method *)self)->function);
    Py_VISIT(((struct method *)self)->instance);
    return 0;
}

static void free_method(PyObject *self)
{
    PyObject_GC_UnTrack(self);
    Py_DECREF(((struct method *)self)->function);
    Py_DECREF(((struct method *)self)->instance);
    PyObject_GC_Del(self);
}

/* To inspect it is Python's own kind of bound method, which has the name, the doc and the signature. */
static PyObject *get_method_attribute(PyObject *object, PyObject *name)
{
    const struct method *self = (struct method *)object;
    for (const PyMethodDef *own = method_type.tp_methods; own->ml_name; own++)
        if (PyUnicode_CompareWithASCIIString(name, own->ml_name) == 0)
            return PyObject_GenericGetAttr(object, name);
    PyObject *plain = PyMethod_New((PyObject *)self->function, self->instance);
    PyObject *found = plain ? PyObject_GetAttr(plain, name) : NULL;
    Py_XDECREF(plain);
    return found;
}

static PyObject *show_method(PyObject *object)
{
    const struct method *self = (struct method *)object;
    return PyUnicode_FromFormat("<traced method %U of %R>", self->function->binding.title, self->instance);
}

static PyObject *compare_methods(PyObject *self, PyObject *other, int operation)
{
    const struct method *a = (struct method *)self, *b = (struct method *)other;
    if (!Py_IS_TYPE(other, &method_type) || (operation != Py_EQ && operation != Py_NE))
        Py_RETURN_NOTIMPLEMENTED;
    return PyBool_FromLong((a->function == b->function && a->instance == b->instance) ==
                           (operation == Py_EQ));
}

static Py_hash_t hash_method(PyObject *self)
{
    return (Py_hash_t)(((uintptr_t)((struct method *)self)->function ^
                        (uintptr_t)((struct method *)self)->instance) >>
                       4);
}

static PyMethodDef method_methods[] = {
    {"explain", AS_METHOD(explain_method), METH_FASTCALL | METH_KEYWORDS, NULL},
    {"__copy__", copy_method, METH_NOARGS, NULL},
    {"__deepcopy__", copy_method_deeply, METH_O, NULL},
    {NULL, NULL, 0, NULL},
};

PyTypeObject method_type = {
    .ob_base = {PyObject_HEAD_INIT(NULL) 0},
    .tp_name = "canon.Method",
    .tp_basicsize = sizeof(struct method),
    .tp_flags = Py_TPFLAGS_DEFAULT | Py_TPFLAGS_HAVE_GC | Py_TPFLAGS_HAVE_VECTORCALL,
    .tp_new = new_method,
    .tp_dealloc = free_method,
    .tp_traverse = traverse_method,
    .tp_call = PyVectorcall_Call,
    .tp_vectorcall_offset = offsetof(struct method, vectorcall),
    .tp_getattro = get_method_attribute,
    .tp_richcompare = compare_methods,
    .tp_repr = show_method,
    .tp_hash = hash_method,
    .tp_methods = method_methods,
};
