#include "lexer.h"

#include <locale.h>
#include <stdlib.h>
#include <string.h>

enum {
    SNIFFED_BYTES = 1024,
    LONGEST_NUMBER = 800,
    NOT_A_DIGIT = 99
};

static bool is_space(char c)
{
    return c == ' ' || (c >= '\t' && c <= '\r');
}

static unsigned digit_value(char c)
{
    if (c >= '0' && c <= '9')
        return (unsigned)(c - '0');
    return (c | ' ') >= 'a' && (c | ' ') <= 'z' ? (unsigned)((c | ' ') - 'a' + 10) : NOT_A_DIGIT;
}

static bool is_utf16(canon_bytes bytes)
{
    return starts_with(bytes, "\xff\xfe") || starts_with(bytes, "\xfe\xff");
}

bool looks_like_text(canon_bytes bytes)
{
    for (size_t i = 0; i < bytes.size && i < SNIFFED_BYTES; i++)
        if ((uint8_t)bytes.data[i] < ' ' && !is_space(bytes.data[i]))
            return is_utf16(bytes);
    return true;
}

static void add_utf8(struct job *job, struct buffer *out, uint32_t point)
{
    unsigned following = (point >= 0x80) + (unsigned)(point >= 0x800) + (point >= 0x10000);
    uint8_t bytes[4] = {(uint8_t)(following ? 0xff80U >> following | point >> 6 * following : point)};
    for (unsigned i = 1; i <= following; i++)
        bytes[i] = (uint8_t)(0x80 | (point >> 6 * (following - i) & 0x3f));
    buffer_add(job, out, bytes, following + 1);
}

static bool is_surrogate_pair(uint32_t high, uint32_t low)
{
    return high >> 10 == 0x36 && low >> 10 == 0x37;
}

static uint32_t join_surrogates(uint32_t high, uint32_t low)
{
    return 0x10000 + ((high & 0x3ff) << 10 | (low & 0x3ff));
}

static uint32_t utf16_unit(canon_bytes text, size_t at)
{
    const uint8_t *bytes = (const uint8_t *)text.data;
    size_t high = bytes[0] == 0xff;
    return at + 1 < text.size ? (uint32_t)bytes[at + high] << 8 | bytes[at + 1 - high] : 0;
}

static canon_bytes as_utf8(struct job *job, canon_bytes text)
{
    if (!is_utf16(text))
        return bytes_from(text, starts_with(text, "\xef\xbb\xbf") ? 3 : 0);
    struct buffer converted = {0};
    for (size_t at = 2; at < text.size; at += 2) {
        uint32_t point = utf16_unit(text, at);
        if (is_surrogate_pair(point, utf16_unit(text, at + 2)))
            point = join_surrogates(point, utf16_unit(text, at += 2));
        add_utf8(job, &converted, point);
    }
    return buffer_bytes(&converted);
}

static char char_at(const struct lexer *lexer, size_t at)
{
    return (char)(at < lexer->text.size ? lexer->text.data[at] : '\0');
}

static void skip_blanks(struct lexer *lexer)
{
    for (bool in_comment = false; lexer->at < lexer->text.size; lexer->at++) {
        char c = lexer->text.data[lexer->at];
        in_comment = c == '#' || (in_comment && c != '\n');
        if (!in_comment && !is_space(c))
            return;
    }
}

struct lexer lexer_start(struct job *job, canon_bytes text)
{
    struct lexer lexer = {job, as_utf8(job, text), 0};
    skip_blanks(&lexer);
    return lexer;
}

size_t lexer_line(const struct lexer *lexer, size_t offset)
{
    size_t line = 1;
    for (size_t i = 0; i < offset && i < lexer->text.size; i++)
        line += lexer->text.data[i] == '\n';
    return line;
}

void lexer_expected(const struct lexer *lexer, size_t offset, const char *what)
{
    size_t line = lexer_line(lexer, offset);
    if (offset >= lexer->text.size)
        job_fail(lexer->job, CANON_MALFORMED, offset, "on line %zu, the text ends where %s should be", line,
                 what);
    canon_bytes found = {lexer->text.data + offset, 1};
    while (found.size < 24 && (uint8_t)char_at(lexer, offset + found.size) > ' ')
        found.size++;
    job_fail(lexer->job, CANON_MALFORMED, offset, "on line %zu, `%s` stands where %s should be", line,
             printable(lexer->job, found), what);
}

char lexer_peek(const struct lexer *lexer)
{
    return char_at(lexer, lexer->at);
}

bool lexer_accept(struct lexer *lexer, char symbol)
{
    if (lexer_peek(lexer) != symbol)
        return false;
    lexer->at++;
    skip_blanks(lexer);
    return true;
}

