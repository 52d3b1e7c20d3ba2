/* Walks a call's arguments into the library's writer, and collects their tensors.
 *
 * Python code can run at almost any step, as can other threads, and either can change what is being walked.
 * So each item is held while it is walked, and sizes are read afresh. The writer's first error sticks, so
 * most writes go unchecked. A function here that returns false or NULL has set an exception. */
#ifndef CANON_PYTHON_WALK_H
#define CANON_PYTHON_WALK_H

#include "module.h"

/* What counts for one function. A walk reads the dicts, and calls `source`, an Encoder of
 * canon/_encoder.py, for the rest. */
struct rules {
    PyObject *source, *classes, *dtypes;
    canon_args_mode mode;
    bool layout, dict_order;
    bool by_name; /* the signature should be the same in every process */
};

/* Where in an argument a walk is. It only ever goes down this list on the way to a leaf. */
enum region {
    REGION_ARGUMENT, /* tensors go to the trace, and what is unhashable or contains itself is refused */
    REGION_EXTRA, /* an attribute beside fields or items: tensors go to the trace, and containers are links */
    REGION_CONSTANT, /* a dict's key or a set's item: the trace gets nothing, so arrays count in full */
    REGION_STATE     /* likewise, inside an object whose equality counts already */
};

/* As in canon/_classes.py, where a Description begins with these fields. */
enum description_field {
    CLASS_KIND,
    CLASS_CONSTANT_KIND,
    CLASS_NAME,
    CLASS_TOKEN,
    CLASS_GLOBAL_NAME,
    CLASS_DETAIL,
    CLASS_STATE,
    CLASS_FIELDS,
    CLASS_FIELD_SET,
    CLASS_IS_PLAIN,
    CLASS_UNFLATTEN
};

enum kind {
    KIND_REFUSED,
    KIND_IDENTITY,
    KIND_EQUALITY,
    KIND_BOUND,
    KIND_SET,
    KIND_TENSOR,
    KIND_ARRAY,
    KIND_COMPOSITE,
    KIND_RECORD,
    KIND_ORDERED_DICT
};

/* A class's description, unpacked. It lasts as long as the class does. */
struct class
{
    const PyTypeObject *type;
    const PyObject *table;
    uint64_t generation;
    PyObject *description;
    enum kind kind, constant_kind;
    bool is_plain; /* a tensor whose class does not count */
    canon_token token;
    canon_bytes name;
};

enum {
    USUAL_TENSORS = 24,
    REMEMBERED_CLASSES = 31,
    DEEPEST_STATE = 40,
    MOST_UNLINKED = 256, /* objects; links make order and sharing count, which a small state is spared */
    MOST_OBJECTS = 10000,
    MOST_CONTAINERS = 1000000 /* one that is shared is read each time that it is met */
};

/* References, which outlive the walk. It is on the caller's stack. */
struct tensors {
    PyObject **items;
    size_t count, capacity;
    PyObject *usual[USUAL_TENSORS];
};

/* One step from an argument down to a value inside it. Borrowed. */
struct step {
    PyObject *container; /* NULL for the argument itself */
    PyObject *key;       /* or NULL, for `index`, which with `is_attribute` is a link's number */
    Py_ssize_t index;
    bool is_attribute;
};

enum effort {
    EFFORT_QUIET, /* a refusal has no message */
    EFFORT_USUAL,
    EFFORT_DETAILED /* with `paths`, and every pin */
};

/* How much state a walk has read, and how many values it has left unread. */
struct spent {
    unsigned objects, containers, unread;
};

/* Values that may form a graph of any depth. Each is written as a number where it is met, and once in full at
 * the end of an object around it. */
struct links {
    PyObject *values, *numbers; /* a list, and a dict by address; NULL before the first link */
    Py_ssize_t written;
};

struct walk {
    canon_args *writer;
    const struct rules *rules;
    struct tensors *tensors;
    PyObject *paths; /* a list with each tensor's path, in a detailed walk; else NULL */
    /* A list of (anchor, object, path), or NULL for none. The anchor's address is a token in the signature,
     * and holding it keeps the address from being used again. */
    PyObject *pins;
    enum effort effort;
    enum region region;
    unsigned depth;
    unsigned first_constant; /* from REGION_CONSTANT on, the first step that a cycle may lead back to */
    struct spent spent;
    struct links
        extras; /* the containers in REGION_EXTRA, which canon/_snapshot.py numbers in the same order */
    struct links state; /* the objects in REGION_STATE, once there are many */
    bool in_key;        /* of a dict in REGION_ARGUMENT */
    bool is_hashed;     /* inside a key of any dict, or an item of a set */
    bool in_temporary;  /* inside state that was made for this walk, so that addresses mean nothing */
    struct walk *next_free;
    struct thread *thread;
    struct step steps[CANON_KEY_MAX_DEPTH + 2];
    /* Looking in `rules->classes` is slower, and without the GIL writes to counts that threads share. */
    struct class classes[REMEMBERED_CLASSES];
};

