#include <inttypes.h>

#include "key/sort.h"
#include "text/print.h"

enum {
    LONG_LIST = 30, /* TensorFlow shortens a list of this length, */
    LIST_END = 5    /* to this much of each end */
};

size_t pieces_count(const struct printer *printer)
{
    return printer->pieces.size / sizeof(struct piece);
}

void pieces_push(struct printer *printer, struct piece piece)
{
    piece.end = printer->text.size;
    struct piece *top = buffer_extend(&printer->pieces, sizeof *top);
    if (top)
        *top = piece;
}

int pieces_compare_whole(const char *text, const struct piece *a, const struct piece *b)
{
    return bytes_compare((canon_bytes){text + a->start, a->end - a->start},
                         (canon_bytes){text + b->start, b->end - b->start});
}

struct piece_order {
    const char *text;
    const struct piece *pieces;
    piece_compare *compare;
};

static int compare_pieces(const void *items, uint32_t a, uint32_t b)
{
    const struct piece_order *order = items;
    return order->compare(order->text, &order->pieces[a], &order->pieces[b]);
}

void pieces_join_sorted(struct printer *printer, size_t first, piece_compare *compare, const char *separator)
{
    size_t count = pieces_count(printer) - first;
    uint32_t *numbers = count ? buffer_extend(&printer->pieces, count * sizeof *numbers) : NULL;
    if (numbers && !printer->text.failed) {
        const struct piece *pieces = (const struct piece *)(const void *)printer->pieces.data + first;
        size_t end = printer->text.size;
        sort_numbers(numbers, count, compare_pieces,
                     &(struct piece_order){printer->text.data, pieces, compare});
        for (size_t i = 0; i < count; i++) {
            print_text(printer, i ? separator : "");
            buffer_repeat(&printer->text, pieces[numbers[i]].start, pieces[numbers[i]].end);
        }
        buffer_erase(&printer->text, pieces[0].start, end);
    }
    printer->pieces.size = first * sizeof(struct piece);
}

static void print_func(struct printer *printer, const canon_func *func, enum position position)
{
    print_raw(printer, func->name);
    if (func->attr_count == 0 && position != POSITION_LISTED)
        return;
    print_text(printer, "[");
    size_t first = pieces_count(printer);
    size_t enough = printer->enough;
    size_t room = printer_wants_more(printer) ? enough - printer->text.size : 0;
    for (size_t i = 0; i < func->attr_count; i++) {
        /* Any entry may sort first, so each gets all the room. */
        struct piece piece = {.start = printer->text.size};
        if (enough != SIZE_MAX)
            printer->enough = piece.start + room;
        print_raw(printer, func->attrs[i].name);
        print_text(printer, "=");
        print_value(printer, &func->attrs[i].value, position == POSITION_TOP ? POSITION_INNER : position);
        pieces_push(printer, piece);
    }
    printer->enough = enough;
    pieces_join_sorted(printer, first, pieces_compare_whole, ", ");
    print_text(printer, "]");
}

static size_t count_kind(canon_list list, canon_kind kind)
{
    size_t count = 0;
    for (size_t i = 0; i < list.count; i++)
        count += list.items[i].kind == kind;
    return count;
}

/* The items of one kind, or all of them. */
struct selection {
    canon_list list;
    canon_kind kind; /* CANON_KIND_UNSET for all */
    size_t count;
};

/* Of a list that holds several kinds, TensorFlow prints one. */
static struct selection select_for_tf(canon_list list)
{
    static const canon_kind kinds[] = {CANON_KIND_STRING, CANON_KIND_INT,   CANON_KIND_FLOAT,
                                       CANON_KIND_BOOL,   CANON_KIND_DTYPE, CANON_KIND_SHAPE,
                                       CANON_KIND_TENSOR, CANON_KIND_FUNC};
    for (size_t i = 0; i < COUNT_OF(kinds); i++) {
        size_t count = count_kind(list, kinds[i]);
        if (count)
            return (struct selection){list, kinds[i], count};
    }
    return (struct selection){list, CANON_KIND_UNSET, list.count};
}

static bool is_selected(struct selection selection, size_t i)
{
    return selection.kind == CANON_KIND_UNSET || selection.list.items[i].kind == selection.kind;
}

static void print_items(struct printer *printer, struct selection selection, enum position position)
{
    const char *separator = "";
    for (size_t i = 0; i < selection.list.count && printer_wants_more(printer); i++) {
        if (!is_selected(selection, i))
            continue;
        print_text(printer, separator);
        print_value(printer, &selection.list.items[i], position);
        separator = ", ";
    }
}

/* Prints every item, for the hash, and then keeps the two ends. */
static void print_long_tf_list(struct printer *printer, struct selection selection)
{
    struct buffer *text = &printer->text;
    struct piece kept[2 * LIST_END] = {{0}};
    size_t start = text->size;
    for (size_t i = 0, done = 0, keeping = 0; i < selection.list.count; i++) {
        if (!is_selected(selection, i))
            continue;
        print_text(printer, done ? "," : "");
        size_t item_start = text->size;
        print_value(printer, &selection.list.items[i], POSITION_LISTED);
        if (done < LIST_END || done >= selection.count - LIST_END)
            kept[keeping++] = (struct piece){.start = item_start, .end = text->size};
        done++;
    }
    if (text->failed)
        return;
    size_t end = text->size;
    uint64_t hash = printer->fingerprint64(text->data + start, end - start);
    for (size_t i = 0; i < COUNT_OF(kept); i++) {
        print_text(printer, i == 0 ? "[" : i == LIST_END ? ", ..., " : ", ");
        buffer_repeat(text, kept[i].start, kept[i].end);
    }
    print_format(printer, "]{attr_hash=%" PRIu64 "}", hash);
    buffer_erase(text, start, end);
}

