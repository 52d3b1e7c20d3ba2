/* The leaves of a walk that go to the trace: a framework's tensors, and NumPy's arrays and scalars.
 *
 * One whose dtype has a number, and of which nothing else counts, is written as a tensor. Any other is a
 * record that begins with the tensor, and goes on with its class, its dtype and its layout. */
#include "walk.h"

#include <stdatomic.h>

enum {
    USUAL_RANK = 16
};

static OUT_OF_LINE bool tensors_grow(struct tensors *tensors)
{
    PyObject **items = (PyObject **)PyMem_Calloc(2 * tensors->capacity, sizeof(PyObject *));
    if (!items)
        return PyErr_NoMemory();
    for (size_t i = 0; i < tensors->count; i++)
        items[i] = tensors->items[i];
    if (tensors->items != tensors->usual)
        PyMem_Free((void *)tensors->items);
    tensors->items = items;
    tensors->capacity *= 2;
    return true;
}

OUT_OF_LINE bool tensors_reorder(struct tensors *tensors, const uint32_t *order)
{
    size_t count = tensors->count;
    PyObject *usual[USUAL_TENSORS];
    PyObject **sorted = count <= USUAL_TENSORS ? usual : (PyObject **)PyMem_Calloc(count, sizeof(PyObject *));
    if (!sorted)
        return PyErr_NoMemory();
    for (size_t i = 0; i < count; i++)
        sorted[i] = tensors->items[order[i]];
    for (size_t i = 0; i < count; i++)
        tensors->items[i] = sorted[i];
    if (sorted != usual)
        PyMem_Free((void *)sorted);
    return true;
}

static OUT_OF_LINE bool note_path(struct walk *walk)
{
    PyObject *path = walk_path_of(walk, walk->depth);
    bool noted = path && PyList_Append(walk->paths, path) == 0;
    Py_XDECREF(path);
    return noted;
}

static HOT_INLINE bool write_spec(struct walk *walk, PyObject *tensor, canon_dtype dtype, canon_shape shape)
{
    struct tensors *tensors = walk->tensors;
    if (!walk_check(walk, canon_args_tensor(walk->writer, dtype, shape.dims, shape.rank)) ||
        (tensors->count == tensors->capacity && !tensors_grow(tensors)))
        return false;
    tensors->items[tensors->count++] = Py_NewRef(tensor);
    return !walk->paths || note_path(walk);
}

/* How a numpy.ndarray and a numpy.dtype begin, in the binary interface of NumPy 1 and 2. Asking an array
 * for its shape would make a tuple. */
struct numpy_dtype {
    PyObject ob_base;
    PyTypeObject *scalar_type;
    char kind, letter, byte_order, flags;
    int number;
};

struct numpy_array {
    PyObject ob_base;
    char *data;
    int rank;
    int64_t *dims, *strides;
    PyObject *base;
    struct numpy_dtype *dtype;
    int flags;
};

enum {
    NUMPY_C_ORDER = 0x1,
    NUMPY_F_ORDER = 0x2,
    NUMPY_ALIGNED = 0x100,
    NUMPY_WRITEABLE = 0x400
};

/* TensorFlow's number for a dtype, or 0 if it has none. canon/_dtypes.py has the same by name. */
static HOT_INLINE canon_dtype number_of(const struct numpy_dtype *dtype)
{
    _Static_assert(sizeof(long) == 8, "NumPy's long is int64");
    static const canon_dtype numbers[] = {
        [0] = CANON_DTYPE_BOOL,    [1] = CANON_DTYPE_INT8,       [2] = CANON_DTYPE_UINT8,
        [3] = CANON_DTYPE_INT16,   [4] = CANON_DTYPE_UINT16,     [5] = CANON_DTYPE_INT32,
        [6] = CANON_DTYPE_UINT32,  [7] = CANON_DTYPE_INT64,      [8] = CANON_DTYPE_UINT64,
        [9] = CANON_DTYPE_INT64,   [10] = CANON_DTYPE_UINT64,    [11] = CANON_DTYPE_FLOAT,
        [12] = CANON_DTYPE_DOUBLE, [14] = CANON_DTYPE_COMPLEX64, [15] = CANON_DTYPE_COMPLEX128,
        [23] = CANON_DTYPE_HALF};
    bool is_native = dtype->byte_order == '=' || dtype->byte_order == '|';
    return is_native && (size_t)dtype->number < sizeof numbers / sizeof *numbers ? numbers[dtype->number] : 0;
}

