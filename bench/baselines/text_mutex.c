/* The usual design, done well: print each attr into stack buffers, sort, join, and look the text up under a
 * mutex. As in TensorFlow, a tensor shows three elements and a long string its hash, so the text is short but
 * can confuse two requests. A float shows its bits, which is much quicker than decimal. */
#include "baselines/flat.h"
#include "baselines/locked.h"
#include "baselines/text.h"
#include "node_loops.h"

enum {
    LONGEST_KEY = 1 << 16,
    MOST_ATTRS = 128,
    LONG_STRING = 80,
    SHOWN_ELEMENTS = 3
};

static uintptr_t *text_numbers; /* by a key's number: the number of the first key with its text */
static size_t distinct_texts;

static void put_string(struct text *text, canon_bytes string)
{
    PUT(text, "\"");
    if (string.size < LONG_STRING)
        put(text, string);
    else
        put_integer(text, (int64_t)hash_text(string));
    PUT(text, "\"");
}

static void put_shape(struct text *text, canon_shape shape)
{
    if (shape.rank < 0)
        PUT(text, "?");
    PUT(text, "[");
    for (int64_t i = 0; i < shape.rank; i++) {
        put_integer(text, shape.dims[i]);
        PUT(text, ",");
    }
    PUT(text, "]");
}

static void put_tensor(struct text *text, const canon_tensor *tensor)
{
    PUT(text, "Tensor<");
    put_integer(text, tensor->dtype);
    put_shape(text, tensor->shape);
    size_t width = canon_dtype_width(tensor->dtype), shown = 1;
    size_t stored = width ? tensor->content.size / width : tensor->string_count;
    for (int64_t i = 0; i < tensor->shape.rank; i++)
        shown = shown * (size_t)tensor->shape.dims[i] < SHOWN_ELEMENTS ? shown * (size_t)tensor->shape.dims[i]
                                                                       : SHOWN_ELEMENTS;
    for (size_t i = 0; i < shown; i++) {
        size_t at = i < stored ? i : stored - 1;
        int64_t bits = 0;
        if (width && stored)
            memcpy(&bits, tensor->content.data + at * width, width < sizeof bits ? width : sizeof bits);
        if (width)
            put_integer(text, bits);
        else
            put_string(text, stored ? tensor->strings[at] : (canon_bytes){0});
        PUT(text, " ");
    }
    PUT(text, ">");
}

static void put_call(struct text *text, const canon_func *func, canon_bytes target);

static void put_value(struct text *text, const canon_value *value)
{
    switch (value->kind) {
    case CANON_KIND_UNSET:
        break;
    case CANON_KIND_BOOL:
        put(text, value->b ? (canon_bytes){"true", 4} : (canon_bytes){"false", 5});
        break;
    case CANON_KIND_FLOAT:
    case CANON_KIND_DTYPE:
        put(text, (canon_bytes){value->kind == CANON_KIND_FLOAT ? "f" : "t", 1});
        put_integer(text, value->dtype);
        break;
    case CANON_KIND_STRING:
    case CANON_KIND_PLACEHOLDER:
        put_string(text, value->string);
        break;
    case CANON_KIND_SHAPE:
        put_shape(text, value->shape);
        break;
    case CANON_KIND_TENSOR:
        put_tensor(text, value->tensor);
        break;
    case CANON_KIND_FUNC:
        put_call(text, value->func, (canon_bytes){0});
        break;
    case CANON_KIND_LIST:
        PUT(text, "{");
        for (size_t i = 0; i < value->list.count; i++) {
            put_value(text, &value->list.items[i]);
            PUT(text, ",");
        }
        PUT(text, "}");
        break;
    default:
        put_integer(text, value->i);
    }
}

static INLINE bool precedes(canon_bytes a, canon_bytes b)
{
    if (a.size && b.size && a.data[0] != b.data[0])
        return (uint8_t)a.data[0] < (uint8_t)b.data[0];
    int order = memcmp(a.data, b.data, a.size < b.size ? a.size : b.size);
    return order ? order < 0 : a.size < b.size;
}

