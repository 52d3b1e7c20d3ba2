/* Tensors. After its head each has these words: NumPy's flags and dtype, or else 0; the rank; the dimensions,
 * unless only ranks count; how many words tell its layout; and those. Its other facts are its parts. */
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

/* A repeated tensor is passed again, so that a trace for f(x, x) takes two, as one for f(x, y) does. */
static HOT_INLINE enum meeting meet_tensor(struct walk *walk, PyObject *tensor, enum region region)
{
    enum meeting meeting = walk_meet(walk, tensor, region);
    if (region != REGION_PASSED || (meeting != MEETING_FIRST && meeting != MEETING_REPEAT))
        return meeting;
    struct tensors *tensors = walk->tensors;
    if (tensors->count == tensors->capacity && !tensors_grow(tensors))
        return MEETING_FAILED;
    tensors->items[tensors->count++] = Py_NewRef(tensor);
    return meeting;
}

struct sizes {
    const int64_t *items;
    int64_t count; /* -1 for an unknown rank */
};

struct form {
    uint64_t numpy_word;
    struct sizes dims, layout;
};

static HOT_INLINE char *put_sizes(char *to, int64_t count, const int64_t *items, size_t item_count)
{
    to = put_word(to, (uint64_t)count);
    for (size_t i = 0; i < item_count; i++)
        to = put_word(to, (uint64_t)items[i]);
    return to;
}

static HOT_INLINE bool write_form(struct walk *walk, const struct class *class, PyObject *address,
                                  struct form form)
{
    size_t dim_count = walk->rules->ranks_only || form.dims.count < 0 ? 0 : (size_t)form.dims.count;
    size_t layout_count = form.layout.count < 0 ? 0 : (size_t)form.layout.count;
    char *to = walk_write_instance(walk, TAG_TENSOR, class, address,
                                   (3 + dim_count + layout_count) * sizeof(uint64_t));
    if (!to)
        return false;
    to = put_word(to, form.numpy_word);
    to = put_sizes(to, form.dims.count, form.dims.items, dim_count);
    return put_sizes(to, (int64_t)layout_count, form.layout.items, layout_count);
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
    NUMPY_WRITEABLE = 0x400,
    NUMPY_DTYPE_SHIFT = 16,
    NUMPY_DTYPE_COUNT = 24
};

/* NumPy's one instance of each dtype for numbers, which is never freed. Its letter says all there is to it.
 */
static _Atomic(PyObject *) plain_dtypes[NUMPY_DTYPE_COUNT];

PyObject *know_dtypes(PyObject *module, PyObject *arguments)
{
    (void)module;
    for (Py_ssize_t i = 0; i < PyTuple_GET_SIZE(arguments); i++) {
        PyObject *dtype = PyTuple_GET_ITEM(arguments, i);
        unsigned number = (unsigned)((struct numpy_dtype *)dtype)->number;
        /* Relaxed: it is only compared, and every thread would store the same. */
        if (number < NUMPY_DTYPE_COUNT)
            atomic_store_explicit(&plain_dtypes[number], dtype, memory_order_relaxed);
    }
    Py_RETURN_NONE;
}

static HOT_INLINE bool dtype_is_plain(const struct numpy_dtype *dtype)
{
    /* Relaxed: see know_dtypes(). */
    return (unsigned)dtype->number < NUMPY_DTYPE_COUNT &&
           atomic_load_explicit(&plain_dtypes[dtype->number], memory_order_relaxed) == &dtype->ob_base;
}

/* A new reference: the plain dtype that is just like this one, or else values that spell it. `*out_letter` is
 * 0 for the latter. */
static PyObject *spell_dtype(PyObject *dtype, PyObject *spell, uint64_t *out_letter)
{
    PyObject *spelling =
        dtype_is_plain((struct numpy_dtype *)dtype) ? Py_NewRef(dtype) : PyObject_CallOneArg(spell, dtype);
    bool is_plain = spelling && Py_IS_TYPE(spelling, Py_TYPE(dtype));
    *out_letter = is_plain ? (uint8_t)((struct numpy_dtype *)spelling)->letter : 0;
    return spelling;
}

