/* What the commands of `canon` share. A command is a `struct command` in main.c's table. Its options,
 * --help, --version, its context and the check that its output was written are handled for it. */
#ifndef CANON_TOOLS_COMMAND_H
#define CANON_TOOLS_COMMAND_H

#include <canon/context.h>

enum exit_status {
    EXIT_OK = 0,
    EXIT_BAD_INPUT = 1, /* or any other failure of the work itself */
    EXIT_BAD_USAGE = 2
};

enum {
    MAX_OPTIONS = 8
};

struct command_option {
    const char *name; /* without the dashes */
    char letter;      /* or 0 */
    bool has_value;
    const char *const *choices; /* if the value is one of a list: that list, ended by NULL */
};

struct invocation {
    const struct command *command;
    canon_context *context;
    char **operands;
    size_t operand_count;
    /* By the option's place in the command: its last value, "" for a flag, or NULL if it was not given. */
    const char *values[MAX_OPTIONS];
    size_t choices[MAX_OPTIONS]; /* the value's place among the option's choices; 0 if it was not given */
};

struct command {
    const char *name;
    const char *summary; /* one line, for `canon --help` */
    const char *usage;   /* what follows `canon NAME` */
    const char *help;    /* description, options and examples */
    struct command_option options[MAX_OPTIONS];
    enum exit_status (*run)(const struct invocation *invocation);
};

extern const struct command device_command, merge_command, keys_command, functions_command, compact_command;
extern const struct command store_command;

/* `argv[0]` is the command's name. */
enum exit_status command_run(const struct command *command, int argc, char **argv);

enum exit_status print_version(void);

/* Each writes "canon: " and a line to standard error, and returns the status that it is named for.
 * `command`, whose usage is then shown, may be NULL. */
__attribute__((format(printf, 1, 2))) enum exit_status bad_input(const char *format, ...);
__attribute__((format(printf, 2, 3))) enum exit_status bad_usage(const struct command *command,
                                                                 const char *format, ...);

#endif
