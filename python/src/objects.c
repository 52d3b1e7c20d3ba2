/* Instances of every other class. canon/_classes.py decides which kind a class is; this file writes them. */
#include "walk.h"

#include <stdatomic.h>

static _Atomic uint64_t generation = 1;

void walk_forget_classes(void)
{
    /* Release: pairs with the acquire load in find_class(), which must then not find the old description. */
    atomic_fetch_add_explicit(&generation, 1, memory_order_release);
}

PyObject *walk_look_up(const struct walk *walk, PyObject *table, PyObject *key, const char *add,
                       PyObject *subject)
{
    PyObject *found = key ? dict_item(table, key) : NULL;
    Py_XDECREF(key);
    return found || PyErr_Occurred() ? found : PyObject_CallMethod(walk->rules->source, add, "(O)", subject);
}

static PyObject *field_of(const struct class *class, enum description_field field)
{
    return PyTuple_GET_ITEM(class->description, field);
}

static OUT_OF_LINE bool unpack_class(struct walk *walk, PyTypeObject *type, uint64_t now,
                                     struct class *out_class)
{
    Py_INCREF(type);
    struct class class = {.type = type, .table = walk->rules->classes, .generation = now};
    class.description =
        walk_look_up(walk, walk->rules->classes, PyLong_FromVoidPtr(type), "add_class", (PyObject *)type);
    bool unpacked = class.description && utf8_of(field_of(&class, CLASS_NAME), &class.name);
    if (unpacked) {
        class.kind = (enum kind)PyLong_AsLong(field_of(&class, CLASS_KIND));
        class.constant_kind = (enum kind)PyLong_AsLong(field_of(&class, CLASS_CONSTANT_KIND));
        class.token = PyLong_AsUnsignedLongLongMask(field_of(&class, CLASS_TOKEN));
        class.is_plain = field_of(&class, CLASS_IS_PLAIN) == Py_True;
        *out_class = class;
    }
    Py_XDECREF(class.description);
    Py_DECREF(type);
    return unpacked;
}

/* The result is overwritten when the walk meets another class. */
static HOT_INLINE const struct class *find_class(struct walk *walk, PyObject *value)
{
    /* Acquire: pairs with the release in walk_forget_classes(). */
    uint64_t now = atomic_load_explicit(&generation, memory_order_acquire);
    struct class *class = &walk->classes[((uintptr_t)Py_TYPE(value) >> 4) % REMEMBERED_CLASSES];
    while (class->type != Py_TYPE(value) || class->table != walk->rules->classes ||
           class->generation != now) {
        class = &walk->classes[((uintptr_t)Py_TYPE(value) >> 4) % REMEMBERED_CLASSES];
        if (!unpack_class(walk, Py_TYPE(value), now, class))
            return NULL;
    }
    return class;
}

static bool pin(struct walk *walk, PyObject *anchor, PyObject *object)
{
    if (!walk->pins && !(walk->pins = PyList_New(0)))
        return false;
    PyObject *path = walk->paths ? walk_path_of(walk, walk->depth) : Py_NewRef(Py_None);
    PyObject *entry = path ? PyTuple_Pack(3, anchor, object, path) : NULL;
    bool pinned = entry && PyList_Append(walk->pins, entry) == 0;
    Py_XDECREF(entry);
    Py_XDECREF(path);
    return pinned;
}

bool walk_identity(struct walk *walk, PyObject *value)
{
    bool caller_holds_it = walk->depth == 1 && walk->region == REGION_ARGUMENT && !walk->paths;
    return walk_check(walk, canon_args_token(walk->writer, (uintptr_t)value)) &&
           (caller_holds_it || pin(walk, value, value));
}

bool walk_unread(struct walk *walk, PyObject *value)
{
    if (!walk->in_temporary)
        return walk_identity(walk, value);
    canon_args_open_record(walk->writer, canon_text("<unread>"));
    canon_args_int(walk->writer, ++walk->spent.unread); /* a dict's keys must differ */
    return walk_check(walk, canon_args_close(walk->writer));
}

HOT_INLINE bool walk_class(struct walk *walk, const struct class *class)
{
    PyObject *global_name = field_of(class, CLASS_GLOBAL_NAME);
    if (walk->rules->by_name && global_name != Py_None)
        return walk_value(walk, global_name);
    canon_args_token(walk->writer, class->token);
    /* This token needs nothing held. The pin says why the call is not stored. */
    return !walk->rules->by_name || !walk->paths || pin(walk, Py_None, (PyObject *)class->type);
}

/* A step that has no name: into a composite, a set, or an object's state. */
static struct step into(PyObject *value)
{
    return (struct step){value, Py_None, 0, true};
}

