#include "pattern.h"

#include <stdio.h>
#include <stdlib.h>

enum {
    FIRST_STACK_BYTES = 32 << 10,
    MOST_STACK_BYTES = 8 << 20 /* PCRE2's own 32 KiB are too few for (a|b)* on a few pages of text */
};

struct matcher {
    pcre2_match_data *data;
    pcre2_match_context *context;
    pcre2_jit_stack *stack;
};

struct reason {
    PCRE2_UCHAR text[160];
};

static struct reason reason_for(int error)
{
    struct reason reason = {""};
    pcre2_get_error_message(error, reason.text, sizeof reason.text);
    return reason;
}

pcre2_code *pattern_compile(const char *text, size_t size, struct fault *out_fault)
{
    /* \C could stop within a character, from where PCRE2 may read past the text. */
    uint32_t options = PCRE2_UTF | PCRE2_MATCH_INVALID_UTF | PCRE2_NEVER_BACKSLASH_C;
    int error = 0;
    size_t offset = 0;
    pcre2_code *pattern = pcre2_compile((PCRE2_SPTR)text, size, options, &error, &offset, NULL);
    if (!pattern) {
        out_fault->out_of_memory = error == PCRE2_ERROR_HEAP_FAILED;
        struct reason reason = reason_for(error);
        snprintf(out_fault->message, sizeof out_fault->message, "bad pattern at offset %zu: %s", offset,
                 reason.text);
        return NULL;
    }
    pcre2_jit_compile(pattern, PCRE2_JIT_COMPLETE); /* PCRE2 interprets what this could not compile */
    return pattern;
}

size_t pattern_bytes(const pcre2_code *pattern)
{
    size_t compiled = 0, machine_code = 0;
    pcre2_pattern_info(pattern, PCRE2_INFO_SIZE, &compiled);
    pcre2_pattern_info(pattern, PCRE2_INFO_JITSIZE, &machine_code);
    return compiled + machine_code;
}

struct matcher *matcher_create(void)
{
    struct matcher *matcher = malloc(sizeof *matcher);
    if (!matcher)
        return NULL;
    matcher->data = pcre2_match_data_create(1, NULL);
    matcher->context = pcre2_match_context_create(NULL);
    matcher->stack =
        pcre2_jit_stack_create(FIRST_STACK_BYTES, MOST_STACK_BYTES, NULL); /* NULL without a JIT */
    if (!matcher->data || !matcher->context) {
        matcher_destroy(matcher);
        return NULL;
    }
    pcre2_jit_stack_assign(matcher->context, NULL, matcher->stack);
    return matcher;
}

void matcher_destroy(void *matcher)
{
    struct matcher *own = matcher;
    pcre2_match_data_free(own->data);
    pcre2_match_context_free(own->context);
    pcre2_jit_stack_free(own->stack);
    free(own);
}

int matcher_search(struct matcher *matcher, const pcre2_code *pattern, const char *text, size_t size,
                   struct fault *out_fault)
{
    int result = pcre2_match(pattern, (PCRE2_SPTR)text, size, 0, 0, matcher->data, matcher->context);
    if (result >= 0 || result == PCRE2_ERROR_NOMATCH)
        return result >= 0;
    out_fault->out_of_memory = result == PCRE2_ERROR_NOMEMORY;
    struct reason reason = reason_for(result);
    snprintf(out_fault->message, sizeof out_fault->message, "cannot match: %s", reason.text);
    return -1;
}
