/* The `canon` program: picks a command by name. */
#include <errno.h>
#include <stdio.h>
#include <string.h>

#include "command.h"

static const struct command *const commands[] = {
    &device_command,
    &merge_command,
    &keys_command,
    &functions_command,
    &compact_command,
#ifdef CANON_HAS_STORE
    &store_command,
#endif
    NULL,
};

static void print_help(FILE *stream)
{
    (void)fputs("Usage: canon COMMAND [OPTION...] [ARGUMENT...]\n"
                "       canon --help | --version\n"
                "\n"
                "Commands:\n",
                stream);
    for (const struct command *const *command = commands; *command; command++)
        (void)fprintf(stream, "  %-10s %s\n", (*command)->name, (*command)->summary);
    (void)fputs("\n"
                "Examples:\n"
                "  canon device gpu:0\n"
                "  canon merge /job:worker/gpu:0 /task:3\n"
                "  canon keys graph.pb\n"
                "  canon compact --help\n"
                "\n"
                "Exit status: 0 for success, 1 for bad input, 2 for bad usage.\n",
                stream);
}

static enum exit_status dispatch(int argc, char **argv)
{
    if (argc < 2) {
        print_help(stderr);
        return EXIT_BAD_USAGE;
    }
    const char *word = argv[1];
    if (strcmp(word, "--help") == 0 || strcmp(word, "-h") == 0) {
        print_help(stdout);
        return EXIT_OK;
    }
    if (strcmp(word, "--version") == 0)
        return print_version();
    for (const struct command *const *command = commands; *command; command++)
        if (strcmp(word, (*command)->name) == 0)
            return command_run(*command, argc - 1, argv + 1);
    if (word[0] == '-')
        return bad_usage(NULL, "expected a command before '%s'", word);
    return bad_usage(NULL, "unknown command '%s'", word);
}

int main(int argc, char **argv)
{
    enum exit_status status = dispatch(argc, argv);
    /* After an earlier failure, errno is that write's as long as the command stopped soon after it. */
    if (fflush(stdout) != 0 || ferror(stdout))
        status = bad_input("cannot write to standard output: %s", strerror(errno));
    return (int)status;
}
