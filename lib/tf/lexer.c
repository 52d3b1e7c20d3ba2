#include "lexer.h"

#include <errno.h>
#include <iconv.h>
#include <locale.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum {
    SNIFFED_BYTES = 1024,
    WIDE_SNIFFED_BYTES = 16,
    SHORT_NUMBER = 64,
    LONGEST_CAUSE = 200,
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

static canon_bytes from_utf16(struct job *job, canon_bytes text)
{
    bool is_little = starts_with(text, "\xff");
    struct buffer out = {0};
    buffer_reserve(job, &out, text.size / 2 * 3); /* the most, so that nothing fails while iconv is open */
    iconv_t converter = iconv_open("UTF-8", is_little ? "UTF-16LE" : "UTF-16BE");
    if (converter == (iconv_t)-1)
        job_fail(job, errno == ENOMEM ? CANON_NO_MEMORY : CANON_UNSUPPORTED, 0,
                 "the text is UTF-16, which this system's iconv cannot convert");
    char *in = (char *)(uintptr_t)text.data + 2;
    for (size_t left = text.size - 2;; in += 2, left -= 2) {
        char *end = out.data + out.size;
        size_t room = out.capacity - out.size;
        (void)iconv(converter, &in, &left, &end, &room);
        out.size = (size_t)(end - out.data);
        if (left < 2) {
            buffer_add(job, &out, "", left); /* half a unit is a NUL, which only a comment may hold */
            break;
        }
        /* It stopped at half of a surrogate pair, which gives the bytes that its \u escape does. */
        add_utf8(job, &out, (uint32_t)(uint8_t)in[is_little] << 8 | (uint8_t)in[!is_little]);
    }
    iconv_close(converter);
    return buffer_bytes(&out);
}

static char char_at(const struct lexer *lexer, size_t at)
{
    return (char)(at < lexer->text.size ? lexer->text.data[at] : '\0');
}

static void skip_comment(struct lexer *lexer)
{
    bool after_return = false, hides_text = false;
    size_t start = lexer->at;
    for (; lexer->at < lexer->text.size && lexer_peek(lexer) != '\n'; lexer->at++) {
        hides_text |= after_return && !is_space(lexer_peek(lexer));
        after_return |= lexer_peek(lexer) == '\r';
    }
    if (hides_text)
        lexer_warn(lexer, start,
                   "a comment runs on past a carriage return, since line ends need a line feed");
}

static void skip_blanks(struct lexer *lexer)
{
    for (char c = 0; (c = lexer_peek(lexer)) == '#' || is_space(c);) {
        if (c == '#')
            skip_comment(lexer);
        else
            lexer->at++;
    }
}

struct lexer lexer_start(struct job *job, canon_bytes text, struct warnings *warnings)
{
    struct lexer lexer = {.job = job, .warnings = warnings};
    lexer.text =
        is_utf16(text) ? from_utf16(job, text) : bytes_from(text, starts_with(text, "\xef\xbb\xbf") ? 3 : 0);
    skip_blanks(&lexer);
    return lexer;
}

bool looks_like_text(struct job *job, canon_bytes bytes)
{
    bool has_control = false;
    for (size_t i = 0; i < bytes.size && i < SNIFFED_BYTES; i++)
        has_control |= (uint8_t)bytes.data[i] < ' ' && !is_space(bytes.data[i]);
    if (!has_control || is_utf16(bytes))
        return true;
    /* Comments and strings may have control characters. No binary file begins with a field's name. */
    struct warnings ignored = {0};
    struct lexer lexer = lexer_start(job, bytes, &ignored);
    return lexer_word(&lexer).size > 1 && lexer_peek(&lexer) && strchr(":{<[", lexer_peek(&lexer));
}

bool looks_like_wide_text(canon_bytes bytes)
{
    if (bytes.size < WIDE_SNIFFED_BYTES)
        return false;
    size_t nuls = 0, characters = 0;
    for (size_t i = 0; i < WIDE_SNIFFED_BYTES; i++) {
        nuls += !bytes.data[i];
        characters += (uint8_t)bytes.data[i] >= ' ' || is_space(bytes.data[i]);
    }
    /* UTF-32's little-endian mark is UTF-16's and two NULs. */
    if (is_utf16(bytes))
        return !bytes.data[2] && !bytes.data[3];
    return nuls + characters == WIDE_SNIFFED_BYTES && nuls >= WIDE_SNIFFED_BYTES / 4 &&
           characters >= WIDE_SNIFFED_BYTES / 4;
}

size_t lexer_line(struct lexer *lexer, size_t offset)
{
    for (; lexer->counted_to < offset; lexer->counted_to++)
        lexer->lines_before += char_at(lexer, lexer->counted_to) == '\n';
    while (lexer->counted_to > offset)
        lexer->lines_before -= char_at(lexer, --lexer->counted_to) == '\n';
    return lexer->lines_before + 1;
}

void lexer_warn(struct lexer *lexer, size_t offset, const char *format, ...)
{
    char cause[LONGEST_CAUSE];
    va_list arguments;
    va_start(arguments, format);
    (void)vsnprintf(cause, sizeof cause, format, arguments);
    va_end(arguments);
    for (char *c = cause; *c; c++)
        *c = (char)((uint8_t)*c < ' ' ? '?' : *c);
    warnings_add(lexer->job, lexer->warnings, offset, lexer_line(lexer, offset), cause);
}

void lexer_expected(struct lexer *lexer, size_t offset, const char *what)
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
    size_t start = lexer->at;
    if (c == 'u' || c == 'U') {
        uint32_t point = take_code_point(lexer);
        if (point >= 0xd800 && point <= 0xdfff)
            lexer_warn(lexer, start, "an escape is half of a surrogate pair, which is no character");
        add_utf8(lexer->job, out, point);
        return;
    }
    bool is_hex = c == 'x' || c == 'X';
    lexer->at += letter || is_hex;
    uint32_t byte = letter   ? (uint8_t)meanings[letter - letters]
                    : is_hex ? take_digits(lexer, 16, 1, 2)
                             : take_digits(lexer, 8, 1, 3);
    if (c == 'X')
        lexer_warn(lexer, start, "protobuf has no escape `\\X`; it is read as `\\x`");
    if (byte > UINT8_MAX)
        lexer_warn(lexer, start, "an octal escape does not fit a byte; its low 8 bits count");
    buffer_add(lexer->job, out, &(uint8_t){(uint8_t)byte}, 1);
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
    if (word.size == 0)
        lexer_expected(lexer, start, "a number");
    char room[SHORT_NUMBER], *end = NULL;
    char *digits = word.size < sizeof room ? room : NEW(lexer->job, char, word.size + 1);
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
    /* strtod() also reads hexadecimal, leading zeros, and the "inf" of "inff". */
    bool has_prefix = digits[0] == '0' && (digit_value(digits[1]) < 10 || (digits[1] | ' ') == 'x');
    if (has_prefix || (*end && digits[0] > '9'))
        lexer_warn(lexer, start, "protobuf refuses the number `%.40s`, which is not plain decimal", digits);
    return negative ? -number : number;
}
