/* Python's own scalars and containers, and only those: a subclass may have more to it, and goes by class. */
#include "walk.h"

#include <math.h>

/* Consumes `bytes`, which is NULL after an error. */
static bool write_converted(struct walk *walk, canon_status (*write)(canon_args *, canon_bytes),
                            PyObject *bytes)
{
    bool written =
        bytes && walk_check(walk, write(walk->writer, (canon_bytes){PyBytes_AS_STRING(bytes),
                                                                    (size_t)PyBytes_GET_SIZE(bytes)}));
    Py_XDECREF(bytes);
    return written;
}

static HOT_INLINE bool write_int(struct walk *walk, PyObject *value)
{
    int overflow = 0;
    long long number = PyLong_AsLongLongAndOverflow(value, &overflow);
    if (overflow)
        return write_converted(walk, canon_args_big_int,
                               PyObject_CallMethod(walk->rules->source, "bytes_of", "O", value));
    return walk_check(walk, canon_args_int(walk->writer, number));
}

static bool write_text(struct walk *walk, PyObject *value)
{
    canon_bytes text;
    if (utf8_of(value, &text))
        return walk_check(walk, canon_args_text(walk->writer, text));
    PyErr_Clear();
    return write_converted(walk, canon_args_text, PyUnicode_AsEncodedString(value, "utf-8", "surrogatepass"));
}

/* A dict or a set finds a NaN only by its identity. */
static HOT_INLINE bool is_hashed_nan(const struct walk *walk, double number)
{
    return walk->is_hashed && isnan(number);
}

static bool write_complex(struct walk *walk, PyObject *value)
{
    if (is_hashed_nan(walk, PyComplex_RealAsDouble(value)) ||
        is_hashed_nan(walk, PyComplex_ImagAsDouble(value)))
        return walk_identity(walk, value);
    canon_args_open_record(walk->writer, canon_text("<complex>"));
    canon_args_double(walk->writer, PyComplex_RealAsDouble(value));
    canon_args_double(walk->writer, PyComplex_ImagAsDouble(value));
    return walk_check(walk, canon_args_close(walk->writer));
}

static OUT_OF_LINE bool walk_container(struct walk *walk, PyObject *value)
{
    bool is_reference = false;
    if (walk->region != REGION_ARGUMENT &&
        !walk_reference(walk, value, walk->region == REGION_EXTRA, &is_reference))
        return false;
    if (is_reference)
        return true;
    if (walk->region == REGION_STATE && !walk_may_read_state(walk, &walk->spent.containers))
        return walk_unread(walk, value);
    if (PyDict_Check(value))
        return walk_dict(walk, value, value, NULL);
    return walk_check(walk, PyList_Check(value) ? canon_args_open_list(walk->writer)
                                                : canon_args_open_tuple(walk->writer)) &&
           walk_sequence(walk, value) && walk_check(walk, canon_args_close(walk->writer));
}

static HOT_INLINE bool write_value(struct walk *walk, PyObject *value)
{
    canon_args *writer = walk->writer;
    const PyTypeObject *type = Py_TYPE(value);
    if (type == &PyLong_Type)
        return write_int(walk, value);
    if (type == &PyFloat_Type)
        return is_hashed_nan(walk, PyFloat_AS_DOUBLE(value))
                   ? walk_identity(walk, value)
                   : walk_check(walk, canon_args_double(writer, PyFloat_AS_DOUBLE(value)));
    if (type == &PyUnicode_Type)
        return write_text(walk, value);
    if (type == &PyBool_Type)
        return walk_check(walk, canon_args_bool(writer, value == Py_True));
    if (value == Py_None)
        return walk_check(walk, canon_args_none(writer));
    if (type == &PyList_Type || type == &PyTuple_Type || type == &PyDict_Type)
        return walk_container(walk, value);
    if (type == &PyBytes_Type)
        return write_converted(walk, canon_args_bytes, Py_NewRef(value));
    return type == &PyComplex_Type ? write_complex(walk, value) : walk_by_class(walk, value);
}

OUT_OF_LINE bool walk_value(struct walk *walk, PyObject *value)
{
    return write_value(walk, value);
}

