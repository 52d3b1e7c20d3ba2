/* canon.DeviceSpec: a pointer to one of the library's specs, with the names that tf.DeviceSpec has. */
#include "module.h"

struct device_spec {
    PyObject ob_base;
    const canon_device *device;
};

enum field {
    JOB,
    REPLICA,
    TASK,
    DEVICE_TYPE,
    DEVICE_INDEX,
    FIELD_COUNT
};

static char *field_names[] = {"job", "replica", "task", "device_type", "device_index", NULL};

static const canon_device *device_of(PyObject *self)
{
    return ((struct device_spec *)self)->device;
}

static PyObject *wrap(canon_status status, const canon_device *device, const canon_error *error)
{
    if (status != CANON_OK)
        return raise_status(PyExc_ValueError, status, error);
    struct device_spec *spec = PyObject_New(struct device_spec, &device_spec_type);
    if (spec)
        spec->device = device;
    return (PyObject *)spec;
}

/* In these two, a NULL `given` leaves the field as it is. */

static bool read_name(PyObject *given, canon_bytes *field)
{
    if (given == Py_None)
        field->size = 0;
    return !given || given == Py_None || utf8_of(given, field);
}

static bool read_number(PyObject *given, int32_t *field)
{
    if (!given || given == Py_None) {
        *field = given ? CANON_DEVICE_UNSET : *field;
        return true;
    }
    int overflow = 0;
    PyObject *number = PyNumber_Long(given);
    long value = number ? PyLong_AsLongAndOverflow(number, &overflow) : -1;
    Py_XDECREF(number);
    *field = (int32_t)value;
    if (number && (value < 0 || value > INT32_MAX))
        PyErr_Format(PyExc_ValueError, "%R is not from 0 to %d", given, INT32_MAX);
    return !PyErr_Occurred();
}

static PyObject *with_fields(canon_device_fields fields, const char *format, PyObject *arguments,
                             PyObject *keywords)
{
    PyObject *given[FIELD_COUNT] = {NULL};
    if (!PyArg_ParseTupleAndKeywords(arguments, keywords, format, field_names, &given[JOB], &given[REPLICA],
                                     &given[TASK], &given[DEVICE_TYPE], &given[DEVICE_INDEX]) ||
        !read_name(given[JOB], &fields.job) || !read_name(given[DEVICE_TYPE], &fields.type) ||
        !read_number(given[REPLICA], &fields.replica) || !read_number(given[TASK], &fields.task) ||
        !read_number(given[DEVICE_INDEX], &fields.index))
        return NULL;
    /* As in a name, these two may be in lower case. */
    if (given[DEVICE_TYPE] && fields.type.size &&
        (strcmp(fields.type.data, "cpu") == 0 || strcmp(fields.type.data, "gpu") == 0))
        fields.type.data = fields.type.size != 3        ? fields.type.data
                           : fields.type.data[0] == 'c' ? "CPU"
                                                        : "GPU";
    const canon_device *device = NULL;
    canon_error error;
    canon_status status = canon_device_make(context, &fields, &device, &error);
    return wrap(status, device, &error);
}

static PyObject *new_spec(PyTypeObject *type, PyObject *arguments, PyObject *keywords)
{
    (void)type;
    canon_device_fields unset = {
        .replica = CANON_DEVICE_UNSET, .task = CANON_DEVICE_UNSET, .index = CANON_DEVICE_UNSET};
    return with_fields(unset, "|OOOOO:DeviceSpec", arguments, keywords);
}

static PyObject *replace(PyObject *self, PyObject *arguments, PyObject *keywords)
{
    return with_fields(*canon_device_get_fields(device_of(self)), "|$OOOOO:replace", arguments, keywords);
}

static PyObject *from_string(PyObject *unused, PyObject *text)
{
    (void)unused;
    canon_bytes bytes = {NULL, 0};
    if (text != Py_None && !utf8_of(text, &bytes))
        return NULL;
    const canon_device *device = NULL;
    canon_error error;
    canon_status status = canon_device_parse(context, CANON_DIALECT_PYTHON, bytes, &device, &error);
    if (status == CANON_MALFORMED)
        return PyErr_Format(PyExc_ValueError, "%.200R at offset %zu: %s", text, error.offset, error.message);
    return wrap(status, device, &error);
}

/* tf.DeviceSpec if TensorFlow has been imported, or else this type. A new reference. */
static PyObject *tensorflows_class(void)
{
    PyObject *module = dict_item(PyImport_GetModuleDict(), names.device_spec_module);
    PyObject *found = module ? PyObject_GetAttrString(module, "DeviceSpecV2") : NULL;
    Py_XDECREF(module);
    PyErr_Clear();
    if (found && PyType_Check(found))
        return found;
    Py_XDECREF(found);
    return Py_NewRef(&device_spec_type);
}

/* TensorFlow takes only an instance of its own class for a spec, and isinstance() asks for __class__. */
static PyObject *get_class(PyObject *self, void *unused)
{
    (void)self, (void)unused;
    return tensorflows_class();
}

static bool is_tensorflows(PyObject *object)
{
    PyObject *class = tensorflows_class();
    bool is = PyObject_TypeCheck(object, (PyTypeObject *)class);
    Py_DECREF(class);
    return is;
}