static void print_list(struct printer *printer, canon_list list, enum position position)
{
    struct selection selection = {list, CANON_KIND_UNSET, list.count};
    size_t dtypes = position < POSITION_LISTED ? count_kind(list, CANON_KIND_DTYPE) : 0;
    if (dtypes && (dtypes == list.count || printer_is_tf(printer))) {
        print_text(printer, "{");
        print_items(printer, (struct selection){list, CANON_KIND_DTYPE, dtypes}, position);
        print_text(printer, "}");
        return;
    }
    if (printer_is_tf(printer))
        selection = select_for_tf(list);
    if (printer_is_tf(printer) && selection.count >= LONG_LIST) {
        print_long_tf_list(printer, selection);
        return;
    }
    print_text(printer, "[");
    print_items(printer, selection, position == POSITION_ARGUMENT ? position : POSITION_LISTED);
    print_text(printer, "]");
}

static void print_tuple(struct printer *printer, canon_list list)
{
    print_text(printer, "(");
    print_items(printer, (struct selection){list, CANON_KIND_UNSET, list.count}, POSITION_ARGUMENT);
    print_text(printer, ")");
}

static void print_dict(struct printer *printer, canon_list list)
{
    print_text(printer, "{");
    for (size_t i = 0; i < list.count && printer_wants_more(printer); i++) {
        print_text(printer, i == 0 ? "" : i % 2 ? ": " : ", ");
        print_value(printer, &list.items[i], POSITION_ARGUMENT);
    }
    print_text(printer, "}");
}

/* In hexadecimal, which takes linear time. */
static void print_big_int(struct printer *printer, canon_bytes number)
{
    const uint8_t *bytes = (const uint8_t *)number.data;
    bool negative = bytes[number.size - 1] & 0x80;
    size_t lowest = 0; /* the last byte that negation carries into */
    while (negative && bytes[lowest] == 0)
        lowest++;
    print_text(printer, negative ? "-0x" : "0x");
    bool begun = false;
    for (size_t i = number.size; i-- > 0 && printer_wants_more(printer);) {
        uint8_t byte = negative ? (uint8_t)(~bytes[i] + (i <= lowest)) : bytes[i];
        if (begun || byte)
            print_format(printer, "%0*x", begun ? 2 : 1, byte);
        begun |= byte != 0;
    }
}

static void print_string(struct printer *printer, canon_bytes string, enum position position)
{
    if (position == POSITION_TOP && printer_is_tf(printer)) {
        print_format(printer, "%" PRIu64, printer->fingerprint64(string.data, string.size));
        return;
    }
    print_text(printer, position == POSITION_ARGUMENT ? "b" : "");
    print_quoted(printer, string);
}

static void print_argument_only(struct printer *printer, const canon_value *value)
{
    switch (value->kind) {
    case CANON_KIND_TEXT:
        print_text(printer, "\"");
        print_utf8_escaped(printer, value->string);
        print_text(printer, "\"");
        break;
    case CANON_KIND_BIG_INT:
        print_big_int(printer, value->string);
        break;
    case CANON_KIND_TENSOR_SPEC:
        print_dtype(printer, value->tensor->dtype);
        print_shape(printer, value->tensor->shape);
        break;
    case CANON_KIND_TUPLE:
        print_tuple(printer, value->list);
        break;
    case CANON_KIND_DICT:
        print_dict(printer, value->list);
        break;
    case CANON_KIND_RECORD:
    case CANON_KIND_OBJECT:
        print_utf8_escaped(printer, value->record->name);
        print_tuple(printer, value->record->fields);
        break;
    default:
        print_text(printer, "none");
    }
}

/* Among arguments, 1.0 must not read as 1. */
static void print_double_value(struct printer *printer, double number, enum position position)
{
    const struct buffer *text = &printer->text;
    size_t at = text->size;
    print_double(printer, number);
    while (at < text->size && strchr("-0123456789", text->data[at]))
        at++;
    if (position == POSITION_ARGUMENT && at == text->size)
        print_text(printer, ".0");
}

void print_value(struct printer *printer, const canon_value *value, enum position position)
{
    switch (value->kind) {
    case CANON_KIND_UNSET:
        print_text(printer, "<Unknown AttrValue type>");
        break;
    case CANON_KIND_INT:
        print_format(printer, "%" PRId64, value->i);
        break;
    case CANON_KIND_UINT:
        print_format(printer, "%" PRIu64, value->u);
        break;
    case CANON_KIND_FLOAT:
        print_float(printer, value->f);
        break;
    case CANON_KIND_DOUBLE:
        print_double_value(printer, value->d, position);
        break;
    case CANON_KIND_BOOL:
        print_text(printer, value->b ? "true" : "false");
        break;
    case CANON_KIND_DTYPE:
        (position == POSITION_LISTED ? print_dtype_enum : print_dtype)(printer, value->dtype);
        break;
    case CANON_KIND_TOKEN:
        print_format(printer, "<token 0x%" PRIx64 ">", value->token);
        break;
    case CANON_KIND_STRING:
        print_string(printer, value->string, position);
        break;
    case CANON_KIND_PLACEHOLDER:
        print_text(printer, "$");
        print_raw(printer, value->string);
        break;
    case CANON_KIND_SHAPE:
        print_shape(printer, value->shape);
        break;
    case CANON_KIND_TENSOR:
        print_tensor(printer, value->tensor);
        break;
    case CANON_KIND_LIST:
        print_list(printer, value->list, position);
        break;
    case CANON_KIND_FUNC:
        print_func(printer, value->func, position);
        break;
    default:
        print_argument_only(printer, value);
    }
}