HOT_INLINE bool walk_argument(struct walk *walk, PyObject *name, PyObject *value)
{
    walk->steps[0].key = name; /* the rest of the first step is always zero */
    walk->depth = 1;
    return write_value(walk, value);
}

/* Consumes `item`, which is NULL after an error. Each step is inside a container that the writer has opened,
 * so its limit on depth keeps the steps within their array. */
static HOT_INLINE bool walk_item(struct walk *walk, struct step step, PyObject *item)
{
    if (!item)
        return false;
    walk->steps[walk->depth++] = step;
    bool walked = walk_value(walk, item);
    walk->depth--;
    Py_DECREF(item);
    return walked;
}

bool walk_item_in(struct walk *walk, enum region region, struct step step, PyObject *item)
{
    enum region outer = walk->region;
    if (outer < REGION_CONSTANT)
        walk->first_constant = walk->depth + 1;
    walk->region = region > outer ? region : outer;
    bool walked = walk_item(walk, step, item);
    walk->region = outer;
    return walked;
}

static bool write_numbered(struct walk *walk, const char *name, Py_ssize_t number)
{
    canon_args_open_record(walk->writer, canon_text(name));
    canon_args_int(walk->writer, number);
    return walk_check(walk, canon_args_close(walk->writer));
}

static struct links *links_in(struct walk *walk, enum region region)
{
    return region == REGION_EXTRA ? &walk->extras : &walk->state;
}

static bool write_link(struct walk *walk, PyObject *value)
{
    struct links *links = links_in(walk, walk->region);
    if (!links->values && (!(links->values = PyList_New(0)) || !(links->numbers = PyDict_New())))
        return false;
    Py_ssize_t count = PyList_GET_SIZE(links->values);
    PyObject *address = PyLong_FromVoidPtr(value), *next = address ? PyLong_FromSsize_t(count) : NULL;
    PyObject *known = next ? PyDict_SetDefault(links->numbers, address, next) : NULL;
    Py_ssize_t number = known ? PyLong_AsSsize_t(known) : -1;
    Py_XDECREF(next);
    Py_XDECREF(address);
    return known && (number < count || PyList_Append(links->values, value) == 0) &&
           write_numbered(walk, "<link>", number);
}

bool walk_reference(struct walk *walk, PyObject *value, bool can_be_link, bool *out_found)
{
    *out_found = true;
    /* A constant holds the original of a container around it, whose tensors the trace then has as constants.
     */
    for (unsigned outer = walk->region < REGION_CONSTANT ? 1 : walk->first_constant; outer < walk->depth;
         outer++)
        if (walk->steps[outer].container == value)
            return write_numbered(walk, "<cycle>", walk->depth - outer);
    const struct step *last = &walk->steps[walk->depth - 1];
    bool is_its_turn = last->is_attribute && !last->key;
    *out_found = can_be_link && !is_its_turn;
    return !*out_found || write_link(walk, value);
}

bool walk_links(struct walk *walk, enum region region, PyObject *owner)
{
    struct links *links = links_in(walk, region);
    if (!links->values || links->written == PyList_GET_SIZE(links->values))
        return true;
    bool walked = walk_check(walk, canon_args_open_record(walk->writer, canon_text("<links>")));
    canon_args_int(walk->writer, links->written); /* the writer may move this record, as it sorts a dict */
    for (; walked && links->written < PyList_GET_SIZE(links->values); links->written++)
        walked = walk_item_in(walk, region, (struct step){owner, NULL, links->written, true},
                              Py_NewRef(PyList_GET_ITEM(links->values, links->written)));
    return walked && walk_check(walk, canon_args_close(walk->writer));
}

static PyObject *item_of(PyObject *sequence, Py_ssize_t index)
{
#ifdef Py_GIL_DISABLED
    if (PyList_Check(sequence))
        return PyList_GetItemRef(sequence, index);
#endif
    return Py_NewRef(PySequence_Fast_GET_ITEM(sequence, index));
}

