/* `canon device` and `canon merge`. Both answer each case, a list of names, with one line. */
#include <string.h>

#include <canon/device.h>

#include "command.h"
#include "lines.h"

enum {
    OPTION_DIALECT,
    OPTION_SOFT
};

static const char *const dialects[] = {[CANON_DIALECT_PYTHON] = "python",
                                       [CANON_DIALECT_RUNTIME] = "runtime",
                                       [CANON_DIALECT_TORCH] = "torch",
                                       NULL};
/* PyTorch does not merge devices. */
static const char *const merge_dialects[] = {
    [CANON_DIALECT_PYTHON] = "python", [CANON_DIALECT_RUNTIME] = "runtime", NULL};
static const char none_scope[] = "<none>";

/* The answer to one case, as its names are added. */
struct answer {
    const struct invocation *invocation;
    size_t names;
    const canon_device *device; /* NULL before the first name */
    bool failed;                /* and the error has been printed */
};

static bool is_merge(const struct invocation *invocation)
{
    return invocation->command == &merge_command;
}

static canon_dialect dialect_of(const struct invocation *invocation)
{
    return (canon_dialect)invocation->choices[OPTION_DIALECT];
}

static bool is_none_scope(const struct invocation *invocation, canon_bytes name)
{
    return is_merge(invocation) && dialect_of(invocation) == CANON_DIALECT_PYTHON &&
           name.size == strlen(none_scope) && memcmp(name.data, none_scope, name.size) == 0;
}

static void merge_in(struct answer *answer, const canon_device *inner)
{
    const struct invocation *invocation = answer->invocation;
    canon_merge_mode mode = invocation->values[OPTION_SOFT] ? CANON_MERGE_SOFT : CANON_MERGE_STRICT;
    canon_error error;
    canon_status status =
        dialect_of(invocation) == CANON_DIALECT_PYTHON
            ? canon_merger_apply(canon_device_merger(answer->device), inner, &answer->device)
            : canon_device_merge(answer->device, inner, mode, &answer->device, &error);
    answer->failed = status != CANON_OK;
    if (answer->failed)
        printf("error: %s\n", status == CANON_CONFLICT ? error.message : canon_status_text(status));
}

static void add_name(struct answer *answer, canon_bytes name)
{
    const struct invocation *invocation = answer->invocation;
    if (answer->failed)
        return;
    answer->names++;
    if (is_none_scope(invocation, name)) {
        answer->device = NULL;
        return;
    }
    const canon_device *device = NULL;
    canon_error error;
    if (canon_device_parse(invocation->context, dialect_of(invocation), name, &device, &error) != CANON_OK) {
        answer->failed = true;
        if (is_merge(invocation))
            printf("error: name %zu, offset %zu: %s\n", answer->names, error.offset, error.message);
        else
            printf("error: offset %zu: %s\n", error.offset, error.message);
    } else if (answer->device) {
        merge_in(answer, device);
    } else {
        answer->device = device;
    }
}

/* Returns whether the case had an answer. */
static bool finish(const struct answer *answer)
{
    if (answer->failed)
        return false;
    canon_bytes name = {"", 0};
    canon_error error;
    if (answer->device &&
        canon_device_print(answer->device, dialect_of(answer->invocation), &name, &error) != CANON_OK) {
        printf("error: %s\n", error.message);
        return false;
    }
    puts(name.data);
    return true;
}

static bool answer_line(const struct invocation *invocation, canon_bytes line)
{
    if (line.size > LONGEST_LINE) {
        printf("error: the line is longer than %d bytes\n", LONGEST_LINE);
        return false;
    }
    struct answer answer = {.invocation = invocation};
    for (size_t start = 0, end = 0; start <= line.size; start = end + 1) {
        const char *tab = is_merge(invocation) ? memchr(line.data + start, '\t', line.size - start) : NULL;
        end = tab ? (size_t)(tab - line.data) : line.size;
        add_name(&answer, (canon_bytes){line.data + start, end - start});
    }
    return finish(&answer);
}

