#include "index.h"

#include <stdlib.h>
#include <string.h>

int compare_bytes(canon_bytes a, canon_bytes b)
{
    size_t common = a.size < b.size ? a.size : b.size;
    int order = common ? memcmp(a.data, b.data, common) : 0;
    return order ? order : (a.size > b.size) - (a.size < b.size);
}

bool starts_with(canon_bytes bytes, const char *prefix)
{
    size_t size = strlen(prefix);
    return bytes.size >= size && (size == 0 || memcmp(bytes.data, prefix, size) == 0);
}

bool equals_text(canon_bytes bytes, const char *text)
{
    return bytes.size == strlen(text) && starts_with(bytes, text);
}

size_t line_of(canon_bytes text, size_t offset)
{
    size_t line = 1;
    for (size_t i = 0; i < offset; i++)
        line += text.data[i] == '\n';
    return line;
}

void index_add(struct job *job, struct index *index, canon_bytes name, size_t number)
{
    buffer_add(job, &index->entries, &(struct indexed){name, number}, sizeof(struct indexed));
    index->count++;
}

static int compare_entries(const void *first, const void *second)
{
    const struct indexed *a = first, *b = second;
    int order = compare_bytes(a->name, b->name);
    return order ? order : (a->number > b->number) - (a->number < b->number);
}

const struct indexed *index_sort(struct index *index)
{
    if (index->count > 1)
        qsort(index->entries.data, index->count, sizeof(struct indexed), compare_entries);
    for (size_t i = 1; i < index->count; i++)
        if (compare_bytes(index_at(index, i - 1)->name, index_at(index, i)->name) == 0)
            return index_at(index, i);
    return NULL;
}

size_t index_find(const struct index *index, canon_bytes name)
{
    size_t low = 0;
    for (size_t high = index->count; low < high;) {
        size_t middle = low + (high - low) / 2;
        if (compare_bytes(index_at(index, middle)->name, name) < 0)
            low = middle + 1;
        else
            high = middle;
    }
    bool found = low < index->count && compare_bytes(index_at(index, low)->name, name) == 0;
    return found ? index_at(index, low)->number : NONE;
}
