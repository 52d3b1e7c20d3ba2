/* Protobuf files have no signature, and almost any message reads as some other with unknown fields. So each
 * kind is tried in turn, and accepted if it also makes sense. */
#include "recognize.h"

#include "unpack.h"

enum {
    SNIFFED_BYTES = 1024
};

/* A message that is misread as a name has tags and lengths, which are mostly control characters. */
static bool has_no_control(ProtobufCBinaryData name)
{
    for (size_t i = 0; i < name.len; i++)
        if (name.data[i] < ' ')
            return false;
    return true;
}

static bool is_word(ProtobufCBinaryData name)
{
    return name.len != 0 && has_no_control(name);
}

/* Whether a field has a number that the message knows, but another kind of value. */
static bool has_misfit(const ProtobufCMessage *message)
{
    for (unsigned i = 0; i < message->n_unknown_fields; i++)
        if (protobuf_c_message_descriptor_get_field(message->descriptor, message->unknown_fields[i].tag))
            return true;
    return false;
}

static bool are_gradient_names(ProtobufCBinaryData first, ProtobufCBinaryData second)
{
    return first.len + second.len != 0 && has_no_control(first) && has_no_control(second);
}

/* For one without functions. A SavedModel's meta graph has the same field number, and reads as one too. */
static bool makes_sense_as_library(const Tf__Library *library)
{
    for (size_t i = 0; i < library->n_gradient; i++)
        if (!are_gradient_names(library->gradient[i]->function_name, library->gradient[i]->gradient_func))
            return false;
    for (size_t i = 0; i < library->n_registered_gradients; i++)
        if (!are_gradient_names(library->registered_gradients[i]->gradient_func,
                                library->registered_gradients[i]->registered_op_type))
            return false;
    return library->n_gradient + library->n_registered_gradients != 0 || !library->base.n_unknown_fields;
}

/* With no node or function to go by, what else it has must be a graph's. */
static bool makes_sense_as_empty_graph(const Tf__Graph *graph)
{
    if (graph->versions && !graph->versions->base.n_unknown_fields && !has_misfit(&graph->base))
        return true;
    if (graph->library)
        return makes_sense_as_library(graph->library) && !has_misfit(&graph->base);
    return !graph->versions && !graph->base.n_unknown_fields &&
           (graph->debug_info ? !graph->debug_info->base.n_unknown_fields : graph->version != 0);
}

/* One sound node or function will do, since a graph that is only parsed may have odd ones. */
static bool makes_sense_as_graph(const void *root)
{
    const Tf__Graph *graph = root;
    size_t functions = graph->library ? graph->library->n_function : 0;
    for (size_t i = 0; i < graph->n_node; i++)
        if (is_word(graph->node[i]->name) && is_word(graph->node[i]->op))
            return true;
    for (size_t i = 0; i < functions; i++)
        if (graph->library->function[i]->signature && is_word(graph->library->function[i]->signature->name))
            return true;
    return graph->n_node + functions == 0 && makes_sense_as_empty_graph(graph);
}

static bool makes_sense_as_meta_graph(const void *root)
{
    const Tf__MetaGraph *meta_graph = root;
    return meta_graph->graph_def && makes_sense_as_graph(meta_graph->graph_def);
}

static bool makes_sense_as_saved_model(const void *root)
{
    const Tf__SavedModel *model = root;
    for (size_t i = 0; i < model->n_meta_graphs; i++)
        if (makes_sense_as_meta_graph(model->meta_graphs[i]))
            return true;
    /* Its graphs may all be empty. There has only ever been one version of the schema. */
    for (size_t i = 0; i < model->n_meta_graphs; i++) {
        const Tf__MetaGraph *meta_graph = model->meta_graphs[i];
        if (meta_graph->base.n_unknown_fields || (meta_graph->graph_def && meta_graph->graph_def->n_node))
            return false;
    }
    return model->n_meta_graphs && model->saved_model_schema_version == 1 && !model->base.n_unknown_fields;
}

static bool makes_sense_as_op_list(const void *root)
{
    const Tf__OpList *list = root;
    for (size_t i = 0; i < list->n_op; i++)
        if (!is_word(list->op[i]->name))
            return false;
    return list->n_op != 0;
}

