/* How two keys differ, in words. */
#ifndef CANON_LIB_TEXT_DIFFERENCES_H
#define CANON_LIB_TEXT_DIFFERENCES_H

#include <canon/key.h>

/* For two results of key_decode() with one name: how far apart they are, 0 if they are equal. That goes by
 * the number of places in which they differ, and then by how much of their `bytes` does. With a `capacity`,
 * `text` gets one line on the first place: "attr shape, dimension 1: 129, but 128 is cached". */
size_t key_differences(const canon_key *wanted, const canon_key *cached, char *text, size_t capacity);

#endif