bool walk_dtype(struct walk *walk, PyObject *dtype, const struct class *class)
{
    uint64_t letter = 0;
    PyObject *spelling = spell_dtype(dtype, class->read, &letter);
    bool written = spelling && walk_write(walk, TAG_DTYPE, letter, 0) &&
                   (letter || walk_add_part(walk, Py_NewRef(spelling), REGION_CONTENT));
    Py_XDECREF(spelling);
    return written;
}

static HOT_INLINE struct form form_of_array(const struct walk *walk, const struct numpy_array *array,
                                            uint64_t letter)
{
    int flags = array->flags & NUMPY_WRITEABLE;
    struct sizes strides = {array->strides, 0};
    if (walk->rules->layout) {
        flags |= array->flags & NUMPY_ALIGNED;
        if (!walk->rules->ranks_only)
            strides.count = array->rank;
        else
            flags |= array->flags & NUMPY_C_ORDER ? NUMPY_C_ORDER : array->flags & NUMPY_F_ORDER;
    }
    return (struct form){letter << NUMPY_DTYPE_SHIFT | (uint64_t)flags, {array->dims, array->rank}, strides};
}

HOT_INLINE bool array_is_plain(PyObject *value, const struct class *class)
{
    return !class->has_dict && !PyTuple_GET_SIZE(class->slots) &&
           dtype_is_plain(((struct numpy_array *)value)->dtype);
}

HOT_INLINE bool walk_plain_array(struct walk *walk, PyObject *value, const struct class *class)
{
    const struct numpy_array *array = (struct numpy_array *)value;
    enum meeting meeting = meet_tensor(walk, value, REGION_PASSED);
    if (meeting != MEETING_FIRST)
        return meeting != MEETING_FAILED;
    return write_form(walk, class, NULL, form_of_array(walk, array, (uint8_t)array->dtype->letter));
}

static bool write_array(struct walk *walk, PyObject *value, const struct class *class, PyObject *address)
{
    const struct numpy_array *array = (struct numpy_array *)value;
    uint64_t letter = 0;
    PyObject *dtype = Py_NewRef((PyObject *)array->dtype),
             *spelling = spell_dtype(dtype, class->read, &letter);
    bool written = spelling && write_form(walk, class, address, form_of_array(walk, array, letter)) &&
                   (letter || walk_add_part(walk, Py_NewRef(spelling), REGION_CONTENT));
    Py_XDECREF(spelling);
    Py_DECREF(dtype);
    return written;
}

/* A new reference. A fact is a function of the tensor, or a descriptor; or the name of an attribute or a
 * method, which the tensor may lack; or None. */
static HOT_INLINE PyObject *fact_of(PyObject *tensor, PyObject *fact)
{
    if (fact == Py_None)
        return Py_NewRef(absent);
    if (Py_IS_TYPE(fact, &PyGetSetDescr_Type))
        return PyGetSetDescr_Type.tp_descr_get(fact, tensor, (PyObject *)Py_TYPE(tensor));
    if (!PyUnicode_CheckExact(fact))
        return PyObject_Vectorcall(fact, &tensor, 1, NULL);
    PyObject *found = NULL;
#if PY_VERSION_HEX >= 0x030D0000
    int status = PyObject_GetOptionalAttr(tensor, fact, &found);
#else
    int status = _PyObject_LookupAttr(tensor, fact, &found);
#endif
    if (status <= 0)
        return status < 0 ? NULL : Py_NewRef(absent);
    if (PyMethod_Check(found) || Py_IS_TYPE(found, &PyCFunction_Type))
        Py_SETREF(found, PyObject_CallNoArgs(found));
    return found;
}

struct numbers {
    int64_t *items, count;
    int64_t usual[USUAL_RANK];
};

