#include "device/torch.h"

#include <stdio.h>

#include "base/hash.h"
#include "base/status.h"
#include "device/syntax.h"

enum {
    LARGEST_INDEX = INT8_MAX /* PyTorch keeps an index in a signed byte, and wraps a larger one */
};

struct torch_type {
    const char *word;    /* PyTorch's */
    const char *in_spec; /* as TensorFlow has it, or would, so that one device is one spec */
};

static const struct torch_type torch_types[] = {
    {"cpu", "CPU"},   {"cuda", "GPU"},      {"fpga", "FPGA"},     {"hip", "HIP"},
    {"hpu", "HPU"},   {"ideep", "IDEEP"},   {"ipu", "IPU"},       {"lazy", "LAZY"},
    {"maia", "MAIA"}, {"meta", "META"},     {"mkldnn", "MKLDNN"}, {"mps", "MPS"},
    {"mtia", "MTIA"}, {"opencl", "OPENCL"}, {"opengl", "OPENGL"}, {"privateuseone", "PRIVATEUSEONE"},
    {"ve", "VE"},     {"vulkan", "VULKAN"}, {"xla", "XLA"},       {"xpu", "XPU"},
};

static const struct torch_type *type_by_word(canon_bytes word)
{
    for (size_t i = 0; i < COUNT_OF(torch_types); i++)
        if (bytes_equal(word, canon_text(torch_types[i].word)))
            return &torch_types[i];
    return NULL;
}

static const struct torch_type *type_by_spec(canon_bytes type)
{
    for (size_t i = 0; i < COUNT_OF(torch_types); i++)
        if (bytes_equal(type, canon_text(torch_types[i].in_spec)))
            return &torch_types[i];
    return NULL;
}

static canon_bytes span(canon_bytes text, size_t start, bool (*belongs)(char))
{
    size_t end = start;
    while (end < text.size && belongs(text.data[end]))
        end++;
    return (canon_bytes){text.data + start, end - start};
}

static struct quoted quote_from(canon_bytes text, size_t start)
{
    if (start == text.size)
        return (struct quoted){"the end"};
    return syntax_quote((canon_bytes){text.data + start, text.size - start});
}

static canon_status read_index(canon_bytes text, size_t start, int32_t *out_index, canon_error *error)
{
    canon_bytes digits = span(text, start, is_digit);
    size_t end = start + digits.size;
    if (!digits.size)
        return FAIL(error, CANON_MALFORMED, start, "expected digits for the device index, found %s",
                    quote_from(text, start).text);
    if (digits.size > 1 && digits.data[0] == '0')
        return FAIL(error, CANON_MALFORMED, start, "the device index %s has a leading zero",
                    syntax_quote(digits).text);
    *out_index = 0;
    for (size_t i = 0; i < digits.size && *out_index <= LARGEST_INDEX; i++)
        *out_index = *out_index * 10 + (digits.data[i] - '0');
    if (*out_index > LARGEST_INDEX)
        return FAIL(error, CANON_MALFORMED, start, "the device index %s is above PyTorch's largest, %d",
                    syntax_quote(digits).text, LARGEST_INDEX);
    if (end < text.size)
        return FAIL(error, CANON_MALFORMED, end, "unexpected %s after the device index",
                    quote_from(text, end).text);
    return CANON_OK;
}

static canon_status read_torch_device(canon_bytes text, canon_device_fields *out_fields, canon_error *error)
{
    *out_fields = syntax_no_fields;
    if (!text.size || !is_letter(text.data[0]))
        return FAIL(error, CANON_MALFORMED, 0, "expected a device type such as cpu or cuda, found %s",
                    quote_from(text, 0).text);
    canon_bytes word = span(text, 0, is_letter);
    const struct torch_type *type = type_by_word(word);
    if (!type)
        return FAIL(error, CANON_MALFORMED, 0, "unknown device type %s", syntax_quote(word).text);
    out_fields->type = canon_text(type->in_spec);
    if (word.size == text.size)
        return CANON_OK;
    if (text.data[word.size] != ':')
        return FAIL(error, CANON_MALFORMED, word.size,
                    "expected \":\" or the end after the device type, found %s",
                    quote_from(text, word.size).text);
    return read_index(text, word.size + 1, &out_fields->index, error);
}

static bool is_separator(char c)
{
    return c == ':' || c == ' ' || c == '_' || c == '=';
}

static bool is_padding(char c)
{
    return c == ' ' || c == '\t' || c == '\r' || c == '\n' || c == '"' || c == '\'';
}

/* Reads a type in any case and a number, however they are joined: `CUDA:0`, `gpu0`, `cuda: 01`. */
static bool read_loosely(canon_bytes text, canon_device_fields *out_fields)
{
    size_t at = span(text, 0, is_padding).size;
    canon_bytes word = span(text, at, is_letter);
    at += word.size;
    at += span(text, at, is_separator).size;
    canon_bytes digits = span(text, at, is_digit);
    at += digits.size;
    if (at + span(text, at, is_padding).size < text.size)
        return false;

    *out_fields = syntax_no_fields;
    for (size_t i = 0; i < COUNT_OF(torch_types); i++)
        if (is_word_in_any_case(word, torch_types[i].word) ||
            is_word_in_any_case(word, torch_types[i].in_spec))
            out_fields->type = canon_text(torch_types[i].in_spec);
    while (digits.size > 1 && digits.data[0] == '0')
        digits = (canon_bytes){digits.data + 1, digits.size - 1};
    return out_fields->type.size &&
           (!digits.size || read_index(digits, 0, &out_fields->index, NULL) == CANON_OK);
}

/* Adds to the message what was probably meant, if that is plain. */
static void suggest(canon_bytes text, canon_error *error)
{
    canon_device_fields fields;
    struct torch_name name;
    size_t used = strlen(error->message);
    if ((read_loosely(text, &fields) ||
         syntax_parse(CANON_DIALECT_PYTHON, text, &fields, NULL) == CANON_OK) &&
        torch_print(&fields, &name, NULL) == CANON_OK)
        (void)snprintf(error->message + used, sizeof error->message - used, "; did you mean \"%s\"?",
                       name.text);
}

canon_status torch_parse(canon_bytes text, canon_device_fields *out_fields, canon_error *error)
{
    canon_status status = read_torch_device(text, out_fields, error);
    if (status != CANON_OK && error && text.size)
        suggest(text, error);
    return status;
}

canon_status torch_print(const canon_device_fields *fields, struct torch_name *out_name, canon_error *error)
{
    out_name->text[0] = '\0';
    if (fields->job.size || fields->replica != CANON_DEVICE_UNSET || fields->task != CANON_DEVICE_UNSET)
        return FAIL(error, CANON_UNSUPPORTED, 0, "a PyTorch device has no job, replica or task");
    if (!fields->type.size)
        return FAIL(error, CANON_UNSUPPORTED, 0, "a PyTorch device needs a type");
    const struct torch_type *type = type_by_spec(fields->type);
    if (!type)
        return FAIL(error, CANON_UNSUPPORTED, 0, "PyTorch has no name for the device type %s",
                    syntax_quote(fields->type).text);
    if (fields->index > LARGEST_INDEX)
        return FAIL(error, CANON_UNSUPPORTED, 0, "the device index %d is above PyTorch's largest, %d",
                    fields->index, LARGEST_INDEX);
    if (fields->index == CANON_DEVICE_UNSET)
        (void)snprintf(out_name->text, sizeof out_name->text, "%s", type->word);
    else
        (void)snprintf(out_name->text, sizeof out_name->text, "%s:%d", type->word, fields->index);
    return CANON_OK;
}
