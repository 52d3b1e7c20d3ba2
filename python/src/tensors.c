/* The leaves of a walk that are tensors: a framework's own, and NumPy's. */
#include "walk.h"

enum {
    USUAL_RANK = 16
};

static bool write_shape(struct walk *walk, canon_dtype dtype, PyObject *shape)
{
    if (shape == Py_None)
        return walk_check(walk, canon_args_tensor(walk->writer, dtype, NULL, CANON_UNKNOWN_RANK));
    PyObject *sizes = PySequence_Tuple(shape);
    if (!sizes)
        return false;
    Py_ssize_t rank = PyTuple_GET_SIZE(sizes);
    int64_t usual[USUAL_RANK], *dims = rank <= USUAL_RANK ? usual : PyMem_Calloc((size_t)rank, sizeof *dims);
    bool written = dims || PyErr_NoMemory();
    for (Py_ssize_t i = 0; dims && written && i < rank; i++) {
        PyObject *size = PyTuple_GET_ITEM(sizes, i);
        dims[i] = size == Py_None ? -1 : PyLong_AsLongLong(size);
        written = dims[i] != -1 || !PyErr_Occurred();
    }
    written = written && walk_check(walk, canon_args_tensor(walk->writer, dtype, dims, rank));
    if (dims != usual)
        PyMem_Free(dims);
    Py_DECREF(sizes);
    return written;
}

/* Both are new references, or NULL with an exception set. `describe` may be None. */
static void describe_tensor(PyObject *tensor, PyObject *describe, PyObject **out_dtype, PyObject **out_shape)
{
    static PyObject *dtype_name, *shape_name;
    if (describe != Py_None) {
        PyObject *pair = PyObject_CallOneArg(describe, tensor);
        if (pair && PyTuple_Check(pair) && PyTuple_GET_SIZE(pair) == 2) {
            *out_dtype = Py_NewRef(PyTuple_GET_ITEM(pair, 0));
            *out_shape = Py_NewRef(PyTuple_GET_ITEM(pair, 1));
        } else if (pair) {
            PyErr_Format(PyExc_TypeError, "%R must return a tuple of a dtype and a shape", describe);
        }
        Py_XDECREF(pair);
    } else if ((dtype_name || (dtype_name = PyUnicode_InternFromString("dtype"))) &&
               (shape_name || (shape_name = PyUnicode_InternFromString("shape"))) &&
               (*out_dtype = PyObject_GetAttr(tensor, dtype_name))) {
        *out_shape = PyObject_GetAttr(tensor, shape_name);
    }
}

/* The last dtype is remembered, since a dtype's number never changes and the next is usually the same. */
static bool number_dtype(const struct walk *walk, PyObject *dtype, canon_dtype *out_number)
{
    static PyObject *last;
    static canon_dtype last_number;
    *out_number = last_number;
    if (dtype == last)
        return true;
    PyObject *number = walk_look_up(walk, walk->tables->dtypes, Py_NewRef(dtype), "add_dtype", dtype);
    if (!number)
        return false;
    *out_number = last_number = (canon_dtype)PyLong_AsLong(number);
    Py_XSETREF(last, Py_NewRef(dtype));
    Py_DECREF(number);
    return true;
}

static bool collect_tensor(struct walk *walk, PyObject *tensor)
{
    if (PyList_Append(walk->tensors, tensor) < 0)
        return false;
    if (!walk->paths)
        return true;
    PyObject *path = walk_path_of(walk, walk->depth);
    bool collected = path && PyList_Append(walk->paths, path) == 0;
    Py_XDECREF(path);
    return collected;
}

bool walk_tensor(struct walk *walk, PyObject *tensor, PyObject *describe)
{
    PyObject *dtype = NULL, *shape = NULL;
    canon_dtype number = 0;
    describe_tensor(tensor, describe, &dtype, &shape);
    bool written = shape && number_dtype(walk, dtype, &number) && write_shape(walk, number, shape);
    Py_XDECREF(shape);
    Py_XDECREF(dtype);
    return written && collect_tensor(walk, tensor);
}

/* How a numpy.ndarray begins, in the binary interface of NumPy 1 and 2. Asking for its shape would make a
 * tuple. */
struct array {
    PyObject ob_base;
    char *data;
    int rank;
    int64_t *dims, *strides;
    PyObject *base, *dtype;
};

PyTypeObject *array_type;

bool walk_array(struct walk *walk, PyObject *value)
{
    const struct array *array = (struct array *)value;
    canon_dtype number = 0;
    array_type = Py_TYPE(value);
    return number_dtype(walk, array->dtype, &number) &&
           walk_check(walk, canon_args_tensor(walk->writer, number, array->dims, array->rank)) &&
           collect_tensor(walk, value);
}
