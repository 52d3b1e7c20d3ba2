/* Python code can run at almost any step, and can change what is being walked. So each item is held while it
 * is walked, and sizes are read afresh. The writer's first error sticks, so most writes go unchecked. */
#include "walk.h"

/* As in canon/_classes.py: a class is described by a tuple of these. */
enum {
    CLASS_KIND,
    CLASS_TOKEN,
    CLASS_NAME,
    CLASS_DETAIL
};
enum kind {
    KIND_OBJECT,
    KIND_TENSOR,
    KIND_ARRAY,
    KIND_COMPOSITE,
    KIND_FIELDS,
    KIND_SEQUENCE,
    KIND_MAPPING,
    KIND_PLAIN_MAPPING
};

static struct walk *free_walks;

void walk_end(struct walk *walk)
{
    Py_CLEAR(walk->tensors);
    Py_CLEAR(walk->paths);
    Py_CLEAR(walk->tokens);
    walk->next_free = free_walks;
    free_walks = walk;
}

struct walk *walk_begin(const struct tables *tables, canon_args_mode mode, bool in_detail)
{
    struct walk *walk = free_walks ? free_walks : PyMem_Calloc(1, sizeof *walk);
    if (!walk || (!walk->writer && canon_args_create(context, &walk->writer) != CANON_OK)) {
        PyMem_Free(walk);
        PyErr_NoMemory();
        return NULL;
    }
    free_walks = walk->next_free;
    canon_args_begin(walk->writer, mode);
    walk->tables = tables;
    walk->depth = 0;
    if ((walk->tensors = PyList_New(0)) &&
        (!in_detail || ((walk->paths = PyList_New(0)) && (walk->tokens = PyList_New(0)))))
        return walk;
    walk_end(walk);
    return NULL;
}

PyObject *walk_path_of(const struct walk *walk, unsigned depth)
{
    PyObject *path = PyTuple_New(depth);
    for (unsigned i = 0; path && i < depth; i++) {
        const struct step *step = &walk->steps[i];
        PyObject *flag = step->is_attribute ? Py_True : Py_False;
        PyObject *pair =
            step->key ? PyTuple_Pack(2, flag, step->key) : Py_BuildValue("On", flag, step->index);
        if (pair)
            PyTuple_SET_ITEM(path, i, pair);
        else
            Py_CLEAR(path);
    }
    return path;
}

/* Raises an ArgumentError for the value at `depth`. Always false. */
static bool refuse_at(const struct walk *walk, unsigned depth, const char *fault, const char *detail)
{
    PyObject *path = walk_path_of(walk, depth);
    PyObject *place = path ? PyObject_CallMethod(walk->tables->source, "place_of", "(N)", path) : NULL;
    if (place)
        PyErr_Format(argument_error, "argument %U %s%s", place, fault, detail);
    Py_XDECREF(place);
    return false;
}

static bool refuse_nesting(const struct walk *walk)
{
    for (unsigned inner = 2; inner < walk->depth; inner++)
        for (unsigned outer = 1; outer < inner; outer++)
            if (walk->steps[inner].container == walk->steps[outer].container)
                return refuse_at(walk, inner, "contains itself", "");
    return refuse_at(walk, 1, "is nested too deeply, or is too large", "");
}

bool walk_fail(const struct walk *walk, canon_status status)
{
    if (status == CANON_LIMIT)
        return refuse_nesting(walk);
    canon_bytes unused;
    canon_error error;
    if (canon_args_finish(walk->writer, &unused, &error) != CANON_NO_MEMORY)
        return refuse_at(walk, walk->depth, "cannot be encoded: ", error.message);
    PyErr_NoMemory();
    return false;
}

PyObject *walk_look_up(const struct walk *walk, PyObject *table, PyObject *key, const char *add,
                       PyObject *subject)
{
    PyObject *found = key ? Py_XNewRef(PyDict_GetItemWithError(table, key)) : NULL;
    Py_XDECREF(key);
    return found || PyErr_Occurred() ? found : PyObject_CallMethod(walk->tables->source, add, "(O)", subject);
}

static bool write_token(struct walk *walk, PyObject *token)
{
    canon_args_token(walk->writer, PyLong_AsUnsignedLongLongMask(token));
    return !walk->tokens || PyList_Append(walk->tokens, token) == 0;
}

