/* Devices with no cache: parse or merge each time, and make what a spec carries, which is its fields, its
 * canonical name and its hash. It reads only the well-formed names of the workloads, and shares nothing. */
#include "baselines/text.h"
#include "common.h"

static const canon_device_fields **scope_fields, **node_fields;
static uint64_t *name_hashes; /* the right answers */

static INLINE bool take_prefix(canon_bytes *rest, const char *prefix)
{
    size_t size = strlen(prefix);
    if (rest->size < size || memcmp(rest->data, prefix, size) != 0)
        return false;
    *rest = (canon_bytes){rest->data + size, rest->size - size};
    return true;
}

static INLINE canon_bytes take_name(canon_bytes *rest)
{
    canon_bytes name = {rest->data, 0};
    while (name.size < rest->size && name.data[name.size] != '/' && name.data[name.size] != ':')
        name.size++;
    *rest = (canon_bytes){rest->data + name.size, rest->size - name.size};
    return name;
}

static INLINE int32_t take_number(canon_bytes *rest)
{
    int32_t number = 0;
    for (; rest->size && *rest->data >= '0' && *rest->data <= '9'; rest->data++, rest->size--)
        number = number * 10 + (*rest->data - '0');
    return number;
}

static canon_device_fields parse(canon_bytes rest)
{
    canon_device_fields fields = {
        .replica = CANON_DEVICE_UNSET, .task = CANON_DEVICE_UNSET, .index = CANON_DEVICE_UNSET};
    while (rest.size) {
        if (take_prefix(&rest, "/job:"))
            fields.job = take_name(&rest);
        else if (take_prefix(&rest, "/replica:"))
            fields.replica = take_number(&rest);
        else if (take_prefix(&rest, "/task:"))
            fields.task = take_number(&rest);
        else if (take_prefix(&rest, "/device:"))
            fields.type = take_name(&rest);
        else if (take_prefix(&rest, "/gpu"))
            fields.type = (canon_bytes){"GPU", 3};
        else if (take_prefix(&rest, ":"))
            fields.index = take_number(&rest);
        else
            break;
    }
    return fields;
}

static canon_device_fields merge(const canon_device_fields *scope, const canon_device_fields *node)
{
    return (canon_device_fields){
        node->job.size ? node->job : scope->job, node->type.size ? node->type : scope->type,
        node->replica >= 0 ? node->replica : scope->replica, node->task >= 0 ? node->task : scope->task,
        node->index >= 0 ? node->index : scope->index};
}

static uint64_t name_and_hash(const canon_device_fields *fields)
{
    char name[256];
    struct text text = {name, name + sizeof name};
    if (fields->job.size) {
        PUT(&text, "/job:");
        put(&text, fields->job);
    }
    if (fields->replica >= 0) {
        PUT(&text, "/replica:");
        put_integer(&text, fields->replica);
    }
    if (fields->task >= 0) {
        PUT(&text, "/task:");
        put_integer(&text, fields->task);
    }
    if (fields->type.size) {
        PUT(&text, "/device:");
        put(&text, fields->type);
        PUT(&text, ":");
        put_integer(&text, fields->index);
    }
    return hash_text((canon_bytes){name, (size_t)(text.at - name)});
}

static void open_uncached(const struct task *task)
{
    scope_fields = allocate(task->length, sizeof *scope_fields);
    node_fields = allocate(task->length, sizeof *node_fields);
    name_hashes = allocate(task->length, sizeof *name_hashes);
    for (size_t i = 0; i < task->length; i++) {
        const struct node *node = &task->nodes[i];
        scope_fields[i] = canon_device_get_fields(node->scope);
        node_fields[i] = canon_device_get_fields(node->spec);
        name_hashes[i] =
            hash_text(canon_device_name(task->operation == OP_DEVICE ? node->spec : node->placed));
    }
}

static void run_uncached(const struct task *task, struct lane *lane, size_t count)
{
    for (; count; count--) {
        size_t i = next_place(task, &lane->position);
        canon_device_fields fields = task->operation == OP_DEVICE ? parse(task->nodes[i].device)
                                                                  : merge(scope_fields[i], node_fields[i]);
        lane->wrong += name_and_hash(&fields) != name_hashes[i];
    }
}

const struct subject uncached_subject = {
    .operations = 1U << OP_DEVICE | 1U << OP_MERGE, .open = open_uncached, .run = run_uncached};