/* Consumes `made`, which stands for `value` in this walk alone, and is NULL after an error. If some of it is
 * left unread, the outermost such value must make up for that, and is told so. */
static bool write_temporary(struct walk *walk, PyObject *value, PyObject *made, bool *out_is_enough)
{
    bool is_inner = walk->in_temporary;
    unsigned unread = walk->spent.unread;
    walk->in_temporary = true;
    bool written = walk_item_in(walk, REGION_STATE, into(value), made);
    walk->in_temporary = is_inner;
    *out_is_enough = is_inner || walk->spent.unread == unread;
    return written;
}

/* Consumes `parts`, as above. Only state is ever left unread, and the value then counts by identity. */
static bool write_parts(struct walk *walk, enum region region, PyObject *value, PyObject *parts)
{
    if (region != REGION_STATE && walk->region != REGION_STATE)
        return walk_item_in(walk, region, into(value), parts);
    bool is_enough = false;
    return write_temporary(walk, value, parts, &is_enough) && (is_enough || walk_identity(walk, value));
}

/* Such as the lambda that each new defaultdict is given. */
static bool is_only_code(PyObject *value)
{
    if (!PyFunction_Check(value))
        return false;
    const PyFunctionObject *function = (PyFunctionObject *)value;
    return !function->func_closure && !function->func_defaults && !function->func_kwdefaults &&
           !function->func_dict && function->func_name == ((PyCodeObject *)function->func_code)->co_name;
}

static bool write_identity(struct walk *walk, PyObject *value, const struct class *class)
{
    if (walk->region == REGION_EXTRA && field_of(class, CLASS_DETAIL) == Py_True && is_only_code(value))
        return walk_identity(walk, PyFunction_GET_CODE(value)) &&
               walk_identity(walk, PyFunction_GET_GLOBALS(value));
    PyObject *name_of = field_of(class, CLASS_STATE);
    if (name_of != Py_None) {
        PyObject *name = walk->rules->by_name ? PyObject_CallOneArg(name_of, value) : Py_NewRef(Py_None);
        if (name != Py_None)
            return write_parts(walk, REGION_STATE, value, name);
        Py_DECREF(name);
    } else if (Py_TYPE(value)->tp_hash == PyObject_HashNotImplemented) {
        if (walk->region == REGION_ARGUMENT)
            return walk_refuse_class(walk, value);
    } else if (Py_TYPE(value)->tp_hash != PyBaseObject_Type.tp_hash) {
        Py_hash_t hash = PyObject_Hash(value); /* it may follow the object's changes */
        if (hash == -1 && (walk->region == REGION_ARGUMENT || !PyErr_ExceptionMatches(PyExc_Exception)))
            return false;
        PyErr_Clear();
        canon_args_int(walk->writer, hash);
    }
    return walk_identity(walk, value);
}

static bool write_fields(struct walk *walk, PyObject *record, const struct class *class)
{
    PyObject *fields = field_of(class, CLASS_FIELDS);
    Py_ssize_t declared = class->kind == KIND_RECORD ? PyLong_AsSsize_t(field_of(class, CLASS_DETAIL)) : 0;
    for (Py_ssize_t i = 0; i < PyTuple_GET_SIZE(fields); i++) {
        PyObject *name = PyTuple_GET_ITEM(fields, i), *item = PyObject_GenericGetAttr(record, name);
        if (!item && PyErr_ExceptionMatches(PyExc_AttributeError)) {
            PyErr_Clear();
            canon_args_open_record(walk->writer, canon_text("<unset>"));
            if (!walk_check(walk, canon_args_close(walk->writer)))
                return false;
        } else if (!walk_item_in(walk, i < declared ? REGION_ARGUMENT : walk_region_of_extras(walk),
                                 (struct step){record, name, 0, true}, item)) {
            return false;
        }
    }
    return true;
}

/* The fields and slots, and then whatever else is in the instance's __dict__. */
static bool write_attributes(struct walk *walk, PyObject *record, const struct class *class)
{
    PyObject *fields = field_of(class, CLASS_FIELD_SET);
    if (!write_fields(walk, record, class))
        return false;
    if (fields == Py_None)
        return true;
    PyObject *dict = PyObject_GenericGetDict(record, NULL);
    bool written = dict && (dict == record ? walk_check(walk, canon_args_none(walk->writer))
                                           : walk_dict(walk, record, dict, fields));
    Py_XDECREF(dict);
    return written;
}

static bool write_items(struct walk *walk, PyObject *record)
{
    if (PyList_Check(record) || PyTuple_Check(record))
        return walk_sequence(walk, record);
    if (!PyDict_Check(record))
        return true;
    /* An OrderedDict keeps its order apart from the dict that it is. */
    PyObject *dict = PyODict_Check(record) && walk_counts_order(walk, record)
                         ? PyObject_CallMethod(walk->rules->source, "in_order", "(O)", record)
                         : Py_NewRef(record);
    bool written = dict && walk_dict(walk, record, dict, NULL);
    Py_XDECREF(dict);
    return written;
}

