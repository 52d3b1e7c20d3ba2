/* Interning specs, from fields or from text. */
#include "device/device.h"

#include <inttypes.h>

#include "base/context.h"
#include "base/status.h"
#include "device/syntax.h"

static canon_device *device_of(struct link *link)
{
    return CONTAINER_OF(link, canon_device, link);
}

static size_t device_allocation(size_t name_size)
{
    return sizeof(canon_device) + name_size + 1;
}

void device_free(void *devices, struct link *link)
{
    canon_device *device = device_of(link);
    heap_free(((struct devices *)devices)->specs.table.heap, device, device_allocation(device->name.size));
}

static uint64_t hash_fields(const canon_device_fields *fields)
{
    const uint64_t words[] = {hash_bytes(fields->job), hash_bytes(fields->type),
                              (uint64_t)fields->replica << 32 | (uint32_t)fields->task,
                              (uint64_t)fields->index};
    return hash_bytes((canon_bytes){(const char *)words, sizeof words});
}

static bool has_fields(struct link *link, const void *wanted)
{
    const canon_device_fields *a = &device_of(link)->fields;
    const canon_device_fields *b = wanted;
    return a->replica == b->replica && a->task == b->task && a->index == b->index &&
           bytes_equal(a->job, b->job) && bytes_equal(a->type, b->type);
}

static canon_device *device_new(struct devices *devices, const canon_device_fields *fields, uint64_t hash)
{
    size_t size = syntax_print(fields, NULL, NULL);
    canon_device *device = heap_alloc(devices->specs.table.heap, device_allocation(size));
    if (!device)
        return NULL;
    /* Relaxed: the numbers only have to differ. */
    uint64_t number = atomic_fetch_add_explicit(&devices->numbered, 1, memory_order_relaxed) + 1;
    *device = (canon_device){.merger = {devices, number}, .name = {device->text, size}, .link.hash = hash};
    syntax_print(fields, device->text, &device->fields);
    device->name_hash = hash_bytes(device->name);
    (void)torch_print(fields, &device->torch_name, NULL);
    return device;
}

static struct link *add_spec(struct devices *devices, struct thread *thread,
                             const canon_device_fields *fields, uint64_t hash)
{
    canon_device *device = device_new(devices, fields, hash);
    if (!device)
        return NULL;
    section_begin(thread);
    struct link *link = set_add(&devices->specs, thread, &device->link, has_fields, fields);
    section_end(thread);
    if (link == &device->link)
        atomic_fetch_add(&devices->spec_count, 1);
    else
        device_free(devices, &device->link);
    table_reclaim_if_due(&devices->specs.table, thread);
    return link;
}

canon_status devices_intern(struct devices *devices, const canon_device_fields *fields,
                            const canon_device **out_device, canon_error *error)
{
    struct thread *thread = thread_self();
    if (!thread)
        return error_from_status(error, CANON_NO_MEMORY);

    /* Pairs with the increment in add_spec(). Read before the search, so that a spec which has just taken
     * the last place is found and not refused. */
    bool full = atomic_load(&devices->spec_count) >= devices->max_specs;
    uint64_t hash = hash_fields(fields);
    section_begin(thread);
    struct link *link = set_find(&devices->specs, hash, has_fields, fields);
    section_end(thread);
    if (!link && full)
        return FAIL(error, CANON_LIMIT, 0, "the context has its limit of %" PRIu64 " distinct devices",
                    devices->max_specs);
    if (!link) {
        PAUSE(device_missed);
        link = add_spec(devices, thread, fields, hash);
    }
    if (!link)
        return error_from_status(error, CANON_NO_MEMORY);
    *out_device = device_of(link);
    return CANON_OK;
}

static canon_status parse_fields(canon_dialect dialect, canon_bytes text, canon_device_fields *out_fields,
                                 canon_error *error)
{
    if (dialect == CANON_DIALECT_TORCH)
        return torch_parse(text, out_fields, error);
    canon_status status = syntax_parse(dialect, text, out_fields, error);
    if (status == CANON_MALFORMED && error)
        syntax_suggest(text, error);
    return status;
}

static NO_INLINE canon_status parse_and_remember(struct devices *devices, struct thread *thread,
                                                 const struct spelling_query *query,
                                                 const canon_device **out_device, canon_error *error)
{
    canon_device_fields fields;
    canon_status status = parse_fields(query->dialect, query->text, &fields, error);
    if (status == CANON_OK)
        status = devices_intern(devices, &fields, out_device, error);
    if (status == CANON_OK)
        spellings_remember(&devices->spellings, thread, query, *out_device);
    return status;
}

FLATTEN canon_status canon_device_parse(canon_context *context, canon_dialect dialect, canon_bytes text,
                                        const canon_device **out_device, canon_error *error)
{
    if (LIKELY(out_device))
        *out_device = NULL;
    if (UNLIKELY(!context || !out_device || !bytes_valid(text) || (unsigned)dialect > CANON_DIALECT_TORCH))
        return error_from_status(error, CANON_INVALID_ARGUMENT);
    if (UNLIKELY(text.size > CANON_DEVICE_MAX_TEXT))
        return syntax_too_long(error);
    struct thread *thread = thread_self();
    if (UNLIKELY(!thread))
        return error_from_status(error, CANON_NO_MEMORY);

    struct spelling_query query = spelling_query(dialect, text);
    *out_device = spellings_find(&context->devices->spellings, thread, &query);
    if (LIKELY(*out_device))
        return CANON_OK;
    return parse_and_remember(context->devices, thread, &query, out_device, error);
}

canon_status canon_device_make(canon_context *context, const canon_device_fields *fields,
                               const canon_device **out_device, canon_error *error)
{
    if (out_device)
        *out_device = NULL;
    if (!context || !out_device || !fields || !bytes_valid(fields->job) || !bytes_valid(fields->type))
        return error_from_status(error, CANON_INVALID_ARGUMENT);
    canon_status status = syntax_check_fields(fields, error);
    return status == CANON_OK ? devices_intern(context->devices, fields, out_device, error) : status;
}

const canon_device_fields *canon_device_get_fields(const canon_device *device)
{
    return &device->fields;
}

canon_bytes canon_device_name(const canon_device *device)
{
    return device->name;
}

canon_status canon_device_print(const canon_device *device, canon_dialect dialect, canon_bytes *out_name,
                                canon_error *error)
{
    if (out_name)
        *out_name = (canon_bytes){0};
    if (!device || !out_name || (unsigned)dialect > CANON_DIALECT_TORCH)
        return error_from_status(error, CANON_INVALID_ARGUMENT);
    if (dialect == CANON_DIALECT_TORCH && !device->torch_name.text[0])
        return torch_print(&device->fields, &(struct torch_name){""}, error); /* for the cause */
    *out_name = dialect == CANON_DIALECT_TORCH ? canon_text(device->torch_name.text) : device->name;
    return CANON_OK;
}

uint64_t canon_device_hash(const canon_device *device)
{
    return device->link.hash;
}
