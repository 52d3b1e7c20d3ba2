/* Stored fingerprints depend on these bytes. The function is one vertex, whose edges are its results; each
 * argument and each node is another. */
#include "form.h"

#include <stdlib.h>
#include <string.h>

#include "body.h"
#include "numbering.h"
#include "resources.h"

enum {
    FORM_VERSION = 1,
    FIRST_MEMBER = 1 /* among the vertices */
};

/* A vertex, as it is described. */
struct part {
    struct buffer label;
    struct buffer calls; /* of size_t: the callees that have no fingerprint yet */
    struct buffer edges; /* of struct edge, the data edges first */
};

struct former {
    struct job *job;
    struct body body;
    const struct identity *identities;
    const bool *holders;
    struct part *part; /* the one being described */
};

canon_fingerprint digest_of(struct job *job, canon_bytes bytes)
{
    canon_fingerprint digest;
    job_check(job,
              canon_key_fingerprint(job->arena->context, &(canon_key){.bytes = bytes}, &digest, &job->error));
    return digest;
}

/* The first byte tells an op, a callee with a fingerprint, and one without. */
static canon_bytes stand_in(void *user, canon_bytes name)
{
    struct former *former = user;
    size_t callee = graph_find_function(former->body.graph, name);
    if (callee == NONE)
        return join(former->job, canon_text("o"), name, (canon_bytes){0});
    const struct identity *identity = &former->identities[callee];
    if (identity->known)
        return join(former->job, canon_text("f"),
                    (canon_bytes){(const char *)&identity->fingerprint, sizeof identity->fingerprint},
                    (canon_bytes){0});
    buffer_add(former->job, &former->part->calls, &callee, sizeof callee);
    return canon_text("r");
}

static void add_label(struct former *former, canon_bytes bytes)
{
    buffer_add_sized(former->job, &former->part->label, bytes);
}

static void add_number(struct former *former, uint64_t number)
{
    buffer_add_number(former->job, &former->part->label, number);
}

static bool is_single_argument(const struct body *body, size_t member)
{
    const Tf__Arg *argument =
        member < body->argument_count ? body->function->signature->input_arg[member] : NULL;
    return argument && !argument->number_attr.len && !argument->type_list_attr.len;
}

static void add_edge(struct former *former, enum edge_kind kind, canon_bytes text)
{
    struct mention mention = body_resolve(&former->body, text);
    struct edge edge = {kind, FIRST_MEMBER + mention.member, mention.rest};
    if (mention.member == NONE || (kind == EDGE_COLOCATION) != (mention.prefix.size > 1)) {
        edge = (struct edge){kind, NONE, text};
    } else if (mention.result_number != NONE) {
        struct buffer port = {0};
        buffer_add_number(former->job, &port, '#'); /* a port that is written out begins with a colon */
        buffer_add_number(former->job, &port, mention.result_number);
        buffer_add(former->job, &port, mention.rest.data, mention.rest.size);
        edge.port = buffer_bytes(&port);
    } else if (is_single_argument(&former->body, mention.member) && equals_text(mention.rest, ":0")) {
        edge.port.size = 0;
    }
    buffer_add(former->job, &former->part->edges, &edge, sizeof edge);
}

/* Names that people or a tracer's counters chose. tf.saved_model.load() rewrites a call's gradient type. */
static bool is_only_a_name(const Tf__Attr *attr)
{
    canon_bytes name = bytes_of(attr->key);
    if (equals_text(name, "_gradient_op_type"))
        return attr->value && attr->value->kind_case == TF__VALUE__KIND_S &&
               starts_with(bytes_of(attr->value->s), "PartitionedCall-");
    return equals_text(name, "_user_specified_name") || equals_text(name, "_original_func_name");
}

/* Colocations become edges, so this follows the part's inputs. */
static void add_attrs(struct former *former, struct attrs attrs)
{
    struct attrs kept = {NEW(former->job, Tf__Attr *, attrs.count), 0};
    for (size_t i = 0; i < attrs.count; i++) {
        const Tf__List *colocations = colocations_of(attrs.items[i]);
        for (size_t j = 0; colocations && j < colocations->n_s; j++)
            add_edge(former, EDGE_COLOCATION, bytes_of(colocations->s[j]));
        if (!colocations && !is_only_a_name(attrs.items[i]))
            kept.items[kept.count++] = attrs.items[i];
    }
    canon_key key = attrs_to_key(former->job, kept, &(struct renamer){stand_in, former});
    buffer_add_key(former->job, &former->part->label, &key);
}

