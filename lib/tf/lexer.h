/* The words, numbers and strings of protobuf's text form. */
#ifndef CANON_TF_LEXER_H
#define CANON_TF_LEXER_H

#include "index.h"

struct lexer {
    struct job *job;
    canon_bytes text;
    size_t at; /* always at a token, or at the end */
};

struct lexer lexer_start(struct job *job, canon_bytes text);

/* The line of `offset`, from 1. */
size_t lexer_line(const struct lexer *lexer, size_t offset);

/* Fails with CANON_MALFORMED, the line, and what is there instead. */
_Noreturn void lexer_expected(const struct lexer *lexer, size_t offset, const char *what);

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

/* Whether the start of `bytes` could be text, in UTF-8 or with a UTF-16 byte-order mark. */
bool looks_like_text(canon_bytes bytes);

#endif
