#include "args/types.h"

#include "args/args.h"
#include "base/context.h"
#include "base/hash.h"

struct canon_type {
    struct link link;
    canon_type_encoder encode;
    void *user;
    size_t name_size;
    char name[];
};

static canon_type *type_of(struct link *link)
{
    return link ? CONTAINER_OF(link, canon_type, link) : NULL;
}

static canon_bytes name_of(const canon_type *type)
{
    return (canon_bytes){type->name, type->name_size};
}

static bool type_has_name(struct link *link, const void *name)
{
    return bytes_equal(name_of(type_of(link)), *(const canon_bytes *)name);
}

static void type_free(void *types, struct link *link)
{
    canon_type *type = type_of(link);
    heap_free(((struct set *)types)->table.heap, type, sizeof *type + type->name_size);
}

struct set *types_create(const struct heap *heap)
{
    struct set *types = heap_alloc_lines(heap, sizeof *types);
    if (!types || set_init(types, heap) == CANON_OK)
        return types;
    types_destroy(types);
    return NULL;
}

void types_destroy(struct set *types)
{
    if (!types)
        return;
    set_destroy(types, type_free, types);
    heap_free_lines(types->table.heap, types, sizeof *types);
}

canon_status canon_type_register(canon_context *context, canon_bytes name, canon_type_encoder encode,
                                 void *user, const canon_type **out_type)
{
    if (out_type)
        *out_type = NULL;
    if (!context || !encode || !name.data || !name.size)
        return CANON_INVALID_ARGUMENT;
    if (name.size > CANON_KEY_MAX_BYTES)
        return CANON_LIMIT;
    struct thread *thread = thread_self();
    canon_type *type = thread ? heap_alloc(&context->heap, sizeof *type + name.size) : NULL;
    if (!type)
        return CANON_NO_MEMORY;
    *type =
        (canon_type){.link.hash = hash_bytes(name), .encode = encode, .user = user, .name_size = name.size};
    memcpy(type->name, name.data, name.size);

    section_begin(thread);
    struct link *link = set_add(context->types, thread, &type->link, type_has_name, &name);
    section_end(thread);
    table_reclaim_if_due(&context->types->table, thread);
    if (link != &type->link) {
        type_free(context->types, &type->link);
        return link ? CANON_EXISTS : CANON_NO_MEMORY;
    }
    if (out_type)
        *out_type = type;
    return CANON_OK;
}

canon_status canon_type_find(canon_context *context, canon_bytes name, const canon_type **out_type)
{
    if (out_type)
        *out_type = NULL;
    if (!context || !out_type || !bytes_valid(name))
        return CANON_INVALID_ARGUMENT;
    if (name.size > CANON_KEY_MAX_BYTES)
        return CANON_LIMIT;
    struct thread *thread = thread_self();
    if (!thread)
        return CANON_NO_MEMORY;
    section_begin(thread);
    *out_type = type_of(set_find(context->types, hash_bytes(name), type_has_name, &name));
    section_end(thread);
    return *out_type ? CANON_OK : CANON_NOT_FOUND;
}

canon_status canon_args_object(canon_args *args, const canon_type *type, const void *object)
{
    if (!type)
        return args_write_object(args, (canon_bytes){0}, NULL, NULL, object);
    return args_write_object(args, name_of(type), type->encode, type->user, object);
}