static enum exit_status answer_standard_input(const struct invocation *invocation)
{
    static struct lines lines;
    lines.stream = stdin;
    bool is_answered = true;
    /* Empty lines are cases only if another follows. */
    for (size_t empty = 0; !ferror(stdout) && lines_next(&lines);) {
        if (lines.size == 0) {
            empty++;
            continue;
        }
        for (; empty; empty--)
            is_answered &= answer_line(invocation, canon_text(""));
        is_answered &= answer_line(invocation, (canon_bytes){lines.text, lines.size});
    }
    if (*lines.error.message)
        return bad_input("cannot read standard input: %s", lines.error.message);
    return is_answered ? EXIT_OK : EXIT_BAD_INPUT;
}

static enum exit_status answer_operands(const struct invocation *invocation)
{
    size_t names_per_case = is_merge(invocation) ? invocation->operand_count : 1;
    enum exit_status status = EXIT_OK;
    for (size_t first = 0; first < invocation->operand_count; first += names_per_case) {
        struct answer answer = {.invocation = invocation};
        for (size_t i = first; i < first + names_per_case; i++)
            add_name(&answer, canon_text(invocation->operands[i]));
        if (!finish(&answer))
            status = EXIT_BAD_INPUT;
    }
    return status;
}

static enum exit_status run(const struct invocation *invocation)
{
    if (invocation->values[OPTION_SOFT] && dialect_of(invocation) != CANON_DIALECT_RUNTIME)
        return bad_usage(invocation->command,
                         "--soft needs --dialect runtime: in the python dialect nothing conflicts");
    return invocation->operand_count ? answer_operands(invocation) : answer_standard_input(invocation);
}

const struct command device_command = {
    .name = "device",
    .summary = "print the canonical form of device names",
    .usage = "[--dialect python|runtime|torch] [NAME...]",
    .help = "Prints one line for each NAME: its canonical form, or \"error: \" and the cause.\n"
            "Without a NAME, reads one from each line of standard input.\n"
            "\n"
            "Options:\n"
            "  --dialect python   read names as tf.DeviceSpec does (the default)\n"
            "  --dialect runtime  read names as TensorFlow's C++ runtime does\n"
            "  --dialect torch    read and print names as torch.device does\n"
            "\n"
            "Examples:\n"
            "  canon device gpu:0                  prints /device:GPU:0\n"
            "  canon device /task:1/job:ps         prints /job:ps/task:1\n"
            "  canon device --dialect torch xpu:1  prints xpu:1\n"
            "  canon device --dialect runtime < names.txt\n",
    .options = {[OPTION_DIALECT] = {.name = "dialect", .has_value = true, .choices = dialects}},
    .run = run,
};

const struct command merge_command = {
    .name = "merge",
    .summary = "merge device scopes, outermost first",
    .usage = "[--dialect python|runtime] [--soft] [OUTER... INNER]",
    .help = "Prints the device that the names give together, or \"error: \" and the cause.\n"
            "Without names, reads one case from each line of standard input, its names\n"
            "separated by tabs.\n"
            "\n"
            "Options:\n"
            "  --dialect python   nest the names as tf.device scopes (the default): an inner\n"
            "                     field wins, and the scope <none> hides those before it\n"
            "  --dialect runtime  join the names as constraints, from left to right: a field\n"
            "                     with two values is an error\n"
            "  --soft             in the runtime dialect, drop a device type or index that\n"
            "                     has two values\n"
            "\n"
            "Examples:\n"
            "  canon merge /job:ps/gpu:0 /gpu:1                    prints /job:ps/device:GPU:1\n"
            "  canon merge /job:ps '<none>' /gpu:1                 prints /device:GPU:1\n"
            "  canon merge --dialect runtime --soft /gpu:0 /gpu:1  prints /device:GPU:*\n",
    .options = {[OPTION_DIALECT] = {.name = "dialect", .has_value = true, .choices = merge_dialects},
                [OPTION_SOFT] = {.name = "soft"}},
    .run = run,
};
