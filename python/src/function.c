/* The type canon.Function. Whatever is not on the way to a trace is passed on to its front, in Python. */
#include "function.h"

static PyObject *use_call(use_of_call *use, PyObject *self, PyObject *const *values, Py_ssize_t positional,
                          PyObject *keywords)
{
    return use((struct function *)self, &(struct call){values, (size_t)positional, keywords});
}

static PyObject *explain(PyObject *self, PyObject *const *values, Py_ssize_t positional, PyObject *keywords)
{
    return use_call(function_explain, self, values, positional, keywords);
}

static PyObject *find(PyObject *self, PyObject *const *values, Py_ssize_t positional, PyObject *keywords)
{
    return use_call(function_find, self, values, positional, keywords);
}

static PyObject *inspect(PyObject *self, PyObject *const *values, Py_ssize_t positional, PyObject *keywords)
{
    return use_call(function_inspect, self, values, positional, keywords);
}

static PyObject *front_of(PyObject *self)
{
    return ((struct function *)self)->front;
}

static PyObject *get_stats(PyObject *self, PyObject *unused)
{
    (void)unused;
    canon_cache_stats stats = {.size = sizeof stats};
    canon_cache_get_stats(((struct function *)self)->cache, &stats);
    /* Relaxed: only a count. */
    uint64_t stale_hits = atomic_load_explicit(&((struct function *)self)->stale_hits, memory_order_relaxed);
    stats.hits -= stale_hits < stats.hits ? stale_hits : stats.hits;
    return PyObject_CallMethod(front_of(self), "complete_stats", "({sKsKsKsKsKsd})", "hits", stats.hits,
                               "traces", stats.builds, "failures", stats.failures, "evictions",
                               stats.evictions, "entries", stats.entries, "tracing_seconds",
                               (double)stats.build_ns / 1e9);
}

static PyObject *clear_traces(PyObject *self, PyObject *unused)
{
    (void)unused;
    PyObject *noted = PyObject_CallMethod(front_of(self), "note_clear", NULL);
    if (!noted)
        return NULL;
    Py_DECREF(noted);
    canon_cache *cache = ((struct function *)self)->cache;
    canon_status status = canon_cache_invalidate_all(cache);
    if (status != CANON_OK || (status = canon_cache_trim(cache, NULL)) != CANON_OK)
        return raise_status(PyExc_RuntimeError, status, NULL);
    Py_RETURN_NONE;
}

static bool add_entry(void *entries, const canon_key *key, void *record)
{
    PyObject *bytes = PyBytes_FromStringAndSize(key->bytes.data, (Py_ssize_t)key->bytes.size);
    bool added = bytes && PyDict_SetItem(entries, bytes, record) == 0;
    Py_XDECREF(bytes);
    return added;
}

static PyObject *get_entries(PyObject *self, PyObject *unused)
{
    (void)unused;
    PyObject *entries = PyDict_New();
    if (!entries || !((struct function *)self)->records)
        return entries;
    canon_status status = canon_cache_each(((struct function *)self)->cache, add_entry, entries);
    if (status != CANON_OK && !PyErr_Occurred())
        raise_status(PyExc_RuntimeError, status, NULL);
    if (PyErr_Occurred())
        Py_CLEAR(entries);
    return entries;
}

static PyObject *get_fate(PyObject *self, PyObject *bytes)
{
    if (!PyBytes_Check(bytes))
        return PyErr_Format(PyExc_TypeError, "expected bytes");
    canon_key key = {.bytes = {PyBytes_AS_STRING(bytes), (size_t)PyBytes_GET_SIZE(bytes)}};
    canon_explanation explanation = {.size = sizeof explanation};
    canon_status status = canon_cache_explain(((struct function *)self)->cache, &key, &explanation, NULL);
    if (status != CANON_OK)
        return raise_status(PyExc_RuntimeError, status, NULL);
    switch (explanation.reason) {
    case CANON_MISS_BUILDING:
        return PyUnicode_FromString("it is being traced");
    case CANON_MISS_EVICTED:
        return PyUnicode_FromString("its trace was evicted, since there were more than max_traces");
    case CANON_MISS_INVALIDATED:
        return PyUnicode_FromString("its trace was invalidated");
    default:
        Py_RETURN_NONE;
    }
}

