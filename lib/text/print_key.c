#include <inttypes.h>

#include "key/decode.h"
#include "key/key.h"
#include "text/print.h"

enum {
    NO_INDEX = -1
};

/* Returns where the value starts. */
static size_t begin_value(struct printer *printer)
{
    size_t start = printer->text.size;
    if (printer->max_value_bytes)
        printer->enough = start + printer->max_value_bytes;
    return start;
}

static void end_value(struct printer *printer, size_t start)
{
    struct buffer *text = &printer->text;
    if (text->size > printer->enough) {
        text->size = printer->enough;
        while (text->size > start && (text->data[text->size] & 0xc0) == 0x80) /* within a UTF-8 character */
            text->size--;
        print_text(printer, "...");
    }
    printer->enough = SIZE_MAX;
}

struct printed_field {
    struct piece piece;
    size_t value_start;
};

static struct printed_field begin_entry(struct printer *printer, canon_bytes label, int64_t index)
{
    struct piece piece = {.start = printer->text.size, .label_size = label.size, .index = index};
    print_raw(printer, label);
    if (index != NO_INDEX)
        print_format(printer, "%" PRId64, index);
    print_text(printer, "=");
    return (struct printed_field){piece, begin_value(printer)};
}

static void end_entry(struct printer *printer, struct printed_field entry)
{
    end_value(printer, entry.value_start);
    pieces_push(printer, entry.piece);
}

static void print_value_entry(struct printer *printer, canon_bytes label, int64_t index, canon_value value)
{
    struct printed_field entry = begin_entry(printer, label, index);
    print_value(printer, &value, POSITION_TOP);
    end_entry(printer, entry);
}

/* Text without an index is left out when it is empty. */
static void print_text_entry(struct printer *printer, const char *label, int64_t index, canon_bytes text,
                             void (*print)(struct printer *, canon_bytes))
{
    if (index == NO_INDEX && text.size == 0)
        return;
    struct printed_field entry = begin_entry(printer, canon_text(label), index);
    entry.piece.unescaped = text;
    print(printer, text);
    end_entry(printer, entry);
}

static void print_devices(struct printer *printer, const char *label, const canon_placement *devices,
                          size_t count)
{
    for (size_t i = 0; i < count; i++)
        print_text_entry(printer, label, (int64_t)i, devices[i].text, print_escaped);
}

static void print_options(struct printer *printer, const canon_key_options *options)
{
    print_devices(printer, "_input_dev", options->input_devices, options->input_device_count);
    print_devices(printer, "_output_dev", options->output_devices, options->output_device_count);
    for (size_t i = 0; i < options->input_shape_count && !printer_is_tf(printer); i++) {
        const canon_input_shape *input = &options->input_shapes[i];
        print_value_entry(printer, canon_text("_input_tensor_shape"), input->index,
                          (canon_value){CANON_KIND_SHAPE, .shape = input->shape});
    }
    for (size_t i = 0; i < options->input_resource_count; i++) {
        const canon_input_resource *input = &options->input_resources[i];
        print_value_entry(printer, canon_text("_input_resource_dtype"), input->index,
                          (canon_value){CANON_KIND_DTYPE, .dtype = input->dtype});
        print_value_entry(printer, canon_text("_input_resource_shape"), input->index,
                          (canon_value){CANON_KIND_SHAPE, .shape = input->shape});
    }
    if (options->library)
        print_value_entry(printer, canon_text("_lib_def"), NO_INDEX,
                          (canon_value){CANON_KIND_UINT, .u = options->library});
    print_text_entry(printer, "_state_handle", NO_INDEX, options->state_handle, print_raw);
    print_text_entry(printer, "_executor", NO_INDEX, options->executor_type, print_raw);
    print_text_entry(printer, "_config_proto", NO_INDEX, options->config, print_escaped);
}

/* For an entry without an index. */
static canon_bytes unescaped_value(const char *text, const struct piece *piece)
{
    size_t start = piece->start + piece->label_size + 1;
    return piece->unescaped.size ? piece->unescaped : (canon_bytes){text + start, piece->end - start};
}

static int compare_as_tf(const char *text, const struct piece *a, const struct piece *b)
{
    int order = bytes_compare((canon_bytes){text + a->start, a->label_size},
                              (canon_bytes){text + b->start, b->label_size});
    if (order == 0)
        order = (a->index > b->index) - (a->index < b->index);
    return order ? order : bytes_compare(unescaped_value(text, a), unescaped_value(text, b));
}

static void print_args(struct printer *printer, canon_list args)
{
    for (size_t i = 0; i < args.count; i++) {
        print_text(printer, i ? ", " : "(");
        size_t start = begin_value(printer);
        print_value(printer, &args.items[i], POSITION_ARGUMENT);
        end_value(printer, start);
    }
    print_text(printer, args.count ? ")" : "");
}

static void print_key(struct printer *printer, const canon_key *key)
{
    bool tf = printer_is_tf(printer);
    print_raw(printer, key->name);
    print_text(printer, "[");
    for (size_t i = 0; i < key->attr_count; i++)
        if (!tf || !is_executor_name(key->attrs[i].name))
            print_value_entry(printer, key->attrs[i].name, NO_INDEX, key->attrs[i].value);
    print_text_entry(printer, "_target", NO_INDEX, key->target.text, print_escaped);
    if (key->options)
        print_options(printer, key->options);
    if (!tf)
        print_text_entry(printer, "_bytes", NO_INDEX, key->bytes, print_quoted);
    pieces_join_sorted(printer, 0, tf ? compare_as_tf : pieces_compare_whole, ",");
    print_text(printer, "]");
    if (!tf)
        print_args(printer, key_decoded_args(key));
}

static canon_status print_encoding(canon_context *context, canon_bytes encoding,
                                   const canon_print_options *options, canon_string **out_text)
{
    canon_key *key = NULL;
    canon_status status = key_decode_borrowing(context, encoding, &key);
    if (status != CANON_OK)
        return status;
    struct printer printer = {.text.heap = &context->heap, .pieces.heap = &context->heap, .enough = SIZE_MAX};
    if (options->style == CANON_STYLE_TF)
        printer.fingerprint64 = options->fingerprint64;
    else if (options->max_value_bytes < SIZE_MAX / 2)
        printer.max_value_bytes = options->max_value_bytes;
    print_key(&printer, key);
    status = printer.text.failed || printer.pieces.failed
                 ? CANON_NO_MEMORY
                 : canon_intern(context, (canon_bytes){printer.text.data, printer.text.size}, out_text);
    buffer_free(&printer.pieces);
    buffer_free(&printer.text);
    canon_key_free(key);
    return status;
}

canon_status canon_key_print(canon_context *context, const canon_key *key, const canon_print_options *options,
                             canon_string **out_text, canon_error *error)
{
    canon_print_options chosen;
    if (out_text)
        *out_text = NULL;
    if (!context || !out_text || !sized_read(&chosen, sizeof chosen, options) ||
        (unsigned)chosen.style > CANON_STYLE_TF)
        return error_from_status(error, CANON_INVALID_ARGUMENT);
    if (chosen.style == CANON_STYLE_TF && !chosen.fingerprint64)
        return FAIL(error, CANON_INVALID_ARGUMENT, 0, "the tf style needs the option fingerprint64");
    struct key_encoding encoding;
    canon_status status = key_encode(context, key, &encoding, error);
    if (status == CANON_OK)
        status = error_from_status(error, print_encoding(context, encoding.bytes, &chosen, out_text));
    key_encoding_free(context, &encoding);
    return status;
}
