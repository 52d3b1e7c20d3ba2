#include "warnings.h"

#include <stdio.h>
#include <string.h>

enum {
    MOST_WARNINGS = 100,
    MOST_OF_A_CAUSE = 10
};

const canon_error *warnings_at(const struct warnings *warnings, size_t index)
{
    bool exists = index < warnings->items.size / sizeof(canon_error);
    return exists ? (const canon_error *)(const void *)warnings->items.data + index : NULL;
}

static bool has_room_for(const struct warnings *warnings, const char *cause)
{
    if (warnings_at(warnings, MOST_WARNINGS - 1))
        return false;
    size_t alike = 0;
    const canon_error *warning = NULL;
    for (size_t i = 0; (warning = warnings_at(warnings, i)); i++)
        alike += strcmp(strchr(warning->message, ',') + strlen(", "), cause) == 0;
    return alike < MOST_OF_A_CAUSE;
}

void warnings_add(struct job *job, struct warnings *warnings, size_t offset, size_t line, const char *cause)
{
    if (!has_room_for(warnings, cause)) {
        warnings->left_out++;
        return;
    }
    canon_error warning = {.offset = offset};
    (void)snprintf(warning.message, sizeof warning.message, "on line %zu, %s", line, cause);
    buffer_add(job, &warnings->items, &warning, sizeof warning);
}

void warnings_finish(struct job *job, struct warnings *warnings)
{
    if (!warnings->left_out)
        return;
    canon_error last = {0};
    (void)snprintf(last.message, sizeof last.message, "the list of warnings leaves out %zu more",
                   warnings->left_out);
    buffer_add(job, &warnings->items, &last, sizeof last);
}

struct warnings warnings_copy(struct job *job, const struct warnings *warnings)
{
    struct warnings copy = {.left_out = warnings->left_out};
    buffer_add(job, &copy.items, warnings->items.data, warnings->items.size);
    return copy;
}