/* Spellings of one device are one. An index without a type counts in a merge, but is in no canonical name. */
static canon_bytes settle_device(struct job *job, canon_bytes text)
{
    const canon_device *device = NULL;
    canon_status status = canon_device_parse(job->arena->context, CANON_DIALECT_RUNTIME, text, &device, NULL);
    if (status == CANON_NO_MEMORY || (status == CANON_LIMIT && text.size <= CANON_DEVICE_MAX_NAME))
        job_fail(job, status, 0, "a node's device: %s", canon_status_text(status));
    if (!device)
        return text;
    const canon_device_fields *fields = canon_device_get_fields(device);
    return fields->type.size || fields->index == CANON_DEVICE_UNSET ? canon_device_name(device) : text;
}

/* Each of these packs what is left of a message once the fields that it has dealt with are cleared. So a
 * field that this library does not know counts too. */

static void describe_node(struct former *former, Tf__Node *node)
{
    const struct graph *graph = former->body.graph;
    for (int control = 0; control < 2; control++)
        for (size_t i = 0; i < node->n_input; i++)
            if (starts_with(bytes_of(node->input[i]), "^") == control)
                add_edge(former, control ? EDGE_CONTROL : EDGE_DATA, bytes_of(node->input[i]));
    Tf__Node rest = *node;
    if (!resources_keyed_by_name(graph, former->holders, node))
        rest.name.len = 0;
    rest.op = field_of(stand_in(former, bytes_of(node->op)));
    rest.device = field_of(settle_device(former->job, bytes_of(node->device)));
    rest.n_input = rest.n_attr = 0;
    rest.experimental_debug_info = NULL;
    add_label(former, wire_pack(former->job, &rest.base));
    add_attrs(former, attrs_without_defaults(former->job, node, graph_op_of(graph, node)));
    const ProtobufCBinaryData *gradient = graph_gradient_of(graph, node);
    if (gradient)
        add_label(former, stand_in(former, bytes_of(*gradient)));
}

static void add_arg(struct former *former, const Tf__Arg *arg)
{
    Tf__Arg rest = *arg;
    rest.name.len = rest.description.len = 0;
    add_label(former, wire_pack(former->job, &rest.base));
}

/* Of several entries for one argument, the last holds. */
static void describe_arguments(struct former *former, struct part *parts)
{
    const Tf__Function *function = former->body.function;
    size_t count = former->body.argument_count;
    const Tf__ArgAttrs **attrs = NEW(former->job, const Tf__ArgAttrs *, count);
    uint64_t *resource_ids = NEW(former->job, uint64_t, count);
    for (size_t i = 0; i < function->n_arg_attr; i++)
        if (function->arg_attr[i]->key < count)
            attrs[function->arg_attr[i]->key] = function->arg_attr[i]->value;
    for (size_t i = 0; i < function->n_resource_arg_unique_id; i++)
        if (function->resource_arg_unique_id[i]->key < count)
            resource_ids[function->resource_arg_unique_id[i]->key] =
                UINT64_C(1) + function->resource_arg_unique_id[i]->value;
    for (size_t i = 0; i < count; i++) {
        former->part = &parts[i];
        add_number(former, i);
        add_arg(former, function->signature->input_arg[i]);
        add_number(former, resource_ids[i]);
        add_attrs(former, attrs[i] ? ATTRS_OF(attrs[i]) : (struct attrs){NULL, 0});
    }
}

/* Of several entries for one name, the last holds. */
static struct index index_entries(struct job *job, Tf__TextEntry **entries, size_t count)
{
    struct index index = {0};
    for (size_t i = 0; i < count; i++)
        index_add(job, &index, bytes_of(entries[i]->key), count - 1 - i);
    index_sort(&index);
    return index;
}

static canon_bytes entry_value(Tf__TextEntry **entries, const struct index *index, ProtobufCBinaryData key)
{
    size_t from_end = index_find(index, bytes_of(key));
    return from_end == NONE ? (canon_bytes){0} : bytes_of(entries[index->count - 1 - from_end]->value);
}

static void describe_results(struct former *former)
{
    const Tf__Function *function = former->body.function;
    const Tf__Op *signature = signature_of(function);
    struct index results = index_entries(former->job, function->ret, function->n_ret);
    add_number(former, signature->n_output_arg);
    for (size_t i = 0; i < signature->n_output_arg; i++) {
        add_arg(former, signature->output_arg[i]);
        add_edge(former, EDGE_DATA, entry_value(function->ret, &results, signature->output_arg[i]->name));
    }
    struct index controls = index_entries(former->job, function->control_ret, function->n_control_ret);
    for (size_t i = 0; i < function->n_control_ret; i++)
        add_edge(former, EDGE_CONTROL,
                 entry_value(function->control_ret, &controls, function->control_ret[i]->key));
}

