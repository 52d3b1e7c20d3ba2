/* Compiling and matching with PCRE2's JIT. Nothing here knows of SQLite or of a cache. */
#ifndef REGEXP_PATTERN_H
#define REGEXP_PATTERN_H

#include <stdbool.h>
#include <stddef.h>

#define PCRE2_CODE_UNIT_WIDTH 8
#include <pcre2.h>

enum {
    MOST_PATTERNS = 1024 /* that a cache keeps */
};

struct fault {
    bool out_of_memory; /* and so no fault of the pattern's */
    char message[256];
};

/* Both patterns and texts are UTF-8. Any number of threads may match one pattern at once. The caller frees it
 * with pcre2_code_free(). NULL on failure. */
pcre2_code *pattern_compile(const char *text, size_t size, struct fault *out_fault);
size_t pattern_bytes(const pcre2_code *pattern);

/* What one thread at a time needs to match. */
struct matcher;
struct matcher *matcher_create(void); /* or NULL */
void matcher_destroy(void *matcher);

/* 1 if the pattern is found in the text, 0 if it is not, and -1 on failure. */
int matcher_search(struct matcher *matcher, const pcre2_code *pattern, const char *text, size_t size,
                   struct fault *out_fault);

#endif