static bool write_layout(struct walk *walk, const struct numpy_array *array)
{
    static const char *const orders[] = {"strided", "C order", "Fortran order", "either order"};
    int order = array->flags & (NUMPY_C_ORDER | NUMPY_F_ORDER);
    canon_args_text(walk->writer, canon_text(orders[order]));
    canon_args_text(walk->writer, canon_text(array->flags & NUMPY_WRITEABLE ? "writeable" : "read-only"));
    canon_args_text(walk->writer, canon_text(array->flags & NUMPY_ALIGNED ? "aligned" : "unaligned"));
    for (int i = 0; !order && walk->rules->mode == CANON_ARGS_SHAPES && i < array->rank; i++)
        canon_args_int(walk->writer, array->strides[i]);
    return true;
}

/* The classes of NumPy's dtypes share a metaclass, which is never freed. */
static HOT_INLINE canon_dtype number_if_numpys(PyObject *dtype)
{
    static _Atomic(PyTypeObject *) known_metaclass;
    PyTypeObject *metaclass = Py_TYPE(Py_TYPE(dtype));
    /* Relaxed: it is only compared, and every thread would store the same. */
    if (metaclass != atomic_load_explicit(&known_metaclass, memory_order_relaxed)) {
        if (metaclass == &PyType_Type || strcmp(metaclass->tp_name, "numpy._DTypeMeta") != 0)
            return 0;
        atomic_store_explicit(&known_metaclass, metaclass, memory_order_relaxed);
    }
    return number_of((struct numpy_dtype *)dtype);
}

/* What stands for a dtype, as canon/_dtypes.py makes it. */
struct stand_in {
    canon_dtype number;
    PyObject *constant; /* a new reference if the number is CANON_DTYPE_HOST; else NULL */
};

static HOT_INLINE bool find_stand_in(const struct walk *walk, PyObject *dtype, struct stand_in *out)
{
    *out = (struct stand_in){number_if_numpys(dtype), NULL};
    if (out->number)
        return true;
    PyObject *found = walk_look_up(walk, walk->rules->dtypes, Py_NewRef(dtype), "add_dtype", dtype);
    if (found && PyLong_CheckExact(found)) {
        out->number = (canon_dtype)PyLong_AsLong(found);
        Py_DECREF(found);
        return true;
    }
    *out = (struct stand_in){CANON_DTYPE_HOST, found};
    return found != NULL;
}

/* `class` may be NULL if it does not count, and `array` is NULL unless a layout does. */
static HOT_INLINE bool write_tensor(struct walk *walk, PyObject *tensor, const struct class *class,
                                    struct stand_in dtype, canon_shape shape, const struct numpy_array *array)
{
    bool has_class = class && !class->is_plain;
    if (!dtype.constant && !has_class && !array)
        return write_spec(walk, tensor, dtype.number, shape);
    canon_bytes name = has_class ? class->name : canon_text("<array>");
    return walk_check(walk, canon_args_open_record(walk->writer, name)) &&
           write_spec(walk, tensor, dtype.number, shape) && (!has_class || walk_class(walk, class)) &&
           (!array || write_layout(walk, array)) &&
           (!dtype.constant || walk_item_in(walk, REGION_STATE, (struct step){tensor, names.dtype, 0, true},
                                            Py_NewRef(dtype.constant))) &&
           walk_links(walk, REGION_STATE, tensor) && walk_check(walk, canon_args_close(walk->writer));
}

static OUT_OF_LINE bool write_unusual_array(struct walk *walk, PyObject *value, const struct class *class)
{
    const struct numpy_array *array = (struct numpy_array *)value;
    PyObject *dtype = Py_NewRef((PyObject *)array->dtype);
    struct stand_in stand_in;
    bool written = find_stand_in(walk, dtype, &stand_in) &&
                   write_tensor(walk, value, class, stand_in, (canon_shape){array->dims, array->rank},
                                walk->rules->layout ? array : NULL);
    Py_XDECREF(stand_in.constant);
    Py_DECREF(dtype);
    return written;
}

