#include "command.h"

#include <getopt.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>

/* What getopt_long() returns for a long option: a command's own follow OPTION_FIRST, clear of any letter. */
enum {
    OPTION_HELP = 256,
    OPTION_VERSION,
    OPTION_FIRST
};

struct getopt_tables {
    struct option names[MAX_OPTIONS + 3];
    char letters[sizeof ":h" + MAX_OPTIONS * sizeof "o:"];
};

__attribute__((format(printf, 1, 0))) static void complain(const char *format, va_list arguments)
{
    (void)fflush(stdout); /* keeps the order where both streams go to one place */
    (void)fputs("canon: ", stderr);
    (void)vfprintf(stderr, format, arguments);
    (void)fputc('\n', stderr);
}

enum exit_status bad_input(const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    complain(format, arguments);
    va_end(arguments);
    return EXIT_BAD_INPUT;
}

enum exit_status bad_usage(const struct command *command, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    complain(format, arguments);
    va_end(arguments);
    if (command)
        (void)fprintf(stderr, "Usage: canon %s %s\nTry 'canon %s --help'.\n", command->name, command->usage,
                      command->name);
    else
        (void)fputs("Try 'canon --help'.\n", stderr);
    return EXIT_BAD_USAGE;
}

enum exit_status print_version(void)
{
    printf("canon %s\n", canon_version());
    return EXIT_OK;
}

static struct getopt_tables getopt_tables(const struct command *command)
{
    struct getopt_tables tables = {
        {{"help", no_argument, NULL, OPTION_HELP}, {"version", no_argument, NULL, OPTION_VERSION}}, ":h"};
    char *letter = strchr(tables.letters, '\0');
    for (int i = 0; i < MAX_OPTIONS && command->options[i].name; i++) {
        const struct command_option *option = &command->options[i];
        tables.names[i + 2] = (struct option){
            option->name, option->has_value ? required_argument : no_argument, NULL, OPTION_FIRST + i};
        if (option->letter)
            *letter++ = option->letter;
        if (option->letter && option->has_value)
            *letter++ = ':';
    }
    return tables;
}

/* `code` is what getopt_long() returned for one of the command's own options. */
static enum exit_status take_option(struct invocation *invocation, int code, const char *value)
{
    const struct command_option *option = invocation->command->options;
    int place = 0;
    for (; option->letter != code && OPTION_FIRST + place != code; option++)
        place++;
    invocation->values[place] = value ? value : "";
    if (!option->choices)
        return EXIT_OK;

    char listed[128] = "";
    for (size_t i = 0; option->choices[i]; i++) {
        invocation->choices[place] = i;
        if (strcmp(invocation->values[place], option->choices[i]) == 0)
            return EXIT_OK;
        size_t used = strlen(listed);
        const char *joint = option->choices[i + 1] ? ", " : " or ";
        (void)snprintf(listed + used, sizeof listed - used, "%s%s", i ? joint : "", option->choices[i]);
    }
    return bad_usage(invocation->command, "--%s is %s, not '%s'", option->name, listed,
                     invocation->values[place]);
}

/* `word` is the last argument that getopt_long() has finished with. */
static enum exit_status refuse_option(const struct command *command, int code, const char *word)
{
    if (code == ':')
        return bad_usage(command, "option '%s' needs a value", word);
    if (optopt >= OPTION_HELP)
        return bad_usage(command, "option '%.*s' takes no value", (int)strcspn(word, "="), word);
    if (optopt)
        return bad_usage(command, "unknown option '-%c'", optopt);
    return bad_usage(command, "unknown option '%s'", word);
}

static enum exit_status run_in_context(struct invocation *invocation)
{
    /* A command ends with its input, so it needs no guard against endless devices. */
    canon_context_options options = {.size = sizeof options, .max_devices = CANON_UNLIMITED};
    canon_status status = canon_context_create(&options, &invocation->context);
    if (status != CANON_OK)
        return bad_input("%s", canon_status_text(status));
    enum exit_status result = invocation->command->run(invocation);
    (void)canon_context_destroy(invocation->context);
    return result;
}

enum exit_status command_run(const struct command *command, int argc, char **argv)
{
    struct invocation invocation = {.command = command};
    struct getopt_tables tables = getopt_tables(command);
    for (int code = 0; (code = getopt_long(argc, argv, tables.letters, tables.names, NULL)) != -1;) {
        if (code == 'h' || code == OPTION_HELP) {
            printf("Usage: canon %s %s\n\n%s", command->name, command->usage, command->help);
            return EXIT_OK;
        }
        if (code == OPTION_VERSION)
            return print_version();
        if (code == '?' || code == ':')
            return refuse_option(command, code, argv[optind - 1]);
        if (take_option(&invocation, code, optarg) != EXIT_OK)
            return EXIT_BAD_USAGE;
    }
    invocation.operands = argv + optind;
    invocation.operand_count = (size_t)(argc - optind);
    return run_in_context(&invocation);
}