/* Consumes `sequence`, which is NULL after an error. The caller frees the numbers either way. */
static bool numbers_read(struct numbers *numbers, PyObject *sequence)
{
    if (sequence && sequence != Py_None && sequence != absent && !PyTuple_Check(sequence))
        Py_SETREF(sequence, PySequence_Tuple(sequence));
    if (!sequence)
        return false;
    numbers->count = PyTuple_Check(sequence) ? PyTuple_GET_SIZE(sequence) : -1;
    if (numbers->count > USUAL_RANK)
        numbers->items = PyMem_Calloc((size_t)numbers->count, sizeof *numbers->items);
    bool is_read = numbers->items || PyErr_NoMemory();
    for (Py_ssize_t i = 0; numbers->items && is_read && i < numbers->count; i++) {
        PyObject *size = PyTuple_GET_ITEM(sequence, i);
        numbers->items[i] = size == Py_None ? -1 : PyLong_AsLongLong(size);
        if (numbers->items[i] == -1 && PyErr_Occurred()) {
            if (PyErr_ExceptionMatches(PyExc_TypeError) || PyErr_ExceptionMatches(PyExc_OverflowError)) {
                PyErr_Clear();
                PyErr_Format(argument_error,
                             "has a size of %R, which is neither an int nor None. Say what counts with "
                             "canon.register_type(cls, describe=...)",
                             size);
            }
            is_read = false;
        }
    }
    Py_DECREF(sequence);
    return is_read;
}

static void numbers_free(struct numbers *numbers)
{
    if (numbers->items != numbers->usual)
        PyMem_Free(numbers->items);
}

/* Whether the strides leave no gap, going from the dimension `first` by `step`. */
static bool is_dense(const struct numbers *dims, const struct numbers *strides, int64_t first, int64_t step)
{
    uint64_t expected = (uint64_t)strides->items[first];
    for (int64_t i = first; i >= 0 && i < dims->count; i += step) {
        if (dims->items[i] > 1 && (uint64_t)strides->items[i] != expected)
            return false;
        expected *= dims->items[i] > 1 ? (uint64_t)dims->items[i] : 1;
    }
    return true;
}

/* Strides follow from the dimensions, so where those do not count, only their order and the smallest do. */
static void reduce_to_order(const struct numbers *dims, struct numbers *strides)
{
    int64_t last = strides->count - 1, order = 0, unit = 0;
    if (last < 0 || strides->count != dims->count)
        return;
    if (is_dense(dims, strides, last, -1)) {
        order = NUMPY_C_ORDER;
        unit = strides->items[last];
    } else if (is_dense(dims, strides, 0, 1)) {
        order = NUMPY_F_ORDER;
        unit = strides->items[0];
    }
    strides->items[0] = order;
    strides->items[1] = unit;
    strides->count = 2;
}

static bool has_unit_stride(const struct numbers *strides)
{
    for (int64_t i = 0; i < strides->count; i++)
        if (strides->items[i] == 1)
            return true;
    return false;
}

/* Consumes `shape`, which is NULL after an error. `strides_fact` may be None. */
static HOT_INLINE bool write_shaped(struct walk *walk, PyObject *tensor, const struct class *class,
                                    PyObject *address, PyObject *shape, PyObject *strides_fact,
                                    bool *out_has_unit_stride)
{
    struct numbers dims, strides;
    dims.items = dims.usual;
    strides.items = strides.usual;
    bool written = numbers_read(&dims, shape);
    if (written) {
        PyObject *found = fact_of(tensor, walk->rules->layout ? strides_fact : Py_None);
        if (!found && PyErr_ExceptionMatches(PyExc_RuntimeError)) { /* a sparse tensor has none */
            PyErr_Clear();
            found = Py_NewRef(absent);
        }
        written = numbers_read(&strides, found);
    }
    *out_has_unit_stride = written && has_unit_stride(&strides);
    if (written && walk->rules->ranks_only)
        reduce_to_order(&dims, &strides);
    written =
        written && write_form(walk, class, address,
                              (struct form){0, {dims.items, dims.count}, {strides.items, strides.count}});
    numbers_free(&strides);
    numbers_free(&dims);
    return written;
}

