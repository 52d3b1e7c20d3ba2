/* The calls of libcanon-store that canon/_store.py needs. A store and a lease are capsules. */
#include "module.h"

#include <canon/store.h>

/* store_begin() returns this often while it waits for another process, so that Ctrl-C is noticed. */
#define WAIT_SLICE_NS 50000000

static const char store_name[] = "canon.store", lease_name[] = "canon.lease";

/* The Python function that the innermost store_begin() of this thread was given. */
static _Thread_local PyObject *loader;

/* The value has been dumped already, and is a bytes object. */
static canon_status dump(void *user, const canon_key *key, void *value, canon_store_sink *sink,
                         canon_error *error)
{
    (void)user, (void)key, (void)error;
    return canon_store_write(sink, PyBytes_AS_STRING(value), (size_t)PyBytes_GET_SIZE(value));
}

/* The loader refuses by returning None. What it raises stays set, for store_begin() to find. */
static canon_status load(void *user, const canon_key *key, canon_bytes bytes, canon_result *result,
                         canon_error *error)
{
    (void)user, (void)key, (void)error;
    PyGILState_STATE gil = PyGILState_Ensure();
    PyObject *trace = PyErr_Occurred() ? NULL
                                       : PyObject_CallFunction(loader, "y#", bytes.size ? bytes.data : "",
                                                               (Py_ssize_t)bytes.size);
    if (trace == Py_None)
        Py_CLEAR(trace);
    PyGILState_Release(gil);
    result->value = trace;
    return trace ? CANON_OK : CANON_MALFORMED;
}

/* It is refused only after a fork, by the leases of vanished threads. */
static void free_store(PyObject *capsule)
{
    (void)canon_store_destroy(PyCapsule_GetPointer(capsule, store_name));
}

PyObject *store_open(PyObject *module, PyObject *arguments)
{
    (void)module;
    canon_store_options options = {.size = sizeof options, .dump = dump, .load = load};
    Py_ssize_t salt_size = 0;
    if (!PyArg_ParseTuple(arguments, "yy#", &options.location, &options.salt.data, &salt_size))
        return NULL;
    options.salt.size = (size_t)salt_size;
    canon_store *store = NULL;
    canon_error error;
    canon_status status = canon_store_create(context, NULL, &options, &store, &error);
    if (status != CANON_OK)
        return raise_status(PyExc_ValueError, status, &error);
    PyObject *capsule = PyCapsule_New(store, store_name, free_store);
    if (!capsule)
        (void)canon_store_destroy(store);
    return capsule;
}

/* A lease's capsule holds its store's as its context, until the lease has ended. `data` may be NULL. Returns
 * whether that was saved. */
static bool end_lease(PyObject *capsule, PyObject *data)
{
    PyObject *store = PyCapsule_GetContext(capsule);
    if (!store)
        return false;
    canon_store_lease *lease = PyCapsule_GetPointer(capsule, lease_name);
    PyCapsule_SetContext(capsule, NULL);
    PyThreadState *thread = PyEval_SaveThread();
    bool is_saved =
        canon_store_end(lease, data ? &(canon_result){.size = sizeof(canon_result), .value = data} : NULL);
    PyEval_RestoreThread(thread);
    Py_DECREF(store);
    return is_saved;
}

static void free_lease(PyObject *capsule)
{
    end_lease(capsule, NULL);
}

static PyObject *wrap_lease(PyObject *store, canon_store_lease *lease)
{
    PyObject *capsule = lease ? PyCapsule_New(lease, lease_name, free_lease) : Py_NewRef(Py_None);
    if (capsule && lease)
        PyCapsule_SetContext(capsule, Py_NewRef(store));
    else
        canon_store_abandon(lease);
    return capsule;
}

PyObject *store_begin(PyObject *module, PyObject *arguments)
{
    (void)module;
    PyObject *capsule = NULL, *given_loader = NULL;
    canon_key key = {0};
    Py_ssize_t function_size = 0, signature_size = 0;
    if (!PyArg_ParseTuple(arguments, "Oy#y#O", &capsule, &key.bytes.data, &function_size, &key.args.data,
                          &signature_size, &given_loader))
        return NULL;
    canon_store *store = PyCapsule_GetPointer(capsule, store_name);
    if (!store)
        return NULL;
    key.bytes.size = (size_t)function_size;
    key.args.size = (size_t)signature_size;
    canon_result result = {.size = sizeof result};
    canon_store_lease *lease = NULL;
    PyObject *outer_loader = loader;
    loader = given_loader;
    PyThreadState *thread = PyEval_SaveThread();
    canon_status status = canon_store_begin_within(store, &key, WAIT_SLICE_NS, &result, &lease);
    PyEval_RestoreThread(thread);
    loader = outer_loader;
    if (PyErr_Occurred()) {
        canon_store_abandon(lease);
        return NULL;
    }
    if (status == CANON_OK)
        return Py_BuildValue("NO", result.value, Py_None);
    if (status == CANON_NOT_FOUND)
        return Py_BuildValue("ON", Py_None, wrap_lease(capsule, lease));
    return status == CANON_TIMED_OUT ? Py_NewRef(Py_None) : raise_status(PyExc_RuntimeError, status, NULL);
}

PyObject *store_end(PyObject *module, PyObject *arguments)
{
    (void)module;
    PyObject *capsule = NULL, *data = NULL;
    if (!PyArg_ParseTuple(arguments, "OO", &capsule, &data) || !PyCapsule_GetPointer(capsule, lease_name))
        return NULL;
    return PyBool_FromLong(end_lease(capsule, PyBytes_Check(data) ? data : NULL));
}

PyObject *store_stats(PyObject *module, PyObject *capsule)
{
    (void)module;
    canon_store *store = PyCapsule_GetPointer(capsule, store_name);
    canon_store_stats stats = {.size = sizeof stats};
    if (!store)
        return NULL;
    (void)canon_store_get_stats(store, &stats);
    return Py_BuildValue("KKKy", stats.loads, stats.saves, stats.errors, stats.last_error.message);
}
