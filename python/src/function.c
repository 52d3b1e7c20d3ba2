/* The callable that canon.traced() returns. The cache holds only ids: the traces are in a dict, where
 * Python's collector sees them. */
#include "function.h"

enum {
    WAIT_SLICE_NS = 20000000 /* between looks for a signal */
};

/* The library may call this inside a wait, without the GIL, and with an exception on its way. */
static void drop_trace(void *user, void *id, canon_cause cause)
{
    struct function *self = user;
    (void)cause;
    PyGILState_STATE gil = PyGILState_Ensure();
    PyObject *type = NULL, *value = NULL, *traceback = NULL;
    PyErr_Fetch(&type, &value, &traceback);
    PyObject *key = self->traces ? PyLong_FromVoidPtr(id) : NULL;
    if (key)
        PyDict_DelItem(self->traces, key);
    Py_XDECREF(key);
    PyErr_Restore(type, value, traceback);
    PyGILState_Release(gil);
}

/* NULL with an exception set. */
static struct walk *encode(const struct function *self, const struct call *call, bool in_detail,
                           canon_key *out_key)
{
    if (!self->traces) {
        PyErr_SetString(PyExc_ReferenceError, "the function is being destroyed");
        return NULL;
    }
    struct walk *walk = walk_begin(&self->tables, self->mode, in_detail);
    out_key->name = self->name_text;
    if (!walk ||
        (binding_walk(&self->binding, call, walk, self->name_text.data) && walk_finish(walk, &out_key->args)))
        return walk;
    walk_end(walk);
    return NULL;
}

static PyObject *tuple_of(PyObject *const *values, size_t count)
{
    PyObject *tuple = PyTuple_New((Py_ssize_t)count);
    for (size_t i = 0; tuple && i < count; i++)
        PyTuple_SET_ITEM(tuple, (Py_ssize_t)i, Py_NewRef(values[i]));
    return tuple;
}

/* Walks again, since a hit should not pay for noting paths and tokens. */
static PyObject *make_record(const struct function *self, const struct call *call, canon_bytes signature)
{
    canon_key again = {0};
    struct walk *walk = encode(self, call, true, &again);
    if (!walk)
        return NULL;
    size_t count = call->positional + (call->keywords ? (size_t)PyTuple_GET_SIZE(call->keywords) : 0);
    PyObject *trace = NULL;
    if (again.args.size != signature.size ||
        (signature.size && memcmp(again.args.data, signature.data, signature.size) != 0))
        PyErr_Format(argument_error, "%U(): the arguments gave another signature when they were read again",
                     self->name);
    else
        trace = PyObject_CallFunction(self->make_trace, "NOOO", tuple_of(call->values, count),
                                      call->keywords ? call->keywords : Py_None, walk->tensors, walk->paths);
    PyObject *record = trace ? Py_BuildValue("NO", trace, walk->tokens) : NULL;
    walk_end(walk);
    return record;
}

struct attempt {
    struct function *function;
    const struct call *call;
    PyObject *type, *value, *traceback; /* what the tracer raised */
};

static canon_status build(void *user, const canon_key *key, canon_result *result, canon_error *error)
{
    struct attempt *attempt = user;
    struct function *self = attempt->function;
    (void)error;
    PyGILState_STATE gil = PyGILState_Ensure();
    PyObject *record = make_record(self, attempt->call, key->args);
    result->value = (void *)++self->last_id;
    PyObject *id = record ? PyLong_FromVoidPtr(result->value) : NULL;
    if (!id || PyDict_SetItem(self->traces, id, record) < 0)
        PyErr_Fetch(&attempt->type, &attempt->value, &attempt->traceback);
    Py_XDECREF(id);
    Py_XDECREF(record);
    PyGILState_Release(gil);
    return attempt->type ? CANON_BUILD_FAILED : CANON_OK;
}

/* A waiter whose tracer failed on another thread tries for itself, and so gets an exception of its own. */
static canon_ref *find_or_trace(struct function *self, const struct call *call, const canon_key *key)
{
    struct attempt attempt = {self, call, NULL, NULL, NULL};
    canon_lookup lookup = {.size = sizeof lookup, .timeout_ns = CANON_NO_WAIT};
    canon_ref *ref = NULL;
    canon_status status = canon_cache_get_or_build(self->cache, key, build, &attempt, &lookup, &ref);
    lookup.timeout_ns = WAIT_SLICE_NS;
    while (!attempt.type &&
           (status == CANON_BUSY || status == CANON_TIMED_OUT || status == CANON_BUILD_FAILED)) {
        if (PyErr_CheckSignals() < 0)
            return NULL;
        PyThreadState *thread = PyEval_SaveThread();
        status = canon_cache_get_or_build(self->cache, key, build, &attempt, &lookup, &ref);
        PyEval_RestoreThread(thread);
    }
    if (attempt.type)
        PyErr_Restore(attempt.type, attempt.value, attempt.traceback);
    else if (status == CANON_CYCLE)
        PyErr_Format(PyExc_RecursionError, "tracing %U() needs the trace that is being made", self->name);
    else if (status != CANON_OK)
        raise_status(PyExc_RuntimeError, status, NULL);
    return ref;
}