/* An object's state may be a whole graph, so it is read only so far. What lies beyond counts by equality or
 * by identity. `count` is the field of `walk->spent` that the value adds to. */
static inline bool walk_may_read_state(struct walk *walk, unsigned *count)
{
    ++*count;
    return walk->depth < DEEPEST_STATE && walk->spent.objects <= MOST_OBJECTS &&
           walk->spent.containers <= MOST_CONTAINERS;
}

/* Where an attribute beside fields or items is. */
static inline enum region walk_region_of_extras(const struct walk *walk)
{
    return walk->region < REGION_CONSTANT ? REGION_EXTRA : REGION_STATE;
}

/* A trace can be given an argument's items in any order. An OrderedDict in a constant is compared in order.
 */
static inline bool walk_counts_order(const struct walk *walk, PyObject *dict)
{
    return walk->rules->dict_order || (walk->region >= REGION_CONSTANT && PyODict_Check(dict));
}

/* threads.c */

bool walk_prepare_process(void);

/* Fails with a RecursionError when the thread's stack is nearly full. On success the caller ends the walk,
 * and separately releases `tensors`. */
struct walk *walk_begin(const struct rules *rules, enum effort effort, struct tensors *tensors);
void walk_end(struct walk *walk);

/* walk.c */

bool walk_value(struct walk *walk, PyObject *value);
bool walk_argument(struct walk *walk, PyObject *name, PyObject *value);

/* Consumes `item`, which is NULL after an error. */
bool walk_item_in(struct walk *walk, enum region region, struct step step, PyObject *item);

/* A dict's key or a set's item. */
bool walk_hashed(struct walk *walk, struct step step, PyObject *key);

/* The items of a list or tuple, with nothing around them. */
bool walk_sequence(struct walk *walk, PyObject *sequence);

/* One value for `dict`, which belongs to `owner`. With `fields`, a set, it holds the owner's attributes, and
 * those in the set are left out. */
bool walk_dict(struct walk *walk, PyObject *owner, PyObject *dict, PyObject *fields);

/* Outside REGION_ARGUMENT. Sets `*out_found` if it has written what stands for `value`: how far up it is, if
 * it contains itself, or else its number as a link. */
bool walk_reference(struct walk *walk, PyObject *value, bool can_be_link, bool *out_found);

/* The region's links that have only been numbered so far, and all that they lead to. */
bool walk_links(struct walk *walk, enum region region, PyObject *owner);

/* Also puts the tensors and their paths in the order of the signature. */
bool walk_finish(struct walk *walk, canon_bytes *out_signature);

/* objects.c */

bool walk_by_class(struct walk *walk, PyObject *value);
bool walk_identity(struct walk *walk, PyObject *value);

/* Stands for a value that walk_may_read_state() has refused. */
bool walk_unread(struct walk *walk, PyObject *value);

/* The class's token, or its name if that will do. */
bool walk_class(struct walk *walk, const struct class *class);

/* Makes every walk look its classes up again. */
void walk_forget_classes(void);

/* The entry for `key`, which is consumed; or else what the source's method `add` makes for `subject`. */
PyObject *walk_look_up(const struct walk *walk, PyObject *table, PyObject *key, const char *add,
                       PyObject *subject);

/* tensors.c */

bool walk_tensor(struct walk *walk, PyObject *tensor, const struct class *class);
bool walk_array(struct walk *walk, PyObject *value, const struct class *class);
bool tensors_reorder(struct tensors *tensors, const uint32_t *order);

static inline void tensors_release(struct tensors *tensors)
{
    for (size_t i = 0; i < tensors->count; i++)
        Py_DECREF(tensors->items[i]);
    if (tensors->items != tensors->usual)
        PyMem_Free((void *)tensors->items);
}

/* refusals.c */

/* A tuple of (is_attribute, key) for the first `depth` steps. */
PyObject *walk_path_of(const struct walk *walk, unsigned depth);

/* Each raises an ArgumentError that names the place, and is always false. */
bool walk_refuse_at(const struct walk *walk, unsigned depth, const char *fault, const char *detail);
bool walk_refuse_class(const struct walk *walk, PyObject *value);
bool walk_fail(const struct walk *walk, canon_status status);

static inline bool walk_check(const struct walk *walk, canon_status status)
{
    return status == CANON_OK || walk_fail(walk, status);
}

#endif
