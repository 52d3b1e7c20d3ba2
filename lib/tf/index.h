/* Comparing byte strings, and finding a number by name. */
#ifndef CANON_TF_INDEX_H
#define CANON_TF_INDEX_H

#include "job.h"

#define NONE SIZE_MAX

int compare_bytes(canon_bytes a, canon_bytes b);
bool starts_with(canon_bytes bytes, const char *prefix);
bool equals_text(canon_bytes bytes, const char *text);

/* The line of `offset`, from 1. */
size_t line_of(canon_bytes text, size_t offset);

static inline canon_bytes bytes_from(canon_bytes bytes, size_t start)
{
    return start ? (canon_bytes){bytes.data + start, bytes.size - start} : bytes;
}

struct indexed {
    canon_bytes name;
    size_t number;
};

/* Zero it, add the names, which are borrowed, and sort it. */
struct index {
    struct buffer entries;
    size_t count;
};

void index_add(struct job *job, struct index *index, canon_bytes name, size_t number);

/* By name and then by number. Returns an entry whose name is also the one before's, or NULL. */
const struct indexed *index_sort(struct index *index);

static inline const struct indexed *index_at(const struct index *index, size_t place)
{
    return (const struct indexed *)(const void *)index->entries.data + place;
}

/* The least number of `name`, or NONE. */
size_t index_find(const struct index *index, canon_bytes name);

#endif
