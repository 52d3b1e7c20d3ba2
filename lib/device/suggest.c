/* Guesses what a malformed name meant: mends the usual slips in each piece, and offers the result only if it
 * then parses. The offer is a canonical name, so it is right in both dialects. */
#include <stdio.h>

#include "base/hash.h"
#include "device/syntax.h"

enum {
    LONGEST_DRAFT = 160
};

struct draft {
    char text[LONGEST_DRAFT];
    size_t size; /* past the array if the text did not fit */
};

static void append(struct draft *draft, canon_bytes bytes)
{
    if (bytes.size && draft->size + bytes.size <= sizeof draft->text)
        memcpy(draft->text + draft->size, bytes.data, bytes.size);
    draft->size += bytes.size;
}

static canon_bytes skip(canon_bytes bytes, size_t count)
{
    return (canon_bytes){bytes.data + count, bytes.size - count};
}

static bool is_one_of(char c, const char *set)
{
    return c && strchr(set, c);
}

/* The start of `bytes`, up to the first character of `set`. */
static canon_bytes until(canon_bytes bytes, const char *set)
{
    size_t size = 0;
    while (size < bytes.size && !is_one_of(bytes.data[size], set))
        size++;
    return (canon_bytes){bytes.data, size};
}

static canon_bytes trim(canon_bytes bytes)
{
    static const char padding[] = " \t\r\n\"',;";
    while (bytes.size && is_one_of(bytes.data[0], padding))
        bytes = skip(bytes, 1);
    while (bytes.size && is_one_of(bytes.data[bytes.size - 1], padding))
        bytes.size--;
    return bytes;
}

/* Whether, case aside, at most one letter was added, lost or changed, or two neighbours were swapped. */
static bool is_near(canon_bytes a, canon_bytes b)
{
    while (a.size && b.size && is_same_letter(a.data[0], b.data[0])) {
        a = skip(a, 1);
        b = skip(b, 1);
    }
    while (a.size && b.size && is_same_letter(a.data[a.size - 1], b.data[b.size - 1])) {
        a.size--;
        b.size--;
    }
    return (a.size <= 1 && b.size <= 1) ||
           (a.size == 2 && b.size == 2 && a.data[0] == b.data[1] && a.data[1] == b.data[0]);
}

/* The proper start of a piece that begins with `word`, or NULL. */
static const char *known_start(canon_bytes word)
{
    static const char *const keywords[] = {"job", "replica", "task", "device"};
    for (size_t i = 0; i < COUNT_OF(keywords); i++)
        if (is_near(word, canon_text(keywords[i])))
            return keywords[i];
    static const char *const aliases[][2] = {{"physical_device", "device"},
                                             {"logical_device", "device"},
                                             {"cuda", "GPU"},
                                             {"xla_cpu", "device:XLA_CPU"},
                                             {"xla_gpu", "device:XLA_GPU"}};
    for (size_t i = 0; i < COUNT_OF(aliases); i++)
        if (is_word_in_any_case(word, aliases[i][0]))
            return aliases[i][1];
    return syntax_short_type(word);
}

/* Drops one stray character after a number. More could be meant: `0x1`, `2nd`, `0-3`. */
static canon_bytes mend_value(canon_bytes value)
{
    value = trim(value);
    size_t digits = 0;
    while (digits < value.size && is_digit(value.data[digits]))
        digits++;
    if (digits && digits + 1 == value.size)
        value.size = digits;
    return value;
}

static void mend_piece(struct draft *draft, canon_bytes piece)
{
    canon_bytes word = until(piece, ":=");
    bool has_colon = word.size < piece.size;
    if (!has_colon)
        word = until(piece, "0123456789"); /* gpu0 */

    const char *start = known_start(trim(word));
    /* Types are written in capitals by custom: `TPU_SYSTEM:0` means one, and `worker:0` does not. */
    if (!start && has_colon && piece.data[0] >= 'A' && piece.data[0] <= 'Z')
        append(draft, canon_text("device:"));
    append(draft, start ? canon_text(start) : word);

    for (canon_bytes rest = skip(piece, word.size); rest.size;) {
        rest = skip(rest, !is_digit(rest.data[0]));
        canon_bytes value = until(rest, ":");
        append(draft, canon_text(":"));
        append(draft, mend_value(value));
        rest = skip(rest, value.size);
    }
    append(draft, canon_text("/"));
}

static bool names_a_device(canon_bytes text)
{
    canon_device_fields fields;
    return syntax_parse(CANON_DIALECT_PYTHON, text, &fields, NULL) == CANON_OK && fields.type.size;
}

/* `/gpu:2 /gpu:3`, or `/gpu:0,1`. */
static bool is_list(canon_bytes text)
{
    canon_bytes first = until(text, " \t,;");
    canon_bytes second = until(trim(skip(text, first.size)), " \t,;");
    return names_a_device(first) && (names_a_device(second) || (second.size && is_digit(second.data[0]) &&
                                                                is_digit(first.data[first.size - 1])));
}

void syntax_suggest(canon_bytes text, canon_error *error)
{
    size_t used = strlen(error->message);
    char *end = error->message + used;
    size_t room = sizeof error->message - used;
    if (is_list(trim(text))) {
        (void)snprintf(end, room, "; this looks like a list, so give each device on its own");
        return;
    }

    struct draft draft = {.size = 0};
    while (text.size && draft.size <= sizeof draft.text) {
        canon_bytes piece = until(text, "/\\");
        mend_piece(&draft, trim(piece));
        text = skip(text, piece.size + (piece.size < text.size));
    }
    canon_device_fields fields;
    char name[LONGEST_DRAFT];
    if (draft.size > sizeof draft.text ||
        syntax_parse(CANON_DIALECT_PYTHON, (canon_bytes){draft.text, draft.size}, &fields, NULL) !=
            CANON_OK ||
        syntax_print(&fields, NULL, NULL) >= sizeof name)
        return;
    if (syntax_print(&fields, name, &fields) != 0)
        (void)snprintf(end, room, "; did you mean \"%s\"?", name);
}