HOT_INLINE bool walk_array(struct walk *walk, PyObject *value, const struct class *class)
{
    const struct numpy_array *array = (struct numpy_array *)value;
    canon_dtype number = number_of(array->dtype);
    return number && !class && !walk->rules->layout
               ? write_spec(walk, value, number, (canon_shape){array->dims, array->rank})
               : write_unusual_array(walk, value, class);
}

static bool write_with_shape(struct walk *walk, PyObject *tensor, const struct class *class,
                             struct stand_in dtype, PyObject *shape)
{
    PyObject *sizes =
        shape == Py_None || PyTuple_CheckExact(shape) ? Py_NewRef(shape) : PySequence_Tuple(shape);
    if (!sizes)
        return false;
    Py_ssize_t rank = shape == Py_None ? CANON_UNKNOWN_RANK : PyTuple_GET_SIZE(sizes);
    int64_t usual[USUAL_RANK], *dims = rank <= USUAL_RANK ? usual : PyMem_Calloc((size_t)rank, sizeof *dims);
    bool written = dims || PyErr_NoMemory();
    for (Py_ssize_t i = 0; dims && written && i < rank; i++) {
        PyObject *size = PyTuple_GET_ITEM(sizes, i);
        dims[i] = size == Py_None ? -1 : PyLong_AsLongLong(size);
        written = dims[i] != -1 || !PyErr_Occurred();
    }
    written = written && write_tensor(walk, tensor, class, dtype, (canon_shape){dims, rank}, NULL);
    if (dims != usual)
        PyMem_Free(dims);
    Py_DECREF(sizes);
    return written;
}

/* Both are new references. The shape is NULL after an error. `describe` may be None, or the name of the
 * attribute to ask. */
static void describe_tensor(const struct walk *walk, PyObject *tensor, PyObject *describe,
                            PyObject **out_dtype, PyObject **out_shape)
{
    if (describe == Py_None || PyUnicode_Check(describe)) {
        PyObject *holder = describe == Py_None ? Py_NewRef(tensor) : PyObject_GetAttr(tensor, describe);
        *out_dtype = holder ? PyObject_GetAttr(holder, names.dtype) : NULL;
        *out_shape = *out_dtype ? PyObject_GetAttr(holder, names.shape) : NULL;
        Py_XDECREF(holder);
        return;
    }
    PyObject *pair = PyObject_CallOneArg(describe, tensor);
    if (pair && PyTuple_Check(pair) && PyTuple_GET_SIZE(pair) == 2) {
        *out_dtype = Py_NewRef(PyTuple_GET_ITEM(pair, 0));
        *out_shape = Py_NewRef(PyTuple_GET_ITEM(pair, 1));
    } else if (pair) {
        walk_refuse_at(walk, walk->depth, "has a `describe` that must return a tuple of a dtype and a shape",
                       "");
    }
    Py_XDECREF(pair);
}

/* After an error. A tensor in an attribute may have no shape yet, and then stays as it is. */
static OUT_OF_LINE bool write_undescribed(struct walk *walk, PyObject *tensor)
{
    if (walk->region != REGION_EXTRA || !PyErr_ExceptionMatches(PyExc_Exception) ||
        PyErr_ExceptionMatches(PyExc_MemoryError))
        return false;
    PyErr_Clear();
    return walk_identity(walk, tensor);
}

OUT_OF_LINE bool walk_tensor(struct walk *walk, PyObject *tensor, const struct class *class)
{
    size_t count = walk->tensors->count;
    PyObject *dtype = NULL, *shape = NULL;
    describe_tensor(walk, tensor, PyTuple_GET_ITEM(class->description, CLASS_DETAIL), &dtype, &shape);
    struct stand_in stand_in = {0};
    bool written = shape && find_stand_in(walk, dtype, &stand_in) &&
                   write_with_shape(walk, tensor, class, stand_in, shape);
    Py_XDECREF(stand_in.constant);
    Py_XDECREF(shape);
    Py_XDECREF(dtype);
    return written || (walk->tensors->count == count && write_undescribed(walk, tensor));
}