PyObject *function_dispatch(struct function *self, const struct call *call)
{
    canon_key key = {0};
    struct walk *walk = encode(self, call, false, &key);
    if (!walk)
        return NULL;
    canon_ref *ref = find_or_trace(self, call, &key);
    PyObject *tensors = Py_NewRef(walk->tensors);
    walk_end(walk);
    PyObject *id = ref ? PyLong_FromVoidPtr(canon_ref_value(ref)) : NULL;
    PyObject *record = id ? PyObject_GetItem(self->traces, id) : NULL;
    canon_ref_release(ref);
    PyObject *result = record
                           ? PyObject_Vectorcall(PyTuple_GET_ITEM(record, 0), PySequence_Fast_ITEMS(tensors),
                                                 (size_t)PyList_GET_SIZE(tensors), NULL)
                           : NULL;
    Py_XDECREF(record);
    Py_XDECREF(id);
    Py_DECREF(tensors);
    return result;
}

static PyObject *call_function(PyObject *self, PyObject *const *values, size_t flags, PyObject *keywords)
{
    return function_dispatch((struct function *)self,
                             &(struct call){values, (size_t)PyVectorcall_NARGS(flags), keywords, false});
}

PyObject *function_explain(struct function *self, const struct call *call)
{
    canon_key key = {0};
    struct walk *walk = encode(self, call, false, &key);
    if (!walk)
        return NULL;
    canon_explanation explanation = {.size = sizeof explanation};
    canon_status status = canon_cache_explain(self->cache, &key, &explanation, NULL);
    walk_end(walk);
    if (status != CANON_OK)
        return raise_status(PyExc_RuntimeError, status, NULL);
    if (explanation.reason == CANON_MISS_NONE)
        Py_RETURN_NONE;
    return PyObject_CallMethod(
        self->tables.source, "name_arguments", "N",
        PyUnicode_DecodeUTF8(explanation.text, (Py_ssize_t)strlen(explanation.text), "replace"));
}

static PyObject *explain_function(PyObject *self, PyObject *const *values, Py_ssize_t positional,
                                  PyObject *keywords)
{
    return function_explain((struct function *)self,
                            &(struct call){values, (size_t)positional, keywords, false});
}

static PyObject *get_stats(PyObject *self, PyObject *unused)
{
    (void)unused;
    canon_cache_stats stats = {.size = sizeof stats};
    canon_cache_get_stats(((struct function *)self)->cache, &stats);
    return Py_BuildValue("{sKsKsKsKsKsd}", "hits", stats.hits, "traces", stats.builds, "failures",
                         stats.failures, "evictions", stats.evictions, "entries", stats.entries,
                         "tracing_seconds", (double)stats.build_ns / 1e9);
}

static PyObject *clear_traces(PyObject *object, PyObject *unused)
{
    (void)unused;
    struct function *self = (struct function *)object;
    canon_status status = canon_cache_invalidate_all(self->cache);
    if (status != CANON_OK || (status = canon_cache_trim(self->cache, NULL)) != CANON_OK)
        return raise_status(PyExc_RuntimeError, status, NULL);
    return self->traces ? PyObject_CallMethod(self->tables.source, "forget_unused", NULL)
                        : Py_NewRef(Py_None);
}

static PyObject *invalidate_token(PyObject *self, PyObject *token)
{
    canon_token number = PyLong_AsUnsignedLongLong(token);
    if (PyErr_Occurred())
        return NULL;
    canon_status status = canon_cache_invalidate_token(((struct function *)self)->cache, number);
    return status == CANON_OK ? Py_NewRef(Py_None) : raise_status(PyExc_RuntimeError, status, NULL);
}

static bool read_tables(struct tables *tables, PyObject *source)
{
    tables->source = Py_NewRef(source);
    PyObject **fields[] = {&tables->classes, &tables->dtypes, &tables->by_equality, &tables->by_identity};
    const char *const names[] = {"classes", "dtypes", "by_equality", "by_identity"};
    for (size_t i = 0; i < sizeof names / sizeof *names; i++)
        if (!(*fields[i] = PyObject_GetAttrString(source, names[i])))
            return false;
    return true;
}

