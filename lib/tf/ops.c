#include "ops.h"

#include <stdlib.h>

#include "recognize.h"
#include "unpack.h"

/* The OpList of TensorFlow 2.19.1, from scripts/make-ops. Functions are fingerprinted without their defaults,
 * so a later list keeps stored fingerprints only if it changes no default of this one, and adds none to an
 * attr that is here. */
__asm__(".pushsection .rodata\n"
        "built_in_ops: .incbin \"" BUILT_IN_OPS "\"\n"
        "built_in_ops_end:\n"
        ".popsection");
extern const char built_in_ops[] __attribute__((visibility("hidden")));
extern const char built_in_ops_end[] __attribute__((visibility("hidden")));

struct canon_tf_ops {
    struct arena arena; /* which holds this too */
    canon_token token;
    struct index by_name;
    const Tf__Op **items;
};

static int compare_attr_defs(const void *a, const void *b)
{
    return compare_bytes(bytes_of((*(Tf__AttrDef *const *)a)->name),
                         bytes_of((*(Tf__AttrDef *const *)b)->name));
}

static void add_ops(struct job *job, canon_tf_ops *ops, const Tf__OpList *list)
{
    /* Backwards, so that the last of a name is the one found. */
    for (size_t i = list->n_op; i-- > 0;) {
        Tf__Op *op = list->op[i];
        if (op->n_attr > 1)
            qsort(op->attr, op->n_attr, sizeof *op->attr, compare_attr_defs);
        for (size_t j = 1; j < op->n_attr; j++)
            if (compare_attr_defs(&op->attr[j - 1], &op->attr[j]) == 0)
                job_fail(job, CANON_MALFORMED, 0, "op %s declares attr %s twice",
                         printable(job, bytes_of(op->name)), printable(job, bytes_of(op->attr[j]->name)));
        ops->items[ops->by_name.count] = op;
        index_add(job, &ops->by_name, bytes_of(op->name), ops->by_name.count);
    }
}

struct creation {
    canon_bytes op_list;
    canon_tf_ops *ops;
};

static void create(struct job *job, void *argument)
{
    static const Tf__OpList no_ops = TF__OP_LIST__INIT;
    struct creation *creation = argument;
    canon_bytes packed = {built_in_ops, (uintptr_t)built_in_ops_end - (uintptr_t)built_in_ops};
    struct document document =
        creation->op_list.size ? recognize_op_list(job, creation->op_list) : (struct document){0};
    const Tf__OpList *custom = document.root ? (const void *)document.root : &no_ops;
    const Tf__OpList *built_in = unpack_message(job, &tf__op_list__descriptor, packed);

    canon_tf_ops *ops = NEW(job, canon_tf_ops, 1);
    ops->items = NEW(job, const Tf__Op *, custom->n_op + built_in->n_op);
    add_ops(job, ops, custom);
    add_ops(job, ops, built_in);
    index_sort(&ops->by_name);
    ops->token = canon_token_new();
    ops->arena = *job->arena;
    canon_context_retain(job->arena->context);
    creation->ops = ops;
}

canon_status canon_tf_ops_create(canon_context *context, canon_bytes op_list, canon_tf_ops **out_ops,
                                 canon_error *error)
{
    if (out_ops)
        *out_ops = NULL;
    if (!context || !out_ops || (op_list.size && !op_list.data))
        return invalid_argument(error);
    struct arena arena = {.context = context};
    struct creation creation = {op_list, NULL};
    canon_status status = job_run(&arena, create, &creation, error);
    if (status != CANON_OK)
        arena_free(&arena);
    *out_ops = creation.ops;
    return status;
}

void canon_tf_ops_destroy(canon_tf_ops *ops)
{
    if (!ops)
        return;
    canon_context *context = ops->arena.context;
    arena_free(&ops->arena);
    canon_context_release(context);
}

canon_token ops_token(const canon_tf_ops *ops)
{
    return ops ? ops->token : 0;
}

const Tf__Op *ops_find(const canon_tf_ops *ops, canon_bytes name)
{
    size_t number = index_find(&ops->by_name, name);
    return number == NONE ? NULL : ops->items[number];
}

static Tf__Value *default_of(const Tf__Op *op, canon_bytes name)
{
    Tf__AttrDef wanted = {.name = field_of(name)}, *key = &wanted;
    Tf__AttrDef **found =
        op && op->n_attr ? bsearch(&key, op->attr, op->n_attr, sizeof *op->attr, compare_attr_defs) : NULL;
    return found ? (*found)->default_value : NULL;
}

struct attrs attrs_with_defaults(struct job *job, const Tf__Node *node, const Tf__Op *op)
{
    size_t declared = op ? op->n_attr : 0, taken = 0;
    struct attrs attrs = {NEW(job, Tf__Attr *, node->n_attr + declared), 0};
    for (size_t i = 0; i < declared; i++) {
        const Tf__AttrDef *def = op->attr[i];
        int order = 1;
        while (taken < node->n_attr &&
               (order = compare_bytes(bytes_of(node->attr[taken]->key), bytes_of(def->name))) < 0)
            attrs.items[attrs.count++] = node->attr[taken++];
        if (order == 0 || !def->default_value)
            continue;
        Tf__Attr *added = attrs.items[attrs.count++] = NEW(job, Tf__Attr, 1);
        tf__attr__init(added);
        added->key = def->name;
        added->value = def->default_value;
    }
    while (taken < node->n_attr)
        attrs.items[attrs.count++] = node->attr[taken++];
    return attrs;
}

struct attrs attrs_without_defaults(struct job *job, const Tf__Node *node, const Tf__Op *op)
{
    struct attrs attrs = {NEW(job, Tf__Attr *, node->n_attr), 0};
    for (size_t i = 0; i < node->n_attr; i++) {
        Tf__Attr *attr = node->attr[i];
        Tf__Value *fallback = default_of(op, bytes_of(attr->key));
        if (!fallback || !attr->value || !values_equal(job, attr->value, fallback))
            attrs.items[attrs.count++] = attr;
    }
    return attrs;
}