/* The description has True if the attributes are all of the state, or a function that returns the state or
 * None, or None. */
static bool write_state(struct walk *walk, PyObject *value, const struct class *class, bool *out_is_known)
{
    PyObject *state_of = field_of(class, CLASS_STATE);
    *out_is_known = state_of != Py_None;
    if (!*out_is_known)
        return true;
    if (state_of == Py_True) {
        enum region outer = walk->region;
        if (outer < REGION_CONSTANT)
            walk->first_constant = walk->depth;
        walk->region = REGION_STATE;
        bool written = write_attributes(walk, value, class);
        walk->region = outer;
        return written;
    }
    PyObject *state = PyObject_CallOneArg(state_of, value);
    bool has_state = state != Py_None, written = write_temporary(walk, value, state, out_is_known);
    *out_is_known &= has_state;
    return written;
}

/* Such an object equals no other as a key, whatever its __eq__ is for. */
static bool is_hashed_by_address(PyObject *value, Py_hash_t hash)
{
    return hash == (Py_hash_t)value || hash == PyBaseObject_Type.tp_hash(value);
}

/* Its parts do not say whether a dict or a set will find such an object. */
static bool write_address_if_hashed(struct walk *walk, PyObject *value)
{
    Py_hash_t hash = PyObject_Hash(value);
    if (hash == -1 && !PyErr_ExceptionMatches(PyExc_Exception))
        return false;
    PyErr_Clear();
    return !is_hashed_by_address(value, hash) || walk_identity(walk, value);
}

/* Equal objects share a peer, whose address stands for them. Equality alone would be no snapshot, since it
 * compares with an object that can change, so the state comes first. */
static bool write_equality(struct walk *walk, PyObject *value, const struct class *class)
{
    Py_hash_t hash = PyObject_Hash(value);
    if (hash == -1) {
        if (!PyErr_ExceptionMatches(walk->region == REGION_ARGUMENT ? PyExc_TypeError : PyExc_Exception))
            return false;
        PyErr_Clear();
        if (walk->region == REGION_ARGUMENT)
            return walk_refuse_class(walk, value);
    }
    bool is_known = false, may_read = walk_may_read_state(walk, &walk->spent.objects);
    if (!may_read && walk->in_temporary)
        return walk_unread(walk, value);
    if (may_read && !write_state(walk, value, class, &is_known))
        return false;
    if (is_known && (hash == -1 || walk->region == REGION_STATE || walk->rules->by_name))
        return !is_hashed_by_address(value, hash) || walk_identity(walk, value);
    if (hash == -1)
        return walk_identity(walk, value);
    PyObject *pair = PyObject_CallMethodOneArg(walk->rules->source, names.peer_of, value);
    bool written = pair && pin(walk, PyTuple_GET_ITEM(pair, 0), PyTuple_GET_ITEM(pair, 1)) &&
                   walk_check(walk, canon_args_token(walk->writer, (uintptr_t)PyTuple_GET_ITEM(pair, 0)));
    Py_XDECREF(pair);
    return written;
}

/* In an attribute, a record's method belongs to the record's copy, so the owner is a link or a cycle. */
static bool write_owner(struct walk *walk, PyObject *method, PyObject *owner)
{
    if (walk->region != REGION_EXTRA || !PyMethod_Check(method))
        return walk_identity(walk, owner);
    const struct class *class = find_class(walk, owner);
    return class &&
           (class->kind == KIND_RECORD ? walk_item_in(walk, REGION_EXTRA, into(method), Py_NewRef(owner))
                                       : walk_identity(walk, owner));
}

/* A method is made anew each time that it is read from its owner, so it counts by its parts. */
static bool write_bound(struct walk *walk, PyObject *method, const struct class *class)
{
    PyObject *pair = PyObject_CallOneArg(field_of(class, CLASS_DETAIL), method);
    bool written = pair && write_owner(walk, method, PyTuple_GET_ITEM(pair, 0)) &&
                   write_parts(walk, REGION_CONSTANT, method, Py_NewRef(PyTuple_GET_ITEM(pair, 1)));
    Py_XDECREF(pair);
    return written;
}

static bool write_set(struct walk *walk, PyObject *set)
{
    if (walk->region == REGION_ARGUMENT && !PyFrozenSet_Check(set))
        return walk_refuse_class(walk, set);
    PyObject *items = PySequence_List(set);
    bool written = items && walk_check(walk, walk->rules->dict_order ? canon_args_open_list(walk->writer)
                                                                     : canon_args_open_dict(walk->writer));
    for (Py_ssize_t i = 0; written && i < PyList_GET_SIZE(items); i++)
        written = walk_hashed(walk, into(set), PyList_GET_ITEM(items, i)) &&
                  walk_check(walk, canon_args_none(walk->writer));
    Py_XDECREF(items);
    return written && walk_check(walk, canon_args_close(walk->writer));
}

