/* The words, numbers and strings of protobuf's text form. */
#ifndef CANON_TF_LEXER_H
#define CANON_TF_LEXER_H

#include "index.h"
#include "warnings.h"

struct lexer {
    struct job *job;
    canon_bytes text;
    size_t at; /* always at a token, or at the end */
    struct warnings *warnings;
    size_t counted_to, lines_before; /* lexer_line() goes on from its last answer */
};

/* `text` is UTF-8, or UTF-16 with a byte-order mark. */
struct lexer lexer_start(struct job *job, canon_bytes text, struct warnings *warnings);

/* The line of `offset`, from 1. */
size_t lexer_line(struct lexer *lexer, size_t offset);

/* Fails with CANON_MALFORMED, the line, and what is there instead. */
_Noreturn void lexer_expected(struct lexer *lexer, size_t offset, const char *what);

void lexer_warn(struct lexer *lexer, size_t offset, const char *format, ...)
    __attribute__((format(printf, 3, 4)));

/* The next character, or 0 at the end. */
char lexer_peek(const struct lexer *lexer);
bool lexer_accept(struct lexer *lexer, char symbol);

/* A name or an unsigned number. No bytes if neither is next. */
canon_bytes lexer_word(struct lexer *lexer);

/* Adds the bytes of the strings that come next, of which there is at least one. */
void lexer_strings(struct lexer *lexer, struct buffer *out);

/* Within [-most_negative, most]. A negative number is returned in two's complement. */
uint64_t lexer_integer(struct lexer *lexer, uint64_t most_negative, uint64_t most);
double lexer_real(struct lexer *lexer);

/* False for bytes that can only be binary. */
bool looks_like_text(struct job *job, canon_bytes bytes);

/* Whether bytes that could not be read begin like UTF-32, or like UTF-16 without a byte-order mark. */
bool looks_like_wide_text(canon_bytes bytes);

#endif