static PyObject *reduce_function(PyObject *self, PyObject *unused)
{
    (void)unused;
    return PyObject_CallMethod(front_of(self), "reduce", "O", self);
}

static PyObject *copy_function(PyObject *self, PyObject *unused)
{
    (void)unused;
    return Py_NewRef(self);
}

static PyObject *copy_function_deeply(PyObject *self, PyObject *memo)
{
    return PyObject_CallMethod(front_of(self), "copy_deeply", "OO", self, memo);
}

static PyObject *show_function(PyObject *self)
{
    return PyUnicode_FromFormat("<traced function %U>", ((struct function *)self)->binding.title);
}

static PyObject *get_wrapped_attribute(PyObject *self, void *name)
{
    return PyObject_GetAttrString(((struct function *)self)->binding.defaults, name);
}

static int set_wrapped_attribute(PyObject *self, PyObject *value, void *name)
{
    return PyObject_SetAttrString(((struct function *)self)->binding.defaults, name, value);
}

#define EACH_REFERENCE(self, DO)  \
    DO((self)->front);            \
    DO((self)->rules.source);     \
    DO((self)->rules.classes);    \
    DO((self)->binding.title);    \
    DO((self)->binding.names);    \
    DO((self)->binding.kinds);    \
    DO((self)->binding.defaults); \
    DO((self)->binding.callable); \
    DO((self)->binding.setting)

static PyObject *new_function(PyTypeObject *type, PyObject *arguments, PyObject *keywords)
{
    static char *order[] = {"front",      "source",   "classes", "title",    "names",
                            "kinds",      "defaults", "setting", "callable", "max_traces",
                            "ranks_only", "layout",   "is_tree", NULL};
    struct function given = {0};
    unsigned long long max_traces = 0;
    int ranks_only = 0, layout = 0, is_tree = 0;
    if (!PyArg_ParseTupleAndKeywords(
            arguments, keywords, "OOO!UO!SO!OOKppp:Function", order, &given.front, &given.rules.source,
            &PyDict_Type, &given.rules.classes, &given.binding.title, &PyTuple_Type, &given.binding.names,
            &given.binding.kinds, &PyFunction_Type, &given.binding.defaults, &given.binding.setting,
            &given.binding.callable, &max_traces, &ranks_only, &layout, &is_tree))
        return NULL;
    struct function *self = (struct function *)type->tp_alloc(type, 0);
    if (!self)
        return NULL;
    EACH_REFERENCE(&given, Py_INCREF);
    self->vectorcall = function_call;
    self->front = given.front;
    self->binding = given.binding;
    self->rules = given.rules;
    self->rules.ranks_only = ranks_only;
    self->rules.layout = layout;
    self->rules.is_tree = is_tree;
    walk_forget_classes(); /* its table of classes may have the address of one that has gone */
    canon_cache_options options = {.size = sizeof options,
                                   .max_entries = max_traces,
                                   .max_bytes = CANON_UNLIMITED,
                                   .destroy = function_drop_record,
                                   .user = self};
    if (!(self->records = PyDict_New()) || !binding_prepare(&self->binding) ||
        (canon_cache_create(context, &options, &self->cache) != CANON_OK && !PyErr_NoMemory()))
        Py_CLEAR(self);
    return (PyObject *)self;
}

static int traverse_function(PyObject *object, visitproc visit, void *arg)
{
    struct function *self = (struct function *)object;
    Py_VISIT(self->records);
    Py_VISIT(self->attributes);
    EACH_REFERENCE(self, Py_VISIT);
    return 0;
}