/* One in an attribute that cannot be made again stays as it is, so the trace has its tensors as constants. */
static bool write_composite(struct walk *walk, PyObject *value, const struct class *class)
{
    bool stays = walk->region == REGION_EXTRA && field_of(class, CLASS_UNFLATTEN) == Py_None;
    return write_parts(walk, stays ? REGION_STATE : REGION_ARGUMENT, value,
                       PyObject_CallOneArg(field_of(class, CLASS_DETAIL), value));
}

static bool write_content(struct walk *walk, PyObject *value, enum kind kind, const struct class *class)
{
    switch (kind) {
    case KIND_IDENTITY:
        return write_identity(walk, value, class) &&
               (class->kind != KIND_RECORD || !walk->in_key || walk->region == REGION_STATE ||
                write_fields(walk, value, class));
    case KIND_EQUALITY:
        return write_equality(walk, value, class);
    case KIND_BOUND:
        return write_bound(walk, value, class);
    case KIND_SET:
        return write_set(walk, value);
    case KIND_COMPOSITE:
        return write_composite(walk, value, class);
    default:
        return write_items(walk, value) && write_attributes(walk, value, class) &&
               (walk->region != REGION_ARGUMENT || walk_links(walk, REGION_EXTRA, value));
    }
}

/* An OrderedDict is the same as a dict, unless order counts or it has attributes. -1 after an error. */
static int is_plain_dict(const struct walk *walk, PyObject *ordered)
{
    PyObject *attributes = PyObject_GenericGetDict(ordered, NULL);
    int is_plain = attributes ? !walk_counts_order(walk, ordered) && PyDict_Size(attributes) == 0 : -1;
    Py_XDECREF(attributes);
    return is_plain;
}

static bool can_be_link(const struct walk *walk, enum kind kind)
{
    if (walk->region != REGION_STATE)
        return walk->region == REGION_EXTRA && kind >= KIND_COMPOSITE;
    return (kind == KIND_EQUALITY || kind == KIND_RECORD) && walk->spent.objects > MOST_UNLINKED &&
           !walk->in_temporary;
}

/* A record with the class's name, for explanations, then the class, and then the content. */
static bool write_instance(struct walk *walk, PyObject *value, enum kind kind, const struct class *class)
{
    if (kind == KIND_REFUSED)
        return walk_refuse_class(walk, value);
    bool is_reference = false;
    if (walk->region != REGION_ARGUMENT &&
        !walk_reference(walk, value, can_be_link(walk, kind), &is_reference))
        return false;
    if (is_reference)
        return true;
    bool has_parts = kind == KIND_SET || kind >= KIND_COMPOSITE;
    if (walk->region == REGION_STATE && has_parts && !walk_may_read_state(walk, &walk->spent.objects))
        return walk_unread(walk, value);
    int is_plain = kind == KIND_ORDERED_DICT ? is_plain_dict(walk, value) : 0;
    if (is_plain)
        return is_plain > 0 && walk_dict(walk, value, value, NULL);
    return walk_check(walk, canon_args_open_record(walk->writer, class->name)) && walk_class(walk, class) &&
           write_content(walk, value, kind, class) &&
           (!walk->is_hashed || kind < KIND_COMPOSITE || write_address_if_hashed(walk, value)) &&
           (walk->region == REGION_STATE || walk_links(walk, REGION_STATE, value)) &&
           walk_check(walk, canon_args_close(walk->writer));
}

/* It takes a copy, since the walk may meet other classes inside. */
static OUT_OF_LINE bool walk_instance(struct walk *walk, PyObject *value, enum kind kind,
                                      const struct class *class)
{
    struct class copy = *class;
    return write_instance(walk, value, kind, &copy);
}

bool walk_by_class(struct walk *walk, PyObject *value)
{
    const struct class *class = find_class(walk, value);
    if (!class)
        return false;
    enum kind kind = walk->region < REGION_CONSTANT ? class->kind : class->constant_kind;
    if (kind == KIND_ARRAY && class->is_plain)
        return walk_array(walk, value, NULL);
    /* Python code may give the object another class, and let this one die with its description. */
    PyObject *type = Py_NewRef(Py_TYPE(value));
    bool walked = kind == KIND_TENSOR  ? walk_tensor(walk, value, class)
                  : kind == KIND_ARRAY ? walk_array(walk, value, class)
                                       : walk_instance(walk, value, kind, class);
    Py_DECREF(type);
    return walked;
}