/* An ONNX model also begins with a number and has a field 7, but its number is a small one. */
static bool makes_sense_as_fingerprint(const void *root)
{
    const Tf__Fingerprint *fingerprint = root;
    uint64_t hashes = fingerprint->saved_model_checksum | fingerprint->graph_def_program_hash;
    return !has_misfit(&fingerprint->base) &&
           (hashes > UINT8_MAX ||
            (fingerprint->version && !fingerprint->base.n_unknown_fields && fingerprint->version->producer));
}

enum kind {
    GRAPH,
    SAVED_MODEL,
    OP_LIST,
    META_GRAPH,
    FINGERPRINT,
    KIND_COUNT
};

static const struct {
    const char *name;
    const ProtobufCMessageDescriptor *type;
    bool (*makes_sense)(const void *root);
} kinds[] = {
    [GRAPH] = {"a GraphDef", &tf__graph__descriptor, makes_sense_as_graph},
    [SAVED_MODEL] = {"a SavedModel", &tf__saved_model__descriptor, makes_sense_as_saved_model},
    [OP_LIST] = {"an OpList", &tf__op_list__descriptor, makes_sense_as_op_list},
    [META_GRAPH] = {"a MetaGraphDef", &tf__meta_graph__descriptor, makes_sense_as_meta_graph},
    [FINGERPRINT] = {"the fingerprint.pb of a SavedModel; give the folder that it is in",
                     &tf__fingerprint__descriptor, makes_sense_as_fingerprint},
};

struct attempt {
    enum kind kind;
    canon_bytes bytes;
    bool is_text;
    struct document document;
    canon_status status;
    canon_error error;
};

static void read_attempt(struct job *job, void *argument)
{
    struct attempt *attempt = argument;
    const ProtobufCMessageDescriptor *type = kinds[attempt->kind].type;
    attempt->document = attempt->is_text
                            ? text_read(job, type, attempt->bytes)
                            : (struct document){.root = unpack_message(job, type, attempt->bytes)};
}

static bool try_kind(struct job *job, enum kind kind, canon_bytes bytes, bool is_text, struct attempt *out)
{
    *out = (struct attempt){.kind = kind, .bytes = bytes, .is_text = is_text};
    out->status = job_run(job->arena, read_attempt, out, &out->error);
    if (out->status == CANON_NO_MEMORY || out->status == CANON_UNSUPPORTED)
        job_fail(job, out->status, 0, "%s", out->error.message);
    return out->status == CANON_OK && kinds[kind].makes_sense(out->document.root);
}

/* A kind that takes the very first field for an unknown one passes over much, and fails in the wrong place.
 */
static bool fault_is_telling(const struct attempt *attempt)
{
    canon_bytes rest = attempt->bytes;
    struct wire_field first;
    if (wire_take_tag(&rest, &first))
        return true;
    const ProtobufCFieldDescriptor *known =
        protobuf_c_message_descriptor_get_field(kinds[attempt->kind].type, first.number);
    return !known || wire_type_suits(first.type, known);
}

/* It begins as a SavedModel does, with a version, but has its graph in field 7. Its fields 2 to 4 are names.
 */
static bool is_onnx(canon_bytes bytes)
{
    struct wire_field field;
    bool has_graph = false;
    if (!starts_with(bytes, "\x08") || bytes.size < 2 || bytes.data[1] & 0x80)
        return false;
    while (bytes.size && !wire_take_field(&bytes, 0, &field)) {
        if (field.number >= 2 && field.number <= 4 && field.type != WIRE_SIZED)
            return false;
        has_graph |= field.number == 7 && field.type == WIRE_SIZED;
    }
    return has_graph;
}

static const char *foreign_format(canon_bytes bytes)
{
    static const struct {
        size_t offset;
        const char *signature, *name;
    } formats[] = {
        {0, "\x89HDF\r\n", "an HDF5 file, such as a Keras model; export it as a SavedModel"},
        {0, "version https://git-lfs", "a Git LFS pointer; fetch its content with `git lfs pull`"},
        {0, "PK\x03\x04", "a zip archive, such as a Keras or PyTorch model"},
        {0, "\x1f\x8b", "a gzip file; unpack it first"},
        {4, "TFL3", "a TensorFlow Lite model"},
        {0, "{", "JSON"},
        {0, "<", "HTML or XML"},
    };
    for (size_t i = 0; i < sizeof formats / sizeof *formats; i++)
        if (bytes.size > formats[i].offset &&
            starts_with(bytes_from(bytes, formats[i].offset), formats[i].signature))
            return formats[i].name;
    return is_onnx(bytes) ? "an ONNX model" : NULL;
}