/* A new reference to a spec of this type, from one of either. */
static PyObject *own_spec(PyObject *spec)
{
    if (Py_IS_TYPE(spec, &device_spec_type))
        return Py_NewRef(spec);
    if (!is_tensorflows(spec))
        return PyErr_Format(PyExc_TypeError, "expected a DeviceSpec, not %s", Py_TYPE(spec)->tp_name);
    PyObject *fields = PyTuple_New(FIELD_COUNT);
    for (Py_ssize_t i = 0; fields && i < FIELD_COUNT; i++) {
        PyObject *field = PyObject_GetAttrString(spec, field_names[i]);
        if (field)
            PyTuple_SET_ITEM(fields, i, field);
        else
            Py_CLEAR(fields);
    }
    PyObject *own = fields ? new_spec(NULL, fields, NULL) : NULL;
    Py_XDECREF(fields);
    return own;
}

static PyObject *make_merged_spec(PyObject *self, PyObject *given)
{
    PyObject *other = own_spec(given);
    if (!other)
        return NULL;
    const canon_device *merged = NULL;
    canon_status status = canon_merger_apply(canon_device_merger(device_of(self)), device_of(other), &merged);
    Py_DECREF(other);
    return wrap(status, merged, NULL);
}

static PyObject *name_or_none(canon_bytes name)
{
    return name.size ? PyUnicode_FromStringAndSize(name.data, (Py_ssize_t)name.size) : Py_NewRef(Py_None);
}

static PyObject *get_field(PyObject *self, void *place)
{
    const canon_device_fields *fields = canon_device_get_fields(device_of(self));
    enum field field = (enum field)(uintptr_t)place;
    if (field == JOB || field == DEVICE_TYPE)
        return name_or_none(field == JOB ? fields->job : fields->type);
    int32_t number = field == REPLICA ? fields->replica : field == TASK ? fields->task : fields->index;
    return number == CANON_DEVICE_UNSET ? Py_NewRef(Py_None) : PyLong_FromLong(number);
}

static PyObject *as_text(PyObject *self)
{
    return PyUnicode_FromString(canon_device_name(device_of(self)).data);
}

static PyObject *to_string(PyObject *self, PyObject *unused)
{
    (void)unused;
    return as_text(self);
}

static PyObject *all_fields(PyObject *self)
{
    return Py_BuildValue("NNNNN", get_field(self, (void *)JOB), get_field(self, (void *)REPLICA),
                         get_field(self, (void *)TASK), get_field(self, (void *)DEVICE_TYPE),
                         get_field(self, (void *)DEVICE_INDEX));
}

/* By fields, since an index without a type is in no name. */
static PyObject *reduce(PyObject *self, PyObject *unused)
{
    (void)unused;
    return Py_BuildValue("ON", &device_spec_type, all_fields(self));
}

static PyObject *show(PyObject *self)
{
    PyObject *format =
        PyUnicode_FromString("DeviceSpec(job=%r, replica=%r, task=%r, device_type=%r, device_index=%r)");
    PyObject *fields = format ? all_fields(self) : NULL;
    PyObject *text = fields ? PyUnicode_Format(format, fields) : NULL;
    Py_XDECREF(fields);
    Py_XDECREF(format);
    return text;
}

/* That of the name, as for the tf.DeviceSpec that it equals. */
static Py_hash_t hash(PyObject *self)
{
    PyObject *name = as_text(self);
    Py_hash_t result = name ? PyObject_Hash(name) : -1;
    Py_XDECREF(name);
    return result;
}

/* For a tf.DeviceSpec, Python goes on to ask that, and it compares the names. */
static PyObject *compare(PyObject *self, PyObject *other, int operation)
{
    if (!Py_IS_TYPE(other, &device_spec_type) || (operation != Py_EQ && operation != Py_NE))
        Py_RETURN_NOTIMPLEMENTED;
    return PyBool_FromLong((device_of(self) == device_of(other)) == (operation == Py_EQ));
}

static PyMethodDef methods[] = {
    {"from_string", from_string, METH_O | METH_STATIC,
     "The spec that a name such as /job:ps/gpu:0 stands for."},
    {"parse_from_string", from_string, METH_O, "The same as from_string(). This spec stays as it is."},
    {"to_string", to_string, METH_NOARGS, "The canonical name."},
    {"make_merged_spec", make_merged_spec, METH_O,
     "This spec, with the fields that the other sets in place of its own."},
    {"replace", AS_METHOD(replace), METH_VARARGS | METH_KEYWORDS, "This spec, with the given fields."},
    {"__reduce__", reduce, METH_NOARGS, NULL},
    {NULL, NULL, 0, NULL},
};

static PyGetSetDef properties[] = {
    {"__class__", get_class, NULL, NULL, NULL},
    {"job", get_field, NULL, NULL, (void *)JOB},
    {"replica", get_field, NULL, NULL, (void *)REPLICA},
    {"task", get_field, NULL, NULL, (void *)TASK},
    {"device_type", get_field, NULL, NULL, (void *)DEVICE_TYPE},
    {"device_index", get_field, NULL, NULL, (void *)DEVICE_INDEX},
    {NULL, NULL, NULL, NULL, NULL},
};

PyTypeObject device_spec_type = {
    .ob_base = {PyObject_HEAD_INIT(NULL) 0},
    .tp_name = "canon.DeviceSpec",
    .tp_doc = "An immutable device specification. A field that is not set is None.",
    .tp_basicsize = sizeof(struct device_spec),
    .tp_flags = Py_TPFLAGS_DEFAULT,
    .tp_new = new_spec,
    .tp_repr = show,
    .tp_str = as_text,
    .tp_hash = hash,
    .tp_richcompare = compare,
    .tp_methods = methods,
    .tp_getset = properties,
};
