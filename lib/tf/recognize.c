/* Protobuf files have no signature, and almost any message reads as some other with unknown fields. So each
 * kind is tried in turn, and accepted if it also makes sense. */
#include "recognize.h"

#include "lexer.h"
#include "text.h"

/* A message that is misread as a name has tags and lengths, which are mostly control characters. */
static bool is_word(ProtobufCBinaryData name)
{
    for (size_t i = 0; i < name.len; i++)
        if (name.data[i] < ' ')
            return false;
    return name.len != 0;
}

/* One sound node or function will do, since a graph that is only parsed may have odd ones. */
static bool makes_sense_as_graph(const void *root)
{
    const Tf__Graph *graph = root;
    size_t functions = graph->library ? graph->library->n_function : 0;
    for (size_t i = 0; i < graph->n_node; i++)
        if (is_word(graph->node[i]->name) && is_word(graph->node[i]->op))
            return true;
    for (size_t i = 0; i < functions && graph->n_node == 0; i++)
        if (graph->library->function[i]->signature && is_word(graph->library->function[i]->signature->name))
            return true;
    return graph->n_node + functions == 0 && graph->versions && !graph->versions->base.n_unknown_fields &&
           !graph->base.n_unknown_fields;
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
    return false;
}

static bool makes_sense_as_op_list(const void *root)
{
    const Tf__OpList *list = root;
    for (size_t i = 0; i < list->n_op; i++)
        if (!is_word(list->op[i]->name))
            return false;
    return list->n_op != 0;
}

enum kind {
    GRAPH,
    SAVED_MODEL,
    OP_LIST,
    META_GRAPH,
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
    [META_GRAPH] = {"a bare MetaGraphDef", &tf__meta_graph__descriptor, makes_sense_as_meta_graph},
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
    const char **lost = &attempt->document.lost;
    canon_bytes wire = attempt->is_text ? text_to_wire(job, type, attempt->bytes, lost) : attempt->bytes;
    attempt->document.root = wire_unpack(job, type, wire, lost);
}

static bool try_kind(struct job *job, enum kind kind, canon_bytes bytes, struct attempt *out)
{
    for (int is_text = 0; is_text <= looks_like_text(bytes); is_text++) {
        *out = (struct attempt){.kind = kind, .bytes = bytes, .is_text = is_text};
        out->status = job_run(job->arena, read_attempt, out, &out->error);
        if (out->status == CANON_NO_MEMORY)
            job_fail(job, out->status, 0, "%s", out->error.message);
        if (out->status == CANON_OK && kinds[kind].makes_sense(out->document.root))
            return true;
    }
    return false;
}

/* It begins as a SavedModel does, with a version, but has its graph in field 7. */
static bool is_onnx(canon_bytes bytes)
{
    struct wire_field field;
    if (!starts_with(bytes, "\x08"))
        return false;
    while (bytes.size && !wire_take_field(&bytes, &field))
        if (field.number == 7 && field.type == WIRE_SIZED)
            return true;
    return false;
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

/* `wanted` has a bit for each kind. */
static struct document recognize(struct job *job, canon_bytes bytes, unsigned wanted, const char *expected)
{
    if (bytes.size == 0)
        job_fail(job, CANON_MALFORMED, 0, "expected %s, but the file is empty", expected);
    const char *found = NULL;
    struct attempt attempt, furthest = {.status = CANON_OK};
    for (enum kind kind = GRAPH; kind < KIND_COUNT && !found; kind++) {
        bool is_wanted = wanted >> kind & 1;
        if (try_kind(job, kind, bytes, &attempt)) {
            if (is_wanted)
                return attempt.document;
            found = kinds[kind].name;
        } else if (is_wanted && attempt.status != CANON_OK &&
                   (furthest.status == CANON_OK || attempt.error.offset > furthest.error.offset)) {
            furthest = attempt;
        }
    }
    if (!found)
        found = foreign_format(bytes);
    if (found)
        job_fail(job, CANON_MALFORMED, 0, "expected %s, but this is %s", expected, found);
    if (furthest.status == CANON_OK)
        job_fail(job, CANON_MALFORMED, 0, "expected %s, but found none in the file", expected);
    if (furthest.status == CANON_LIMIT)
        job_fail(job, CANON_LIMIT, furthest.error.offset, "%s", furthest.error.message);
    job_fail(job, furthest.status, furthest.error.offset,
             "expected %s, but the file is truncated, damaged or of another kind: %s", expected,
             furthest.error.message);
}

struct document recognize_model(struct job *job, canon_bytes bytes)
{
    return recognize(job, bytes, 1U << GRAPH | 1U << SAVED_MODEL, "a GraphDef or a SavedModel");
}

struct document recognize_op_list(struct job *job, canon_bytes bytes)
{
    return recognize(job, bytes, 1U << OP_LIST, kinds[OP_LIST].name);
}
