/* A number has two bits for each of job, replica, task, type and index, from the lowest. 0 is unset. */
#include "scenarios/specs.h"

#include <stdio.h>
#include <string.h>

#include "harness/memory.h"

enum field {
    JOB,
    REPLICA,
    TASK,
    TYPE,
    INDEX,
    FIELD_COUNT
};

static const char *const jobs[] = {"", "ps", "worker", "chief"};
static const char *const types[] = {"", "CPU", "GPU", "TPU"};
static _Atomic(const canon_device *) specs_seen[SPEC_COUNT];

static int field_of(unsigned number, unsigned field)
{
    return (int)(number >> 2 * field & 3);
}

static unsigned merge_numbers(unsigned scope, unsigned node)
{
    unsigned merged = 0;
    for (unsigned field = 0; field < FIELD_COUNT; field++)
        merged |= (field_of(node, field) ? node : scope) & 3U << 2 * field;
    return merged;
}

static bool is_text(canon_bytes bytes, const char *text)
{
    return bytes.size == strlen(text) && (bytes.size == 0 || memcmp(bytes.data, text, bytes.size) == 0);
}

static void check_spec(const canon_device *spec, unsigned number)
{
    const canon_device_fields *fields = canon_device_get_fields(spec);
    CHECK(is_text(fields->job, jobs[field_of(number, JOB)]) &&
          is_text(fields->type, types[field_of(number, TYPE)]));
    CHECK(fields->replica + 1 == field_of(number, REPLICA) && fields->task + 1 == field_of(number, TASK) &&
          fields->index + 1 == field_of(number, INDEX));
    const canon_device *seen = LOAD(&specs_seen[number]);
    if (!seen)
        atomic_compare_exchange_strong_explicit(&specs_seen[number], &seen, spec, memory_order_relaxed,
                                                memory_order_relaxed);
    CHECK(!seen || seen == spec);
}

/* Returns its length. The type's part has the index too. */
static int spell_part(char *text, size_t room, unsigned number, unsigned field)
{
    int value = field_of(number, field), index = field_of(number, INDEX);
    if (field == TYPE && index)
        return snprintf(text, room, "/device:%s:%d", value ? types[value] : "*", index - 1);
    if (!value)
        return 0;
    if (field == TYPE)
        return snprintf(text, room, "/device:%s:*", types[value]);
    if (field == JOB)
        return snprintf(text, room, "/job:%s", jobs[value]);
    return snprintf(text, room, "/%s:%d", field == TASK ? "task" : "replica", value - 1);
}

static const canon_device *parse(canon_context *context, unsigned number)
{
    char text[96];
    size_t size = 0;
    for (unsigned i = 0, turn = random_below(INDEX); i < INDEX; i++)
        size += (size_t)spell_part(text + size, sizeof text - size, number, (i + turn) % INDEX);
    const canon_device *spec = NULL;
    EXPECT_OK(canon_device_parse(context, CANON_DIALECT_RUNTIME, (canon_bytes){text, size}, &spec, NULL));
    check_spec(spec, number);
    return spec;
}

void specs_merge_any(canon_context *context, unsigned limit)
{
    unsigned scope = random_below(limit), node = random_below(limit);
    const canon_merger *merger = canon_device_merger(parse(context, scope));
    const canon_device *merged = NULL;
    EXPECT_OK(canon_merger_apply(merger, parse(context, node), &merged));
    check_spec(merged, merge_numbers(scope, node));
}

canon_context *specs_open_context(uint64_t max_memos)
{
    canon_context_options options = {
        .size = sizeof options, .allocator = counting_allocator, .max_device_memos = max_memos};
    canon_context *context = NULL;
    EXPECT_OK(canon_context_create(&options, &context));
    for (unsigned number = 0; number < SPEC_COUNT; number++)
        STORE(&specs_seen[number], NULL);
    return context;
}
