#include "attrs.h"

#include "constant.h"

struct conversion {
    struct job *job;
    const struct renamer *renamer;
    bool inexact;
};

Tf__Value *attrs_find(struct attrs attrs, canon_bytes name)
{
    for (size_t low = 0, high = attrs.count; low < high;) {
        size_t middle = low + (high - low) / 2;
        int order = compare_bytes(bytes_of(attrs.items[middle]->key), name);
        if (order == 0)
            return attrs.items[middle]->value;
        if (order < 0)
            low = middle + 1;
        else
            high = middle;
    }
    return NULL;
}

static canon_attr convert_attr(struct conversion *conversion, const Tf__Attr *attr);

static canon_value convert_func(struct conversion *conversion, const Tf__Func *stored)
{
    const struct renamer *renamer = conversion->renamer;
    canon_bytes name =
        renamer ? renamer->rename(renamer->user, bytes_of(stored->name)) : bytes_of(stored->name);
    canon_attr *attrs = NEW(conversion->job, canon_attr, stored->n_attr);
    for (size_t i = 0; i < stored->n_attr; i++)
        attrs[i] = convert_attr(conversion, stored->attr[i]);
    canon_func *func = NEW(conversion->job, canon_func, 1);
    *func = (canon_func){name, attrs, stored->n_attr};
    return (canon_value){.kind = CANON_KIND_FUNC, .func = func};
}

static canon_value tensor_value(struct conversion *conversion, const Tf__Tensor *tensor)
{
    return (canon_value){.kind = CANON_KIND_TENSOR,
                         .tensor = convert_tensor(conversion->job, tensor, &conversion->inexact)};
}

static canon_value convert_list(struct conversion *conversion, const Tf__List *list)
{
    size_t count = list->n_s + list->n_i + list->n_f + list->n_b + list->n_type + list->n_shape +
                   list->n_tensor + list->n_func;
    if (count > CANON_KEY_MAX_VALUES)
        job_fail(conversion->job, CANON_LIMIT, 0, "a list has more than %d values", CANON_KEY_MAX_VALUES);
    canon_value *items = NEW(conversion->job, canon_value, count), *item = items;
    for (size_t i = 0; i < list->n_s; i++)
        *item++ = (canon_value){.kind = CANON_KIND_STRING, .string = bytes_of(list->s[i])};
    for (size_t i = 0; i < list->n_i; i++)
        *item++ = (canon_value){.kind = CANON_KIND_INT, .i = list->i[i]};
    for (size_t i = 0; i < list->n_f; i++)
        *item++ = (canon_value){.kind = CANON_KIND_FLOAT, .f = list->f[i]};
    for (size_t i = 0; i < list->n_b; i++)
        *item++ = (canon_value){.kind = CANON_KIND_BOOL, .b = list->b[i]};
    for (size_t i = 0; i < list->n_type; i++)
        *item++ = (canon_value){.kind = CANON_KIND_DTYPE, .dtype = (canon_dtype)list->type[i]};
    for (size_t i = 0; i < list->n_shape; i++)
        *item++ =
            (canon_value){.kind = CANON_KIND_SHAPE, .shape = convert_shape(conversion->job, list->shape[i])};
    for (size_t i = 0; i < list->n_tensor; i++)
        *item++ = tensor_value(conversion, list->tensor[i]);
    for (size_t i = 0; i < list->n_func; i++)
        *item++ = convert_func(conversion, list->func[i]);
    return (canon_value){.kind = CANON_KIND_LIST, .list = {items, count}};
}

static canon_value convert_value(struct conversion *conversion, const Tf__Value *value)
{
    switch (value ? value->kind_case : TF__VALUE__KIND__NOT_SET) {
    case TF__VALUE__KIND_LIST:
        return convert_list(conversion, value->list);
    case TF__VALUE__KIND_S:
        return (canon_value){.kind = CANON_KIND_STRING, .string = bytes_of(value->s)};
    case TF__VALUE__KIND_I:
        return (canon_value){.kind = CANON_KIND_INT, .i = value->i};
    case TF__VALUE__KIND_F:
        return (canon_value){.kind = CANON_KIND_FLOAT, .f = value->f};
    case TF__VALUE__KIND_B:
        return (canon_value){.kind = CANON_KIND_BOOL, .b = value->b};
    case TF__VALUE__KIND_TYPE:
        return (canon_value){.kind = CANON_KIND_DTYPE, .dtype = (canon_dtype)value->type};
    case TF__VALUE__KIND_SHAPE:
        return (canon_value){.kind = CANON_KIND_SHAPE, .shape = convert_shape(conversion->job, value->shape)};
    case TF__VALUE__KIND_TENSOR:
        return tensor_value(conversion, value->tensor);
    case TF__VALUE__KIND_PLACEHOLDER:
        return (canon_value){.kind = CANON_KIND_PLACEHOLDER, .string = bytes_of(value->placeholder)};
    case TF__VALUE__KIND_FUNC:
        return convert_func(conversion, value->func);
    default:
        return (canon_value){.kind = CANON_KIND_UNSET};
    }
}

static canon_attr convert_attr(struct conversion *conversion, const Tf__Attr *attr)
{
    return (canon_attr){bytes_of(attr->key), convert_value(conversion, attr->value)};
}

static void note_unknown_fields(struct job *job, ProtobufCMessage *message, void *inexact)
{
    (void)job;
    *(bool *)inexact |= message->n_unknown_fields != 0;
}

canon_key attrs_to_key(struct job *job, struct attrs attrs, const struct renamer *renamer)
{
    canon_attr *converted = NEW(job, canon_attr, attrs.count);
    struct buffer inexact = {0};
    for (size_t i = 0; i < attrs.count; i++) {
        struct conversion conversion = {job, renamer, false};
        converted[i] = convert_attr(&conversion, attrs.items[i]);
        wire_walk(job, &attrs.items[i]->base, note_unknown_fields, &conversion.inexact);
        if (conversion.inexact)
            buffer_add_sized(job, &inexact, wire_pack(job, &attrs.items[i]->base));
    }
    return (canon_key){.attrs = converted, .attr_count = attrs.count, .bytes = buffer_bytes(&inexact)};
}

struct copy {
    struct buffer *to;
    canon_bytes from;
};

static void copy_sized(struct job *job, void *argument)
{
    const struct copy *copy = argument;
    buffer_add_sized(job, copy->to, copy->from);
}

void buffer_add_key(struct job *job, struct buffer *buffer, const canon_key *key)
{
    canon_string *encoding = NULL;
    job_check(job, canon_key_intern(job->arena->context, key, &encoding, &job->error));
    /* A job of its own, so that a failure does not jump over the release. */
    canon_status status =
        job_run(job->arena, copy_sized, &(struct copy){buffer, canon_string_bytes(encoding)}, &job->error);
    canon_string_release(encoding);
    job_check(job, status);
}

static canon_bytes encode_value(struct job *job, Tf__Value *value)
{
    Tf__Attr attr = TF__ATTR__INIT, *attrs = &attr;
    attr.value = value;
    canon_key key = attrs_to_key(job, (struct attrs){&attrs, 1}, NULL);
    struct buffer encoding = {0};
    buffer_add_key(job, &encoding, &key);
    return buffer_bytes(&encoding);
}

bool values_equal(struct job *job, Tf__Value *a, Tf__Value *b)
{
    return a->kind_case == b->kind_case && compare_bytes(encode_value(job, a), encode_value(job, b)) == 0;
}
