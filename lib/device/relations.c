/* The runtime's questions about two specs: their union, how they relate, and one completed from the other. */
#include <stdio.h>

#include "base/status.h"
#include "device/device.h"
#include "device/syntax.h"

/* In the order in which clashes are reported. */
enum field {
    JOB = 1 << 0,
    REPLICA = 1 << 1,
    TASK = 1 << 2,
    TYPE = 1 << 3,
    INDEX = 1 << 4,
    ADDRESS_SPACE = JOB | REPLICA | TASK,
    ALL_FIELDS = ADDRESS_SPACE | TYPE | INDEX
};

enum {
    SHOWN_BYTES = 100
};

static unsigned set_in(const canon_device_fields *fields)
{
    return (fields->job.size ? JOB : 0U) | (fields->replica != CANON_DEVICE_UNSET ? REPLICA : 0U) |
           (fields->task != CANON_DEVICE_UNSET ? TASK : 0U) | (fields->type.size ? TYPE : 0U) |
           (fields->index != CANON_DEVICE_UNSET ? INDEX : 0U);
}

static unsigned differing(const canon_device_fields *a, const canon_device_fields *b)
{
    return (bytes_equal(a->job, b->job) ? 0U : JOB) | (a->replica == b->replica ? 0U : REPLICA) |
           (a->task == b->task ? 0U : TASK) | (bytes_equal(a->type, b->type) ? 0U : TYPE) |
           (a->index == b->index ? 0U : INDEX);
}

static unsigned clashing(const canon_device_fields *a, const canon_device_fields *b)
{
    return differing(a, b) & set_in(a) & set_in(b);
}

bool canon_device_is_specification(const canon_device *pattern, const canon_device *device)
{
    return !(differing(&pattern->fields, &device->fields) & set_in(&pattern->fields));
}

bool canon_device_is_compatible(const canon_device *a, const canon_device *b)
{
    return !clashing(&a->fields, &b->fields);
}

bool canon_device_is_same_address_space(const canon_device *a, const canon_device *b)
{
    return (set_in(&a->fields) & ~differing(&a->fields, &b->fields) & ADDRESS_SPACE) == ADDRESS_SPACE;
}

canon_device_fields device_fill(canon_device_fields fields, const canon_device_fields *defaults)
{
    unsigned set = set_in(&fields);
    return (canon_device_fields){.job = set & JOB ? fields.job : defaults->job,
                                 .replica = set & REPLICA ? fields.replica : defaults->replica,
                                 .task = set & TASK ? fields.task : defaults->task,
                                 .type = set & TYPE ? fields.type : defaults->type,
                                 .index = set & INDEX ? fields.index : defaults->index};
}

/* The name, and below the value, of the first field in `set`. */
static const char *first_name(unsigned set)
{
    static const char *const names[] = {"job", "replica", "task", "device type", "device index"};
    return names[__builtin_ctz(set)];
}

struct shown {
    char text[SHOWN_BYTES + sizeof "..."];
};

static struct shown first_value(unsigned set, const canon_device_fields *fields)
{
    struct shown shown;
    unsigned field = set & -set;
    canon_bytes name = field == JOB ? fields->job : fields->type;
    int32_t number = field == REPLICA ? fields->replica : fields->task;
    bool cut = name.size > SHOWN_BYTES;
    if (field & (JOB | TYPE))
        (void)snprintf(shown.text, sizeof shown.text, "%.*s%s", cut ? SHOWN_BYTES : (int)name.size, name.data,
                       cut ? "..." : "");
    else
        (void)snprintf(shown.text, sizeof shown.text, "%d", field == INDEX ? fields->index : number);
    return shown;
}

canon_status canon_device_merge(const canon_device *a, const canon_device *b, canon_merge_mode mode,
                                const canon_device **out_device, canon_error *error)
{
    if (out_device)
        *out_device = NULL;
    if (!a || !b || !out_device || a->merger.devices != b->merger.devices ||
        (unsigned)mode > CANON_MERGE_SOFT)
        return error_from_status(error, CANON_INVALID_ARGUMENT);
    unsigned clashes = clashing(&a->fields, &b->fields);
    if (clashes & (mode == CANON_MERGE_SOFT ? ADDRESS_SPACE : ALL_FIELDS))
        return FAIL(error, CANON_CONFLICT, 0, "cannot merge %s %s with %s %s", first_name(clashes),
                    first_value(clashes, &a->fields).text, first_name(clashes),
                    first_value(clashes, &b->fields).text);

    canon_device_fields fields = device_fill(a->fields, &b->fields);
    if (clashes & TYPE)
        fields.type.size = 0;
    if (clashes)
        fields.index = CANON_DEVICE_UNSET;
    return devices_intern(a->merger.devices, &fields, out_device, error);
}

canon_status canon_device_complete(const canon_device *base, canon_bytes text,
                                   const canon_device **out_device, canon_error *error)
{
    if (out_device)
        *out_device = NULL;
    if (!base || !out_device || !bytes_valid(text))
        return error_from_status(error, CANON_INVALID_ARGUMENT);
    if (text.size > CANON_DEVICE_MAX_TEXT)
        return syntax_too_long(error);
    unsigned missing = ALL_FIELDS & ~set_in(&base->fields);
    if (missing)
        return FAIL(error, CANON_INVALID_ARGUMENT, 0, "the base device \"%.*s\" has no %s", SHOWN_BYTES,
                    base->name.data, first_name(missing));

    canon_device_fields fields;
    canon_status status = syntax_parse_local(text, &fields, error);
    if (status == CANON_MALFORMED && error)
        syntax_suggest(text, error);
    if (status != CANON_OK)
        return status;
    fields = device_fill(fields, &base->fields);
    return devices_intern(base->merger.devices, &fields, out_device, error);
}