bool walk_sequence(struct walk *walk, PyObject *sequence)
{
    for (Py_ssize_t i = 0; i < PySequence_Fast_GET_SIZE(sequence); i++) {
        PyObject *item = item_of(sequence, i);
        if (!item) { /* another thread has shortened the list */
            PyErr_Clear();
            break;
        }
        if (!walk_item(walk, (struct step){sequence, NULL, i, false}, item))
            return false;
    }
    return true;
}

/* PyDict_Next(), with new references. */
static bool next_pair(PyObject *dict, Py_ssize_t *at, PyObject **out_key, PyObject **out_value)
{
    bool found = false;
#ifdef Py_GIL_DISABLED
    Py_BEGIN_CRITICAL_SECTION(dict);
#endif
    found = PyDict_Next(dict, at, out_key, out_value);
    if (found) {
        Py_INCREF(*out_key);
        Py_INCREF(*out_value);
    }
#ifdef Py_GIL_DISABLED
    Py_END_CRITICAL_SECTION();
#endif
    return found;
}

bool walk_hashed(struct walk *walk, struct step step, PyObject *key)
{
    bool was_hashed = walk->is_hashed;
    walk->is_hashed = true;
    bool walked = walk_item_in(walk, REGION_CONSTANT, step, Py_NewRef(key));
    walk->is_hashed = was_hashed;
    return walked;
}

static bool walk_key(struct walk *walk, struct step step)
{
    bool was_in_key = walk->in_key;
    walk->in_key |= walk->region == REGION_ARGUMENT;
    bool walked = walk_hashed(walk, step, step.key);
    walk->in_key = was_in_key;
    return walked;
}

static bool walk_pair(struct walk *walk, struct step step, PyObject *value)
{
    bool has_key = PyUnicode_CheckExact(step.key) ? write_text(walk, step.key) : walk_key(walk, step);
    return has_key &&
           (step.is_attribute ? walk_item_in(walk, walk_region_of_extras(walk), step, Py_NewRef(value))
                              : walk_item(walk, step, Py_NewRef(value)));
}

/* Where order counts, each pair is a dict of its own, so that an explanation can still name its key. */
static bool walk_pair_alone(struct walk *walk, struct step step, PyObject *value)
{
    return walk_check(walk, canon_args_open_dict(walk->writer)) && walk_pair(walk, step, value) &&
           walk_check(walk, canon_args_close(walk->writer));
}

bool walk_dict(struct walk *walk, PyObject *owner, PyObject *dict, PyObject *fields)
{
    bool in_order = !fields && walk_counts_order(walk, owner);
    bool walked = walk_check(walk, in_order ? canon_args_open_record(walk->writer, canon_text("<dict>"))
                                            : canon_args_open_dict(walk->writer));
    PyObject *key = NULL, *value = NULL;
    for (Py_ssize_t at = 0; walked && next_pair(dict, &at, &key, &value);) {
        struct step step = {owner, key, 0, fields != NULL};
        int is_field = fields ? PySet_Contains(fields, key) : 0;
        if (is_field)
            walked = is_field > 0;
        else
            walked = in_order ? walk_pair_alone(walk, step, value) : walk_pair(walk, step, value);
        Py_DECREF(value);
        Py_DECREF(key);
    }
    return walked && walk_check(walk, canon_args_close(walk->writer));
}

static bool reorder_paths(struct walk *walk, const uint32_t *order)
{
    PyObject *sorted = PyList_New(PyList_GET_SIZE(walk->paths));
    if (!sorted)
        return false;
    for (Py_ssize_t i = 0; i < PyList_GET_SIZE(sorted); i++)
        PyList_SET_ITEM(sorted, i, Py_NewRef(PyList_GET_ITEM(walk->paths, order[i])));
    Py_SETREF(walk->paths, sorted);
    return true;
}

HOT_INLINE bool walk_finish(struct walk *walk, canon_bytes *out_signature)
{
    if (!walk_check(walk, canon_args_finish(walk->writer, out_signature, NULL)))
        return false;
    const uint32_t *order = walk->tensors->count > 1 ? canon_args_tensor_order(walk->writer) : NULL;
    return !order || (tensors_reorder(walk->tensors, order) && (!walk->paths || reorder_paths(walk, order)));
}
