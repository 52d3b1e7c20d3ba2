/* From a call to its trace. A hit walks the arguments once. A miss walks them again in detail, and that
 * second walk is the snapshot: its signature, tensors and pins all go to the tracer together. */
#include "function.h"

enum {
    WAIT_SLICE_NS = 20000000 /* between looks for a signal */
};

static PyObject *trace_of(const canon_ref *ref)
{
    return PyTuple_GET_ITEM((PyObject *)canon_ref_value(ref), 0);
}

/* The library may call this inside a wait, without the GIL, and with an exception on its way. */
void function_drop_record(void *user, void *record, canon_cause cause)
{
    struct function *self = user;
    (void)cause;
    PyGILState_STATE gil = PyGILState_Ensure();
    PyObject *type = NULL, *value = NULL, *traceback = NULL;
    PyErr_Fetch(&type, &value, &traceback);
    PyObject *address = self->records ? PyLong_FromVoidPtr(record) : NULL;
    if (address)
        PyDict_DelItem(self->records, address);
    Py_XDECREF(address);
    PyErr_Restore(type, value, traceback);
    PyGILState_Release(gil);
}

/* On success the caller ends the walk and releases the tensors. */
static HOT_INLINE struct walk *encode(const struct function *self, const struct call *call,
                                      enum effort effort, struct tensors *out_tensors, canon_key *out_key)
{
    if (!self->records) {
        PyErr_SetString(PyExc_ReferenceError, "the function is being destroyed");
        return NULL;
    }
    struct walk *walk = walk_begin(&self->rules, effort, out_tensors);
    if (!walk || (binding_walk(&self->binding, call, walk) && walk_finish(walk, &out_key->args)))
        return walk;
    walk_end(walk);
    tensors_release(out_tensors);
    return NULL;
}

static OUT_OF_LINE struct walk *encode_in_detail(const struct function *self, const struct call *call,
                                                 struct tensors *out_tensors, canon_key *out_key)
{
    return encode(self, call, EFFORT_DETAILED, out_tensors, out_key);
}

static PyObject *signature_of(const canon_key *key)
{
    return PyBytes_FromStringAndSize(key->args.data, (Py_ssize_t)key->args.size);
}

struct attempt {
    struct function *function;
    const struct call *call;
    const struct walk *walk;
    PyObject *type, *value, *traceback; /* what the tracer raised */
};

static canon_status build(void *user, const canon_key *key, canon_result *result, canon_error *error)
{
    struct attempt *attempt = user;
    struct function *self = attempt->function;
    const struct call *call = attempt->call;
    const struct walk *walk = attempt->walk;
    (void)error;
    PyGILState_STATE gil = PyGILState_Ensure();
    PyObject *record = PyObject_CallMethod(
        self->front, "make_record", "ONOONNOO", self,
        tuple_of(call->values, call->positional + call_keyword_count(call)),
        call->keywords ? call->keywords : Py_None, call->has_instance ? Py_True : Py_False, signature_of(key),
        tuple_of(walk->tensors->items, walk->tensors->count), walk->paths, walk->pins);
    PyObject *address = record ? PyLong_FromVoidPtr(record) : NULL;
    if (!address || PyDict_SetItem(self->records, address, record) < 0)
        PyErr_Fetch(&attempt->type, &attempt->value, &attempt->traceback);
    result->value = record;
    Py_XDECREF(address);
    Py_XDECREF(record);
    PyGILState_Release(gil);
    return attempt->type ? CANON_BUILD_FAILED : CANON_OK;
}

/* A waiter whose tracer failed on another thread tries for itself, and so gets an exception of its own. */
static canon_ref *trace_or_wait(struct attempt *attempt, const canon_key *key)
{
    struct function *self = attempt->function;
    canon_lookup lookup = {.size = sizeof lookup, .timeout_ns = CANON_NO_WAIT};
    canon_ref *ref = NULL;
    canon_status status = canon_cache_get_or_build(self->cache, key, build, attempt, &lookup, &ref);
    lookup.timeout_ns = WAIT_SLICE_NS;
    while (!attempt->type &&
           (status == CANON_BUSY || status == CANON_TIMED_OUT || status == CANON_BUILD_FAILED)) {
        if (PyErr_CheckSignals() < 0)
            return NULL;
        PyThreadState *thread = PyEval_SaveThread();
        status = canon_cache_get_or_build(self->cache, key, build, attempt, &lookup, &ref);
        PyEval_RestoreThread(thread);
    }
    if (attempt->type)
        PyErr_Restore(attempt->type, attempt->value, attempt->traceback);
    else if (status == CANON_CYCLE)
        PyErr_Format(PyExc_RecursionError, "tracing %U() needs the trace that is being made",
                     self->binding.title);
    else if (status != CANON_OK)
        raise_status(PyExc_RuntimeError, status, NULL);
    return ref;
}