/* Consumes `entry`, a tuple that begins with a token. */
static bool write_entry(struct walk *walk, PyObject *entry)
{
    bool written = entry && write_token(walk, PyTuple_GET_ITEM(entry, 0));
    Py_XDECREF(entry);
    return written;
}

bool walk_identity(struct walk *walk, PyObject *value)
{
    return write_entry(walk, walk_look_up(walk, walk->tables->by_identity, PyLong_FromVoidPtr(value),
                                          "add_by_identity", value));
}

static bool write_object(struct walk *walk, PyObject *value)
{
    Py_hash_t hash = PyObject_Hash(value);
    if (hash == -1) {
        if (!PyErr_ExceptionMatches(PyExc_TypeError))
            return false;
        PyErr_Clear();
        return refuse_at(walk, walk->depth,
                         "is unhashable, and its class is not registered: ", Py_TYPE(value)->tp_name);
    }
    canon_args_int(walk->writer, hash); /* an object equals itself after a change, but this then differs */
    PyObject *key =
        PyType_SUPPORTS_WEAKREFS(Py_TYPE(value)) ? PyWeakref_NewRef(value, NULL) : Py_NewRef(value);
    return write_entry(walk, walk_look_up(walk, walk->tables->by_equality, key, "add_by_equality", value));
}

static bool walk_value(struct walk *walk, PyObject *value);
static bool write_text(struct walk *walk, PyObject *value);

/* Consumes `item`, which is NULL after an error. */
static inline __attribute__((always_inline)) bool walk_item(struct walk *walk, struct step step,
                                                            PyObject *item)
{
    if (!item)
        return false;
    walk->steps[walk->depth++] = step;
    bool walked = Py_IS_TYPE(item, array_type) ? walk_array(walk, item) : walk_value(walk, item);
    walk->depth--;
    Py_DECREF(item);
    return walked;
}

bool walk_argument(struct walk *walk, PyObject *name, PyObject *value)
{
    return walk_item(walk, (struct step){.key = name}, Py_XNewRef(value));
}

static bool walk_sequence(struct walk *walk, PyObject *sequence)
{
    for (Py_ssize_t i = 0; i < PySequence_Fast_GET_SIZE(sequence); i++)
        if (!walk_item(walk, (struct step){sequence, NULL, i, false},
                       Py_NewRef(PySequence_Fast_GET_ITEM(sequence, i))))
            return false;
    return true;
}

static bool walk_dict(struct walk *walk, PyObject *dict)
{
    bool walked = walk_check(walk, canon_args_open_dict(walk->writer));
    PyObject *key = NULL, *value = NULL;
    for (Py_ssize_t at = 0; walked && PyDict_Next(dict, &at, &key, &value);) {
        struct step step = {dict, Py_NewRef(key), 0, false};
        Py_INCREF(value);
        walked =
            (PyUnicode_CheckExact(key) ? write_text(walk, key) : walk_item(walk, step, Py_NewRef(key))) &&
            walk_item(walk, step, Py_NewRef(value));
        Py_DECREF(value);
        Py_DECREF(key);
    }
    return walked && walk_check(walk, canon_args_close(walk->writer));
}

static bool walk_fields(struct walk *walk, PyObject *record, PyObject *names)
{
    for (Py_ssize_t i = 0; i < PyTuple_GET_SIZE(names); i++) {
        PyObject *name = PyTuple_GET_ITEM(names, i);
        if (!walk_item(walk, (struct step){record, name, 0, true}, PyObject_GetAttr(record, name)))
            return false;
    }
    return true;
}