static void describe_function(struct former *former, const struct identity *identity)
{
    const Tf__Function *function = former->body.function;
    describe_results(former);

    Tf__Op signature = *signature_of(function);
    signature.name.len = signature.summary.len = signature.description.len = 0;
    signature.n_input_arg = signature.n_output_arg = signature.n_control_output = 0;
    Tf__Function rest = {.base = function->base, .signature = &signature};
    add_label(former, wire_pack(former->job, &rest.base));

    struct attrs others = {NEW(former->job, Tf__Attr *, function->n_attr), 0};
    for (size_t i = 0; i < function->n_attr; i++) {
        bool is_partner = attr_names_partner(function->attr[i]);
        if (is_partner) {
            add_label(former, bytes_of(function->attr[i]->key));
            add_label(former, stand_in(former, bytes_of(function->attr[i]->value->s)));
        } else {
            others.items[others.count++] = function->attr[i];
        }
    }
    add_label(former, (canon_bytes){0});
    add_attrs(former, others);
    if (identity->gradient != NONE) {
        const Tf__Gradient *gradient = former->body.graph->def->library->gradient[identity->gradient];
        add_label(former, stand_in(former, bytes_of(gradient->gradient_func)));
    }
}

static int compare_edges(const void *first, const void *second)
{
    const struct edge *a = first, *b = second;
    if (a->kind != b->kind || a->target != b->target)
        return (a->kind != b->kind ? a->kind < b->kind : a->target < b->target) ? -1 : 1;
    return compare_bytes(a->port, b->port);
}

/* Sorts the edges that are sets, and drops their repeats. */
static void settle_edges(struct vertex *vertex)
{
    size_t first = 0;
    while (first < vertex->edge_count && vertex->edges[first].kind == EDGE_DATA)
        first++;
    if (first == vertex->edge_count)
        return;
    qsort(vertex->edges + first, vertex->edge_count - first, sizeof(struct edge), compare_edges);
    size_t kept = first + 1;
    for (size_t i = kept; i < vertex->edge_count; i++)
        if (compare_edges(&vertex->edges[kept - 1], &vertex->edges[i]) != 0)
            vertex->edges[kept++] = vertex->edges[i];
    vertex->edge_count = kept;
}

static struct vertex vertex_of(struct job *job, const struct part *part, const Tf__Node *node)
{
    struct vertex vertex = {.edges = (void *)part->edges.data,
                            .edge_count = part->edges.size / sizeof(struct edge)};
    canon_fingerprint digest = digest_of(job, buffer_bytes(&part->label));
    memcpy(&vertex.label, digest.bytes, sizeof vertex.label);
    vertex.closes_loop = node && (equals_text(bytes_of(node->op), "NextIteration") ||
                                  equals_text(bytes_of(node->op), "RefNextIteration"));
    settle_edges(&vertex);
    return vertex;
}

static void write_edges(struct job *job, struct buffer *form, const struct vertex *vertices,
                        struct vertex *vertex)
{
    for (size_t i = 0; i < vertex->edge_count; i++)
        if (vertex->edges[i].target != NONE)
            vertex->edges[i].target = vertices[vertex->edges[i].target].number;
    settle_edges(vertex);
    buffer_add_number(job, form, vertex->edge_count);
    for (size_t i = 0; i < vertex->edge_count; i++) {
        buffer_add_number(job, form, vertex->edges[i].kind);
        buffer_add_number(job, form, vertex->edges[i].target + 1);
        buffer_add_sized(job, form, vertex->edges[i].port);
    }
}

struct form form_of(const struct graph *graph, const struct identity *identities, const bool *holders,
                    size_t function)
{
    struct job *job = graph->job;
    struct former former = {job, body_open(graph, function), identities, holders, NULL};
    size_t count = FIRST_MEMBER + former.body.member_count, fixed = FIRST_MEMBER + former.body.argument_count;
    struct part *parts = former.part = NEW(job, struct part, count);
    describe_function(&former, &identities[function]);
    describe_arguments(&former, parts + FIRST_MEMBER);
    struct vertex *vertices = NEW(job, struct vertex, count);
    for (size_t i = 0; i < count; i++) {
        Tf__Node *node = i < fixed ? NULL : body_node(&former.body, i - FIRST_MEMBER);
        former.part = &parts[i];
        if (node)
            describe_node(&former, node);
        vertices[i] = vertex_of(job, &parts[i], node);
    }

    const size_t *order = number_vertices(job, vertices, count, fixed);
    struct buffer form = {0}, calls = {0};
    buffer_add_number(job, &form, FORM_VERSION);
    buffer_add_number(job, &form, fixed);
    for (size_t i = 0; i < count; i++) {
        const struct part *part = &parts[order[i]];
        buffer_add_sized(job, &form, buffer_bytes(&part->label));
        write_edges(job, &form, vertices, &vertices[order[i]]);
        buffer_add(job, &calls, part->calls.data, part->calls.size);
    }
    return (struct form){buffer_bytes(&form), digest_of(job, buffer_bytes(&form)), (const void *)calls.data,
                         calls.size / sizeof(size_t)};
}