canon_bytes lexer_word(struct lexer *lexer)
{
    size_t start = lexer->at;
    bool is_number = digit_value(lexer_peek(lexer)) < 10 || lexer_peek(lexer) == '.';
    for (;; lexer->at++) {
        char c = lexer_peek(lexer);
        bool is_exponent_sign =
            is_number && (c == '+' || c == '-') && (char_at(lexer, lexer->at - 1) | ' ') == 'e';
        if (digit_value(c) == NOT_A_DIGIT && c != '_' && c != '.' && !is_exponent_sign)
            break;
    }
    canon_bytes word = {lexer->text.data + start, lexer->at - start};
    skip_blanks(lexer);
    return word;
}

static uint32_t take_digits(struct lexer *lexer, unsigned base, size_t fewest, size_t most)
{
    uint32_t number = 0;
    size_t count = 0;
    for (; count < most && digit_value(lexer_peek(lexer)) < base; count++)
        number = number * base + digit_value(lexer->text.data[lexer->at++]);
    if (count < fewest)
        lexer_expected(lexer, lexer->at, "the rest of an escape");
    return number;
}

static uint32_t take_code_point(struct lexer *lexer)
{
    size_t start = lexer->at;
    size_t digits = lexer->text.data[lexer->at++] == 'u' ? 4 : 8;
    uint32_t point = take_digits(lexer, 16, digits, digits);
    if (point > 0x10ffff)
        lexer_expected(lexer, start, "a Unicode character");
    if (!starts_with(bytes_from(lexer->text, lexer->at), "\\u"))
        return point;
    struct lexer ahead = *lexer;
    ahead.at += 2;
    uint32_t low = take_digits(&ahead, 16, 4, 4);
    if (!is_surrogate_pair(point, low))
        return point;
    *lexer = ahead;
    return join_surrogates(point, low);
}

/* After the backslash. */
static void take_escape(struct lexer *lexer, struct buffer *out)
{
    static const char letters[] = "abfnrtv\\'\"?", meanings[] = "\a\b\f\n\r\t\v\\'\"?";
    char c = lexer_peek(lexer);
    const char *letter = c ? strchr(letters, c) : NULL;
    if (c == 'u' || c == 'U') {
        add_utf8(lexer->job, out, take_code_point(lexer));
        return;
    }
    bool is_hex = c == 'x' || c == 'X';
    lexer->at += letter || is_hex;
    uint8_t byte = letter   ? (uint8_t)meanings[letter - letters]
                   : is_hex ? (uint8_t)take_digits(lexer, 16, 1, 2)
                            : (uint8_t)take_digits(lexer, 8, 1, 3);
    buffer_add(lexer->job, out, &byte, 1);
}

void lexer_strings(struct lexer *lexer, struct buffer *out)
{
    if (lexer_peek(lexer) != '"' && lexer_peek(lexer) != '\'')
        lexer_expected(lexer, lexer->at, "a string");
    for (char quote = 0; (quote = lexer_peek(lexer)) == '"' || quote == '\'';) {
        lexer->at++;
        while (!lexer_accept(lexer, quote)) {
            if (lexer->at == lexer->text.size || lexer_peek(lexer) == '\n')
                lexer_expected(lexer, lexer->at, "a closing quote");
            char c = lexer->text.data[lexer->at++];
            if (c == '\\')
                take_escape(lexer, out);
            else
                buffer_add(lexer->job, out, &c, 1);
        }
    }
}

uint64_t lexer_integer(struct lexer *lexer, uint64_t most_negative, uint64_t most)
{
    size_t start = lexer->at;
    bool negative = lexer_accept(lexer, '-');
    canon_bytes word = lexer_word(lexer);
    unsigned base = starts_with(word, "0x") || starts_with(word, "0X") ? 16 : starts_with(word, "0") ? 8 : 10;
    word = bytes_from(word, base == 16 ? 2 : 0);
    uint64_t number = 0;
    bool valid = word.size != 0;
    for (size_t i = 0; i < word.size && valid; i++)
        valid = digit_value(word.data[i]) < base && !__builtin_mul_overflow(number, base, &number) &&
                !__builtin_add_overflow(number, digit_value(word.data[i]), &number);
    if (!valid || number > (negative ? most_negative : most))
        lexer_expected(lexer, start, "a whole number that fits its field");
    return negative ? -number : number;
}

double lexer_real(struct lexer *lexer)
{
    size_t start = lexer->at;
    bool negative = lexer_accept(lexer, '-');
    canon_bytes word = lexer_word(lexer);
    if (word.size == 0 || word.size > LONGEST_NUMBER)
        lexer_expected(lexer, start, "a number");
    char digits[LONGEST_NUMBER + 1], *end = NULL;
    memcpy(digits, word.data, word.size);
    digits[word.size] = '\0';

    /* The host's locale may write a comma for the point. */
    locale_t plain = newlocale(LC_ALL_MASK, "C", (locale_t)0);
    if (!plain)
        job_fail(lexer->job, CANON_NO_MEMORY, 0, "%s", canon_status_text(CANON_NO_MEMORY));
    double number = strtod_l(digits, &end, plain);
    freelocale(plain);
    if (end == digits || (*end && ((*end | ' ') != 'f' || end[1])))
        lexer_expected(lexer, start, "a number");
    return negative ? -number : number;
}