/* The collector has cleared the weak references that watch its traces' objects, and a finalizer may yet
 * bring it back to life. */
static void finalize_function(PyObject *self)
{
    (void)canon_cache_invalidate_all(((struct function *)self)->cache);
}

/* Like a tuple's items, the other references never change, so some other object breaks a cycle through them.
 */
static int clear_function(PyObject *self)
{
    Py_CLEAR(((struct function *)self)->records);
    Py_CLEAR(((struct function *)self)->attributes);
    return 0;
}

static void free_function(PyObject *object)
{
    struct function *self = (struct function *)object;
    PyObject_GC_UnTrack(object);
    PyObject_ClearWeakRefs(object);
    clear_function(object);
    /* It is refused only after a fork, by what vanished threads held. Nothing calls that cache again. */
    (void)canon_cache_destroy(self->cache);
    canon_signature_destroy(self->binding.signature);
    EACH_REFERENCE(self, Py_CLEAR);
    Py_TYPE(object)->tp_free(object);
}

static PyMethodDef function_methods[] = {
    {"explain", AS_METHOD(explain), METH_FASTCALL | METH_KEYWORDS,
     "Why such a call would be traced, or None if it would not."},
    {"stats", get_stats, METH_NOARGS,
     "Counts of hits, traces, failures, evictions and entries, and the time of tracing."},
    {"clear", clear_traces, METH_NOARGS, "Drops every trace, so that each call is traced anew."},
    {"_find", AS_METHOD(find), METH_FASTCALL | METH_KEYWORDS, NULL},
    {"_inspect", AS_METHOD(inspect), METH_FASTCALL | METH_KEYWORDS, NULL},
    {"_entries", get_entries, METH_NOARGS, NULL},
    {"_fate", get_fate, METH_O, NULL},
    {"__class_getitem__", Py_GenericAlias, METH_O | METH_CLASS, NULL},
    {"__reduce__", reduce_function, METH_NOARGS, NULL},
    {"__copy__", copy_function, METH_NOARGS, NULL},
    {"__deepcopy__", copy_function_deeply, METH_O, NULL},
    {NULL, NULL, 0, NULL},
};

static PyGetSetDef function_properties[] = {
    {"__dict__", PyObject_GenericGetDict, PyObject_GenericSetDict, NULL, NULL},
    {"__defaults__", get_wrapped_attribute, set_wrapped_attribute, NULL, "__defaults__"},
    {"__kwdefaults__", get_wrapped_attribute, set_wrapped_attribute, NULL, "__kwdefaults__"},
#if PY_VERSION_HEX >= 0x030E0000 /* functools.wraps no longer copies them, since they are made on demand */
    {"__annotations__", get_wrapped_attribute, set_wrapped_attribute, NULL, "__annotations__"},
#endif
    {NULL, NULL, NULL, NULL, NULL},
};

PyTypeObject function_type = {
    .ob_base = {PyObject_HEAD_INIT(NULL) 0},
    .tp_name = "canon.Function",
    .tp_basicsize = sizeof(struct function),
    .tp_flags = Py_TPFLAGS_DEFAULT | Py_TPFLAGS_HAVE_GC | Py_TPFLAGS_HAVE_VECTORCALL,
    .tp_new = new_function,
    .tp_dealloc = free_function,
    .tp_traverse = traverse_function,
    .tp_finalize = finalize_function,
    .tp_clear = clear_function,
    .tp_call = PyVectorcall_Call,
    .tp_vectorcall_offset = offsetof(struct function, vectorcall),
    .tp_dictoffset = offsetof(struct function, attributes),
    .tp_weaklistoffset = offsetof(struct function, weak_references),
    .tp_descr_get = method_bind,
    .tp_repr = show_function,
    .tp_methods = function_methods,
    .tp_getset = function_properties,
};