/* A record with the class's name, for explanations, and its token, for identity. */
static bool write_instance(struct walk *walk, PyObject *value, enum kind kind, PyObject *description)
{
    PyObject *detail = PyTuple_GET_ITEM(description, CLASS_DETAIL);
    canon_bytes name;
    if (!utf8_of(PyTuple_GET_ITEM(description, CLASS_NAME), &name) ||
        !walk_check(walk, canon_args_open_record(walk->writer, name)) ||
        !write_token(walk, PyTuple_GET_ITEM(description, CLASS_TOKEN)))
        return false;
    bool written = kind == KIND_FIELDS      ? walk_fields(walk, value, detail)
                   : kind == KIND_SEQUENCE  ? walk_sequence(walk, value)
                   : kind == KIND_MAPPING   ? walk_dict(walk, value)
                   : kind == KIND_COMPOSITE ? walk_item(walk, (struct step){value, Py_None, 0, true},
                                                        PyObject_CallOneArg(detail, value))
                                            : write_object(walk, value);
    return written && walk_check(walk, canon_args_close(walk->writer));
}

static bool walk_by_class(struct walk *walk, PyObject *value)
{
    PyObject *type = (PyObject *)Py_TYPE(value);
    PyObject *description =
        walk_look_up(walk, walk->tables->classes, PyLong_FromVoidPtr(type), "add_class", type);
    if (!description)
        return false;
    enum kind kind = (enum kind)PyLong_AsLong(PyTuple_GET_ITEM(description, CLASS_KIND));
    bool walked = kind == KIND_ARRAY ? walk_array(walk, value)
                  : kind == KIND_TENSOR
                      ? walk_tensor(walk, value, PyTuple_GET_ITEM(description, CLASS_DETAIL))
                  : kind == KIND_PLAIN_MAPPING ? walk_dict(walk, value)
                                               : write_instance(walk, value, kind, description);
    Py_DECREF(description);
    return walked;
}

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

static bool write_int(struct walk *walk, PyObject *value)
{
    int overflow = 0;
    long long number = PyLong_AsLongLongAndOverflow(value, &overflow);
    if (overflow)
        return write_converted(walk, canon_args_big_int,
                               PyObject_CallMethod(walk->tables->source, "bytes_of", "O", value));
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

static bool write_complex(struct walk *walk, PyObject *value)
{
    canon_args_open_record(walk->writer, canon_text("complex"));
    canon_args_double(walk->writer, PyComplex_RealAsDouble(value));
    canon_args_double(walk->writer, PyComplex_ImagAsDouble(value));
    return walk_check(walk, canon_args_close(walk->writer));
}

static bool walk_value(struct walk *walk, PyObject *value)
{
    canon_args *writer = walk->writer;
    const PyTypeObject *type = Py_TYPE(value);
    if (type == &PyLong_Type)
        return write_int(walk, value);
    if (type == &PyUnicode_Type)
        return write_text(walk, value);
    if (type == &PyFloat_Type)
        return walk_check(walk, canon_args_double(writer, PyFloat_AS_DOUBLE(value)));
    if (type == &PyBool_Type)
        return walk_check(walk, canon_args_bool(writer, value == Py_True));
    if (value == Py_None)
        return walk_check(walk, canon_args_none(writer));
    if (type == &PyList_Type || type == &PyTuple_Type)
        return walk_check(walk, type == &PyList_Type ? canon_args_open_list(writer)
                                                     : canon_args_open_tuple(writer)) &&
               walk_sequence(walk, value) && walk_check(walk, canon_args_close(writer));
    if (type == &PyDict_Type)
        return walk_dict(walk, value);
    if (type == &PyBytes_Type)
        return write_converted(walk, canon_args_bytes, Py_NewRef(value));
    return type == &PyComplex_Type ? write_complex(walk, value) : walk_by_class(walk, value);
}

static bool reorder(PyObject **list, const uint32_t *order)
{
    PyObject *sorted = PyList_New(PyList_GET_SIZE(*list));
    if (!sorted)
        return false;
    for (Py_ssize_t i = 0; i < PyList_GET_SIZE(sorted); i++)
        PyList_SET_ITEM(sorted, i, Py_NewRef(PyList_GET_ITEM(*list, order[i])));
    Py_SETREF(*list, sorted);
    return true;
}

bool walk_finish(struct walk *walk, canon_bytes *out_signature)
{
    canon_error error;
    canon_status status = canon_args_finish(walk->writer, out_signature, &error);
    if (status != CANON_OK)
        return raise_status(argument_error, status, &error);
    const uint32_t *order = canon_args_tensor_order(walk->writer);
    return !order || (reorder(&walk->tensors, order) && (!walk->paths || reorder(&walk->paths, order)));
}
