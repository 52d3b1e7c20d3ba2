/* Reading the files in tests/data, comparing bytes, and seeded random numbers. */
#ifndef CANON_TESTS_DATA_H
#define CANON_TESTS_DATA_H

#include "support/fixture.h"

#define COUNT(array) (sizeof(array) / sizeof((array)[0]))

/* Followed by a NUL. The caller frees it. `out_size` may be NULL. */
char *read_whole_file(const char *path, size_t *out_size);

/* Ends `*rest` at its first `separator`, returns that part, and steps past it. After the last, `*rest` is
 * NULL. */
char *take_until(char **rest, char separator);

bool same_bytes(canon_bytes a, canon_bytes b);

#define assert_text(bytes, text) check_text(bytes, text, __FILE__, __LINE__)
#define assert_contains(text, part) check_contains(text, part, __FILE__, __LINE__)
void check_text(canon_bytes bytes, const char *text, const char *file, int line);
void check_contains(const char *text, const char *part, const char *file, int line);

unsigned random_below(uint64_t *state, unsigned limit);

#endif