/* `tried` has a bit for each kind. If none makes sense, `out` gets the fault that lies furthest in, or
 * CANON_OK if there is none. */
static bool try_binary(struct job *job, unsigned tried, canon_bytes bytes, struct attempt *out)
{
    struct attempt furthest = {.status = CANON_OK};
    for (enum kind kind = GRAPH; kind < KIND_COUNT; kind++) {
        if (!(tried >> kind & 1))
            continue;
        if (try_kind(job, kind, bytes, false, out))
            return true;
        if (out->status != CANON_OK && fault_is_telling(out) &&
            (furthest.status == CANON_OK || out->error.offset > furthest.error.offset))
            furthest = *out;
    }
    *out = furthest;
    return false;
}

/* A binary file has a control character among its first bytes, and does not begin with a field's name. */
static bool may_be_text(canon_bytes text, canon_bytes first_word)
{
    for (size_t i = 0; i < text.size && i < SNIFFED_BYTES; i++) {
        uint8_t byte = (uint8_t)text.data[i];
        if (byte < '\t' || (byte > '\r' && byte < ' '))
            return first_word.size > 1;
    }
    return true;
}

/* The kinds that are ever saved as text have no field's name in common. */
static enum kind kind_of_text(canon_bytes first_word, unsigned wanted)
{
    for (enum kind kind = GRAPH; kind < KIND_COUNT; kind++)
        if (protobuf_c_message_descriptor_get_field_by_name(kinds[kind].type, first_word.data))
            return kind;
    return (enum kind)__builtin_ctz(wanted);
}

/* `wanted` has a bit for each kind. `lack` says why a sound file makes no sense as one of them. */
static struct document recognize(struct job *job, canon_bytes bytes, unsigned wanted, const char *expected,
                                 const char *lack)
{
    if (bytes.size == 0)
        job_fail(job, CANON_MALFORMED, 0, "expected %s, but the file is empty", expected);
    struct attempt attempt, other;
    if (try_binary(job, wanted, bytes, &attempt))
        return attempt.document;
    canon_bytes text = text_decode(job, bytes), first_word = text_first_word(job, text);
    const char *found = NULL;
    if (may_be_text(text, first_word) &&
        try_kind(job, kind_of_text(first_word, wanted), text, true, &attempt)) {
        if (wanted >> attempt.kind & 1)
            return attempt.document;
        found = kinds[attempt.kind].name;
    }
    if (!found)
        found = try_binary(job, ~wanted, bytes, &other) ? kinds[other.kind].name : foreign_format(bytes);
    if (found)
        job_fail(job, CANON_MALFORMED, 0, "expected %s, but this is %s", expected, found);
    if (attempt.status == CANON_OK)
        job_fail(job, CANON_MALFORMED, 0, "expected %s, but found none in the file: %s", expected, lack);
    if (attempt.status == CANON_LIMIT)
        job_fail(job, CANON_LIMIT, attempt.error.offset, "%s", attempt.error.message);
    job_fail(job, CANON_MALFORMED, attempt.error.offset, "expected %s, but %s%s", expected,
             attempt.error.message,
             attempt.is_text ? ""
                             : ": the file is truncated, damaged, of another kind, or text that is neither "
                               "UTF-8 nor UTF-16 with a byte-order mark");
}

struct document recognize_model(struct job *job, canon_bytes bytes)
{
    return recognize(job, bytes, 1U << GRAPH | 1U << SAVED_MODEL | 1U << META_GRAPH,
                     "a GraphDef, a MetaGraphDef or a SavedModel",
                     "it has no node with a valid name and op, and no function with a valid name");
}

struct document recognize_op_list(struct job *job, canon_bytes bytes)
{
    return recognize(job, bytes, 1U << OP_LIST, kinds[OP_LIST].name,
                     "it has no op, or one without a valid name");
}