/* Prints the entries into the far half of the room, and joins them in the near half. */
static void put_call(struct text *text, const canon_func *func, canon_bytes target)
{
    struct text scratch = {text->at + (text->end - text->at) / 2, text->end}, joined = {text->at, scratch.at};
    canon_bytes entries[MOST_ATTRS + 1];
    size_t attrs = func->attr_count < MOST_ATTRS ? func->attr_count : MOST_ATTRS,
           count = attrs + (target.size != 0);
    for (size_t i = 0; i < count; i++) {
        const char *start = scratch.at;
        put(&scratch, i < attrs ? func->attrs[i].name : (canon_bytes){"_target", 7});
        PUT(&scratch, "=");
        if (i < attrs)
            put_value(&scratch, &func->attrs[i].value);
        else
            put(&scratch, target);
        canon_bytes entry = {start, (size_t)(scratch.at - start)};
        size_t place = i;
        for (; place > 0 && precedes(entry, entries[place - 1]); place--)
            entries[place] = entries[place - 1];
        entries[place] = entry;
    }
    put(&joined, func->name);
    PUT(&joined, "[");
    for (size_t i = 0; i < count; i++) {
        put(&joined, entries[i]);
        PUT(&joined, ",");
    }
    PUT(&joined, "]");
    text->at = joined.at;
}

static INLINE canon_bytes print_key(const canon_key *key, char (*buffer)[LONGEST_KEY])
{
    struct text text = {*buffer, *buffer + LONGEST_KEY};
    put_call(&text, &(canon_func){key->name, key->attrs, key->attr_count},
             canon_device_name(key->target.spec));
    return (canon_bytes){*buffer, (size_t)(text.at - *buffer)};
}

/* The value of a confused key is accepted here, and reported through distinct_keys(). */
static INLINE uintptr_t fetch(struct lane *lane, const canon_key *key, uintptr_t value)
{
    char buffer[LONGEST_KEY];
    canon_key printed = {.bytes = print_key(key, &buffer)};
    uintptr_t found = locked_fetch(lane, &printed, hash_text(printed.bytes), value);
    return found == value || text_numbers[found] == text_numbers[value] ? value : 0;
}

static void open_text_mutex(const struct task *task)
{
    locked_open(task->context, 0);
    text_numbers = allocate(task->distinct_keys + 1, sizeof *text_numbers);
    struct flat texts = flat_make(64);
    for (size_t i = 0; i < task->length; i++) {
        static char buffer[LONGEST_KEY];
        const struct node *node = &task->nodes[i];
        canon_key key = describe(node, node->placed);
        uint64_t hash = hash_text(print_key(&key, &buffer));
        struct cell *cell = flat_find(&texts, hash, NULL, NULL);
        text_numbers[node->number] = cell->item ? (uintptr_t)cell->item : node->number;
        if (!cell->item)
            flat_fill(&texts, cell, hash, (void *)node->number);
    }
    distinct_texts = texts.count;
    free(texts.cells);
}

static void run_text_mutex(const struct task *task, struct lane *lane, size_t count)
{
    if (task->operation == OP_REPLAY)
        loop_nodes(OP_REPLAY, task, lane, count, locked_find_device, locked_merge, fetch);
    else
        loop_nodes(OP_INSTANTIATE, task, lane, count, locked_find_device, locked_merge, fetch);
}

static size_t count_texts(void)
{
    return distinct_texts;
}

/* A key that is printed beforehand is what `mutex` times as replay-prepared. */
const struct subject text_mutex_subject = {.operations = 1U << OP_REPLAY | 1U << OP_INSTANTIATE,
                                           .open = open_text_mutex,
                                           .run = run_text_mutex,
                                           .distinct_keys = count_texts};
