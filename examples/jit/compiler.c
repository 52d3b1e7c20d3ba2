#include "compiler.h"

#include <dlfcn.h>
#include <spawn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#define OPTIMIZE "-O2"
#define SOURCE                                                                      \
    "void run(const float *a, const float *b, float *out) {\n"                      \
    "    enum { ROWS = %ld, COLUMNS = %ld };\n"                                     \
    "    for (int r = 0; r < ROWS; r++)\n"                                          \
    "        for (int c = 0; c < COLUMNS; c++)\n"                                   \
    "            out[r * COLUMNS + c] = a[r * COLUMNS + c] * COLUMNS + b[c] - r;\n" \
    "}\n"

/* Runs a program with the two files as its input and output. */
static bool run_program(char *const *arguments, int input, int output)
{
    posix_spawn_file_actions_t actions;
    if (posix_spawn_file_actions_init(&actions) != 0)
        return false;
    pid_t child;
    int status = 0;
    bool ran = posix_spawn_file_actions_adddup2(&actions, input, STDIN_FILENO) == 0 &&
               posix_spawn_file_actions_adddup2(&actions, output, STDOUT_FILENO) == 0 &&
               posix_spawnp(&child, arguments[0], &actions, NULL, arguments, environ) == 0 &&
               waitpid(child, &status, 0) == child;
    posix_spawn_file_actions_destroy(&actions);
    return ran && status == 0;
}

bool compiler_describe(char *out, size_t size)
{
    int text = memfd_create("compiler", MFD_CLOEXEC);
    bool ran = text >= 0 && run_program((char *[]){"cc", "-dumpmachine", NULL}, text, text) &&
               run_program((char *[]){"cc", "--version", NULL}, text, text) &&
               dprintf(text, "%s\n%s", OPTIMIZE, SOURCE) > 0;
    ssize_t got = ran ? pread(text, out, size - 1, 0) : 0;
    out[got > 0 ? got : 0] = '\0';
    close(text);
    return got > 0;
}

struct kernel *kernel_compile(long rows, long columns)
{
    int source = memfd_create("source", MFD_CLOEXEC), object = memfd_create("object", MFD_CLOEXEC);
    char *arguments[] = {"cc",  OPTIMIZE, "-shared", "-fPIC",           "-nostdlib",
                         "-xc", "-",      "-o",      "/proc/self/fd/1", NULL};
    struct kernel *kernel = NULL;
    if (source >= 0 && object >= 0 && dprintf(source, SOURCE, rows, columns) > 0 &&
        lseek(source, 0, SEEK_SET) == 0 && run_program(arguments, source, object)) {
        size_t size = (size_t)lseek(object, 0, SEEK_END);
        void *image = mmap(NULL, size, PROT_READ, MAP_PRIVATE, object, 0);
        if (image != MAP_FAILED) {
            kernel = kernel_load(image, size);
            munmap(image, size);
        }
    }
    close(source);
    close(object);
    return kernel;
}

struct kernel *kernel_load(const void *image, size_t size)
{
    struct kernel *kernel = calloc(1, sizeof *kernel + size);
    if (!kernel)
        return NULL;
    kernel->size = size;
    memcpy(kernel->image, image, size);

    /* The file stays open, or the next would get its path, and dlopen() would return this library again. */
    kernel->file = memfd_create("kernel", MFD_CLOEXEC);
    char path[32];
    snprintf(path, sizeof path, "/proc/self/fd/%d", kernel->file);
    if (kernel->file >= 0 && write(kernel->file, image, size) == (ssize_t)size)
        kernel->library = dlopen(path, RTLD_NOW | RTLD_LOCAL);
    void *run = kernel->library ? dlsym(kernel->library, "run") : NULL;
    if (!run) {
        kernel_free(kernel);
        return NULL;
    }
    memcpy(&kernel->run, &run, sizeof run);
    return kernel;
}

void kernel_free(struct kernel *kernel)
{
    if (kernel->library)
        dlclose(kernel->library);
    close(kernel->file);
    free(kernel);
}
