/* From a call to its trace. A hit walks the arguments once, and checks the trace's guards. A miss walks them
 * again, onto a tape. That second walk is the snapshot: its signature and its tensors go to the tracer
 * together. */
#include "function.h"
#include "guards.h"

enum {
    WAIT_SLICE_NS = 20000000 /* between looks for a signal */
};

static PyObject *trace_of(canon_found found)
{
    return PyTuple_GET_ITEM((PyObject *)found.value, 0);
}

static PyObject *guards_of(canon_found found)
{
    return PyTuple_GET_ITEM((PyObject *)found.value, 1);
}

/* The library may call this inside a hit, inside a wait without the GIL, and with an exception on its way. */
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
static HOT_INLINE struct walk *walk_call(const struct function *self, const struct call *call,
                                         enum purpose purpose, struct tensors *out_tensors)
{
    if (!self->records) {
        PyErr_SetString(PyExc_ReferenceError, "the function is being destroyed");
        return NULL;
    }
    struct walk *walk = walk_begin(&self->rules, purpose, out_tensors);
    if (!walk || binding_walk(&self->binding, call, walk))
        return walk;
    walk_end(walk);
    tensors_release(out_tensors);
    return NULL;
}

static OUT_OF_LINE struct walk *tape_call(const struct function *self, const struct call *call,
                                          struct tensors *out_tensors)
{
    return walk_call(self, call, PURPOSE_TAPE, out_tensors);
}

static void count_stale_hit(struct function *self)
{
    atomic_fetch_add_explicit(&self->stale_hits, 1, memory_order_relaxed); /* relaxed: only a count */
}

struct attempt {
    struct function *function;
    const struct call *call;
    struct walk *walk;
    size_t signature_size;              /* before any guard extended it */
    PyObject *rebound;                  /* the name that made a trace stale, or None; a reference */
    PyObject *type, *value, *traceback; /* what the tracer raised */
    bool has_built;
};

static canon_status build(void *user, const canon_key *key, canon_result *result, canon_error *error)
{
    struct attempt *attempt = user;
    struct function *self = attempt->function;
    const struct call *call = attempt->call;
    (void)error;
    PyGILState_STATE gil = PyGILState_Ensure();
    PyObject *record = PyObject_CallMethod(
        self->front, "make_record", "ONOy#NO", self,
        tuple_of(call->values, call->positional + call_keyword_count(call)),
        call->keywords ? call->keywords : Py_None, key->bytes.size ? key->bytes.data : "",
        (Py_ssize_t)key->bytes.size, walk_tape(attempt->walk, attempt->signature_size), attempt->rebound);
    PyObject *address = record ? PyLong_FromVoidPtr(record) : NULL;
    if (!address || PyDict_SetItem(self->records, address, record) < 0)
        PyErr_Fetch(&attempt->type, &attempt->value, &attempt->traceback);
    result->value = record;
    attempt->has_built = true;
    Py_XDECREF(address);
    Py_XDECREF(record);
    PyGILState_Release(gil);
    return attempt->type ? CANON_BUILD_FAILED : CANON_OK;
}

/* A waiter whose tracer failed on another thread tries for itself, and so gets an exception of its own. */
static canon_ref *trace_or_wait(struct attempt *attempt, canon_outcome *out_outcome)
{
    struct function *self = attempt->function;
    canon_key key = {.bytes = {attempt->walk->signature.data, attempt->walk->signature.size}};
    canon_lookup lookup = {.size = sizeof lookup, .timeout_ns = CANON_NO_WAIT};
    canon_ref *ref = NULL;
    canon_status status = canon_cache_get_or_build(self->cache, &key, build, attempt, &lookup, &ref);
    lookup.timeout_ns = WAIT_SLICE_NS;
    while (!attempt->type &&
           (status == CANON_BUSY || status == CANON_TIMED_OUT || status == CANON_BUILD_FAILED)) {
        if (PyErr_CheckSignals() < 0)
            return NULL;
        PyThreadState *thread = PyEval_SaveThread();
        status = canon_cache_get_or_build(self->cache, &key, build, attempt, &lookup, &ref);
        PyEval_RestoreThread(thread);
    }
    *out_outcome = lookup.outcome;
    if (attempt->type) {
        canon_ref_release(ref); /* another build of the key may have succeeded meanwhile */
        PyErr_Restore(attempt->type, attempt->value, attempt->traceback);
        return NULL;
    }
    if (status == CANON_CYCLE)
        PyErr_Format(PyExc_RecursionError, "tracing %U() needs the trace that is being made",
                     self->binding.title);
    else if (status != CANON_OK)
        raise_status(PyExc_RuntimeError, status, NULL);
    return ref;
}