static OUT_OF_LINE canon_ref *miss(struct function *self, const struct call *call,
                                   struct tensors *out_tensors)
{
    canon_key key = canon_key_named(NULL);
    struct walk *walk = encode_in_detail(self, call, out_tensors, &key);
    if (!walk)
        return NULL;
    canon_ref *ref = trace_or_wait(&(struct attempt){self, call, walk, NULL, NULL, NULL}, &key);
    walk_end(walk);
    if (!ref)
        tensors_release(out_tensors);
    return ref;
}

/* On success the caller releases the reference and the tensors. */
static HOT_INLINE canon_ref *look_up(struct function *self, const struct call *call, enum effort effort,
                                     struct tensors *out_tensors)
{
    canon_key key = canon_key_named(NULL);
    struct walk *walk = encode(self, call, effort, out_tensors, &key);
    if (!walk)
        return NULL;
    canon_ref *ref = NULL;
    canon_status status = canon_cache_get(self->cache, &key, &ref);
    walk_end(walk);
    if (status == CANON_OK)
        return ref;
    tensors_release(out_tensors);
    return miss(self, call, out_tensors);
}

/* Without the GIL, threads that count references to one object slow each other down. Python then stops
 * counting, at the price of leaving the object to its collector, so this waits for a second thread. */
static void share(PyObject *object)
{
#if defined(Py_GIL_DISABLED) && PY_VERSION_HEX >= 0x030E0000
    if (!_Py_IsOwnedByCurrentThread(object))
        PyUnstable_Object_EnableDeferredRefcount(object);
#else
    (void)object;
#endif
}

static HOT_INLINE PyObject *dispatch(struct function *self, const struct call *call)
{
    struct tensors tensors;
    canon_ref *ref = look_up(self, call, EFFORT_USUAL, &tensors);
    if (!ref)
        return NULL;
    PyObject *trace = trace_of(ref), *result = NULL;
    share((PyObject *)self);
    share(trace);
    if (PyFunction_Check(trace)) { /* which minds the limit on recursion itself */
        result = ((PyFunctionObject *)trace)->vectorcall(trace, tensors.items, tensors.count, NULL);
    } else if (Py_EnterRecursiveCall(" in a trace") == 0) {
        result = PyObject_Vectorcall(trace, tensors.items, tensors.count, NULL);
        Py_LeaveRecursiveCall();
    }
    canon_ref_release(ref);
    tensors_release(&tensors);
    return result;
}

PyObject *function_dispatch(struct function *self, const struct call *call)
{
    return dispatch(self, call);
}

PyObject *function_call(PyObject *self, PyObject *const *values, size_t flags, PyObject *keywords)
{
    return dispatch((struct function *)self,
                    &(struct call){values, (size_t)PyVectorcall_NARGS(flags), keywords, false});
}

PyObject *function_find(struct function *self, const struct call *call)
{
    struct tensors tensors;
    canon_ref *ref = look_up(self, call, EFFORT_QUIET, &tensors);
    if (!ref) {
        if (!PyErr_ExceptionMatches(PyExc_Exception))
            return NULL;
        PyErr_Clear();
        Py_RETURN_NONE;
    }
    PyObject *found = Py_BuildValue("ON", trace_of(ref), tuple_of(tensors.items, tensors.count));
    canon_ref_release(ref);
    tensors_release(&tensors);
    return found;
}

PyObject *function_inspect(struct function *self, const struct call *call)
{
    struct tensors tensors;
    canon_key key = canon_key_named(NULL);
    struct walk *walk = encode_in_detail(self, call, &tensors, &key);
    if (!walk)
        return NULL;
    PyObject *found = Py_BuildValue("NNOO", signature_of(&key), tuple_of(tensors.items, tensors.count),
                                    walk->paths, walk->pins);
    walk_end(walk);
    tensors_release(&tensors);
    return found;
}

PyObject *function_explain(struct function *self, const struct call *call)
{
    struct tensors tensors;
    canon_key key = canon_key_named(NULL);
    struct walk *walk = encode_in_detail(self, call, &tensors, &key);
    if (!walk)
        return NULL;
    canon_explanation explanation = {.size = sizeof explanation};
    canon_status status = canon_cache_explain(self->cache, &key, &explanation, NULL);
    const char *reason = explanation.reason == CANON_MISS_NONE ? NULL : explanation.text;
    PyObject *text = status == CANON_OK
                         ? PyObject_CallMethod(self->front, "explain", "yO", reason, walk->pins)
                         : raise_status(PyExc_RuntimeError, status, NULL);
    walk_end(walk);
    tensors_release(&tensors);
    return text;
}