static PyObject *new_function(PyTypeObject *type, PyObject *arguments, PyObject *keywords)
{
    PyObject *name = NULL, *parameters = NULL, *make_trace = NULL, *source = NULL, *traces = NULL;
    unsigned long long max_traces = 0;
    int ranks_only = 0;
    (void)keywords;
    if (!PyArg_ParseTuple(arguments, "UO!OOO!Kp", &name, &PyTuple_Type, &parameters, &make_trace, &source,
                          &PyDict_Type, &traces, &max_traces, &ranks_only))
        return NULL;
    struct function *self = (struct function *)type->tp_alloc(type, 0);
    if (!self)
        return NULL;
    self->vectorcall = call_function;
    self->name = Py_NewRef(name);
    self->make_trace = Py_NewRef(make_trace);
    self->traces = Py_NewRef(traces);
    self->mode = ranks_only ? CANON_ARGS_RANKS : CANON_ARGS_SHAPES;
    canon_cache_options options = {sizeof options, max_traces, CANON_UNLIMITED, drop_trace, self};
    if (!utf8_of(name, &self->name_text) || !read_tables(&self->tables, source) ||
        !binding_init(&self->binding, parameters) ||
        (canon_cache_create(context, &options, &self->cache) != CANON_OK && !PyErr_NoMemory()))
        Py_CLEAR(self);
    return (PyObject *)self;
}

#define EACH_REFERENCE(self, DO)    \
    DO((self)->traces);             \
    DO((self)->attributes);         \
    DO((self)->make_trace);         \
    DO((self)->binding.parameters); \
    DO((self)->tables.source);      \
    DO((self)->tables.classes);     \
    DO((self)->tables.dtypes);      \
    DO((self)->tables.by_equality); \
    DO((self)->tables.by_identity)

static int traverse_function(PyObject *self, visitproc visit, void *arg)
{
    EACH_REFERENCE((struct function *)self, Py_VISIT);
    return 0;
}

static int clear_function(PyObject *self)
{
    EACH_REFERENCE((struct function *)self, Py_CLEAR);
    return 0;
}

static void free_function(PyObject *object)
{
    struct function *self = (struct function *)object;
    PyObject_GC_UnTrack(object);
    if (self->weak_references)
        PyObject_ClearWeakRefs(object);
    clear_function(object);
    /* It is refused only after a fork, by what vanished threads held. Nothing calls that cache again. */
    (void)canon_cache_destroy(self->cache);
    canon_signature_destroy(self->binding.signature);
    Py_XDECREF(self->name);
    Py_TYPE(object)->tp_free(object);
}

/* Pickled by name, as a plain function is. */
static PyObject *reduce_function(PyObject *self, PyObject *unused)
{
    (void)unused;
    return Py_NewRef(((struct function *)self)->name);
}

static PyObject *show_function(PyObject *self)
{
    return PyUnicode_FromFormat("<traced function %U>", ((struct function *)self)->name);
}

static PyMethodDef function_methods[] = {
    {"explain", AS_METHOD(explain_function), METH_FASTCALL | METH_KEYWORDS,
     "Why such a call would be traced, or None if it would not."},
    {"stats", get_stats, METH_NOARGS,
     "Counts of hits, traces, failures, evictions and entries, and the time of tracing."},
    {"clear", clear_traces, METH_NOARGS, "Drops every trace."},
    {"_invalidate", invalidate_token, METH_O, NULL},
    {"__class_getitem__", Py_GenericAlias, METH_O | METH_CLASS, NULL},
    {"__reduce__", reduce_function, METH_NOARGS, NULL},
    {NULL, NULL, 0, NULL},
};

static PyGetSetDef function_properties[] = {
    {"__dict__", PyObject_GenericGetDict, PyObject_GenericSetDict, NULL, NULL},
    {NULL, NULL, NULL, NULL, NULL}};

PyTypeObject function_type = {
    .ob_base = {PyObject_HEAD_INIT(NULL) 0},
    .tp_name = "canon.Function",
    .tp_basicsize = sizeof(struct function),
    .tp_flags = Py_TPFLAGS_DEFAULT | Py_TPFLAGS_HAVE_GC | Py_TPFLAGS_HAVE_VECTORCALL,
    .tp_new = new_function,
    .tp_dealloc = free_function,
    .tp_traverse = traverse_function,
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