static bool write_described(struct walk *walk, PyObject *tensor, const struct class *class, PyObject *address)
{
    PyObject *pair = PyObject_CallOneArg(class->read, tensor);
    bool is_pair = pair && PyTuple_Check(pair) && PyTuple_GET_SIZE(pair) == 2;
    if (pair && !is_pair)
        PyErr_SetString(argument_error, "has a `describe` that must return a tuple of a dtype and a shape");
    bool unused = false;
    bool written =
        is_pair &&
        write_shaped(walk, tensor, class, address, Py_NewRef(PyTuple_GET_ITEM(pair, 1)), Py_None, &unused) &&
        walk_add_part(walk, Py_NewRef(PyTuple_GET_ITEM(pair, 0)), REGION_CONTENT);
    Py_XDECREF(pair);
    return written;
}

/* Consumes `fact`, which is NULL after an error. While none of the tensor's parts is waiting, this one would
 * be read next, so a lookup writes it at once if it can. */
static HOT_INLINE bool add_fact(struct walk *walk, PyObject *fact, bool is_next)
{
    if (!fact || !is_next || walk->instances)
        return walk_add_part(walk, fact, REGION_CONTENT);
    bool written = true;
    if (fact == absent || PyBool_Check(fact))
        written = walk_write(walk, fact == absent ? TAG_ABSENT : TAG_BOOL, fact == Py_True, 0);
    else if (!walk_known_leaf(walk, fact))
        return walk_add_part(walk, fact, REGION_CONTENT);
    walk->node_count++;
    Py_DECREF(fact);
    return written;
}

/* The first three facts are the shape, the strides and the dtype. A later one may be a pair of a fact and a
 * set of complex dtypes. It is read only for those, and for what may be a view of their real or imaginary
 * parts. */
static bool write_facts(struct walk *walk, PyObject *tensor, PyObject *holder, const struct class *class,
                        PyObject *address)
{
    PyObject *facts = class->facts, *dtype = NULL;
    size_t waiting = walk->parts.size;
    bool is_unit = false;
    bool written = write_shaped(walk, tensor, class, address, fact_of(holder, PyTuple_GET_ITEM(facts, 0)),
                                PyTuple_GET_ITEM(facts, 1), &is_unit);
    for (Py_ssize_t i = 2; written && i < PyTuple_GET_SIZE(facts); i++) {
        PyObject *fact = PyTuple_GET_ITEM(facts, i);
        if (PyTuple_CheckExact(fact)) {
            int is_complex = PySet_Contains(PyTuple_GET_ITEM(fact, 1), dtype);
            written = is_complex >= 0;
            fact = written && (is_complex || !is_unit) ? PyTuple_GET_ITEM(fact, 0) : Py_None;
        }
        PyObject *found = fact_of(PyUnicode_CheckExact(fact) ? holder : tensor, fact);
        dtype = dtype ? dtype : Py_XNewRef(found);
        written = add_fact(walk, found, walk->parts.size == waiting) && written;
    }
    Py_XDECREF(dtype);
    return written;
}

static bool write_by_facts(struct walk *walk, PyObject *tensor, const struct class *class, PyObject *address)
{
    PyObject *holder = class->read ? fact_of(tensor, class->read) : Py_NewRef(tensor);
    bool written = holder && write_facts(walk, tensor, holder, class, address);
    Py_XDECREF(holder);
    return written;
}

bool walk_tensor(struct walk *walk, PyObject *tensor, const struct class *class, enum region region)
{
    if (walk->purpose == PURPOSE_SURVEY)
        return walk_write_instance(walk, TAG_TENSOR, class, NULL, 0);
    bool is_constant = region != REGION_PASSED;
    bool by_content = is_constant && class->content && (class->is_scalar || region != REGION_HELD);
    enum meeting meeting = by_content && class->is_scalar ? MEETING_FIRST : meet_tensor(walk, tensor, region);
    if (meeting != MEETING_FIRST)
        return meeting != MEETING_FAILED;

    PyObject *address = is_constant && !by_content ? tensor : NULL;
    bool written = false;
    if (class->kind == KIND_ARRAY)
        written = write_array(walk, tensor, class, address);
    else if (!PyTuple_GET_SIZE(class->facts))
        written = write_described(walk, tensor, class, address);
    else
        written = write_by_facts(walk, tensor, class, address);
    return written && walk_add_attributes(walk, tensor, class, REGION_CONTENT) &&
           (!by_content || walk_add_part(walk, PyObject_CallOneArg(class->content, tensor), REGION_CONTENT));
}
