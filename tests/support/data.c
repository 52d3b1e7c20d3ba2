#include "support/data.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

char *read_whole_file(const char *path, size_t *out_size)
{
    FILE *file = fopen(path, "rb");
    if (!file || fseek(file, 0, SEEK_END) != 0) {
        perror(path);
        abort();
    }
    size_t size = (size_t)ftell(file);
    char *data = calloc(size + 1, 1);
    if (!data || fseek(file, 0, SEEK_SET) != 0 || fread(data, 1, size, file) != size)
        abort();
    fclose(file);
    if (out_size)
        *out_size = size;
    return data;
}

char *take_until(char **rest, char separator)
{
    char *part = *rest, *end = part ? strchr(part, separator) : NULL;
    if (end)
        *end++ = '\0';
    *rest = end;
    return part;
}

bool same_bytes(canon_bytes a, canon_bytes b)
{
    return a.size == b.size && (a.size == 0 || memcmp(a.data, b.data, a.size) == 0);
}

void check_text(canon_bytes bytes, const char *text, const char *file, int line)
{
    if (same_bytes(bytes, canon_text(text)))
        return;
    print_error("found    %.*s\nexpected %s\n", (int)bytes.size, bytes.size ? bytes.data : "", text);
    _fail(file, line);
}

void check_contains(const char *text, const char *part, const char *file, int line)
{
    if (strstr(text, part))
        return;
    print_error("\"%s\" is not in \"%s\"\n", part, text);
    _fail(file, line);
}

unsigned random_below(uint64_t *state, unsigned limit)
{
    *state = *state * UINT64_C(6364136223846793005) + UINT64_C(1442695040888963407);
    return (unsigned)((*state >> 32) * limit >> 32);
}