static canon_found find_fresh_trace(struct attempt *attempt)
{
    for (;;) {
        canon_outcome outcome = CANON_OUTCOME_NONE;
        canon_ref *ref = trace_or_wait(attempt, &outcome);
        canon_found found = {.ref = ref, .value = ref ? canon_ref_value(ref) : NULL};
        if (!ref || attempt->has_built)
            return found;
        PyObject *name = Py_None;
        enum verdict verdict = guards_check(guards_of(found), attempt->walk, &name);
        if (verdict == VERDICT_FRESH)
            return found;
        Py_SETREF(attempt->rebound, Py_NewRef(name));
        if (outcome == CANON_OUTCOME_HIT)
            count_stale_hit(attempt->function);
        canon_status status =
            verdict == VERDICT_STALE ? canon_cache_invalidate_value(attempt->function->cache, ref) : CANON_OK;
        canon_ref_release(ref);
        if (status != CANON_OK)
            raise_status(PyExc_RuntimeError, status, NULL);
        if (status != CANON_OK || verdict == VERDICT_FAILED)
            return (canon_found){0};
    }
}

static OUT_OF_LINE canon_found miss(struct function *self, const struct call *call,
                                    struct tensors *out_tensors)
{
    struct walk *walk = tape_call(self, call, out_tensors);
    if (!walk)
        return (canon_found){0};
    struct attempt attempt = {.function = self,
                              .call = call,
                              .walk = walk,
                              .signature_size = walk->signature.size,
                              .rebound = Py_NewRef(Py_None)};
    canon_found found = find_fresh_trace(&attempt);
    Py_DECREF(attempt.rebound);
    walk_end(walk);
    if (!found.ref)
        tensors_release(out_tensors);
    return found;
}

/* On success the caller releases the reference and the tensors. */
static HOT_INLINE canon_found look_up(struct function *self, const struct call *call, enum purpose purpose,
                                      struct tensors *out_tensors)
{
    struct walk *walk = walk_call(self, call, purpose, out_tensors);
    if (!walk)
        return (canon_found){0};
    enum verdict verdict = VERDICT_VARIANT;
    while (verdict == VERDICT_VARIANT) {
        canon_found found = canon_cache_try_bytes(self->cache, walk->signature.data, walk->signature.size);
        if (!found.ref)
            break;
        PyObject *name = NULL;
        verdict = guards_check(guards_of(found), walk, &name);
        if (verdict == VERDICT_FRESH) {
            walk_end(walk);
            return found;
        }
        canon_ref_release(found.ref);
        count_stale_hit(self);
    }
    walk_end(walk);
    tensors_release(out_tensors);
    return verdict == VERDICT_FAILED ? (canon_found){0} : miss(self, call, out_tensors);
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
    canon_found found = look_up(self, call, PURPOSE_LOOKUP, &tensors);
    if (!found.ref)
        return NULL;
    PyObject *trace = trace_of(found), *result = NULL;
    share((PyObject *)self);
    share(trace);
    if (PyFunction_Check(trace)) { /* which minds the limit on recursion itself */
        result = ((PyFunctionObject *)trace)->vectorcall(trace, tensors.items, tensors.count, NULL);
    } else if (Py_EnterRecursiveCall(" in a trace") == 0) {
        result = PyObject_Vectorcall(trace, tensors.items, tensors.count, NULL);
        Py_LeaveRecursiveCall();
    }
    canon_ref_release(found.ref);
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
                    &(struct call){values, (size_t)PyVectorcall_NARGS(flags), keywords});
}

PyObject *function_find(struct function *self, const struct call *call)
{
    struct tensors tensors;
    canon_found found = look_up(self, call, PURPOSE_QUIET_LOOKUP, &tensors);
    if (!found.ref) {
        if (!PyErr_ExceptionMatches(PyExc_Exception))
            return NULL;
        PyErr_Clear();
        Py_RETURN_NONE;
    }
    PyObject *pair = Py_BuildValue("ON", trace_of(found), tuple_of(tensors.items, tensors.count));
    canon_ref_release(found.ref);
    tensors_release(&tensors);
    return pair;
}

PyObject *function_inspect(struct function *self, const struct call *call)
{
    struct tensors tensors;
    struct walk *walk = tape_call(self, call, &tensors);
    if (!walk)
        return NULL;
    PyObject *tape = walk_tape(walk, walk->signature.size);
    walk_end(walk);
    tensors_release(&tensors);
    return tape;
}

PyObject *function_explain(struct function *self, const struct call *call)
{
    PyObject *tape = function_inspect(self, call);
    return tape ? PyObject_CallMethod(self->front, "explain", "ON", self, tape) : NULL;
}
