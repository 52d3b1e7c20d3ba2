#include "body.h"

#include <string.h>

static const char colocation_prefix[] = "loc:@";

static void require_distinct(const struct body *body, struct index *names)
{
    struct job *job = body->graph->job;
    const struct indexed *repeated = index_sort(names);
    if (repeated)
        job_fail(job, CANON_MALFORMED, 0, "function %s has two things called %s",
                 printable(job, function_name(body->function)), printable(job, repeated->name));
}

struct body body_open(const struct graph *graph, size_t function)
{
    struct body body = {.graph = graph, .function = graph->functions[function]};
    const Tf__Op *signature = signature_of(body.function);
    body.argument_count = signature->n_input_arg;
    body.member_count = body.argument_count + body.function->n_node_def;
    buffer_reserve(graph->job, &body.members.entries, body.member_count * sizeof(struct indexed));
    for (size_t i = 0; i < body.member_count; i++) {
        const Tf__Node *node = body_node(&body, i);
        index_add(graph->job, &body.members, bytes_of(node ? node->name : signature->input_arg[i]->name), i);
    }
    require_distinct(&body, &body.members);
    require_distinct(&body, &graph->results[function]);
    return body;
}

/* Moves the front of `rest` to the result: up to the first colon from `start` on. */
static canon_bytes take_part(canon_bytes *rest, size_t start)
{
    const char *colon = rest->size > start ? memchr(rest->data + start, ':', rest->size - start) : NULL;
    canon_bytes part = {rest->data, colon ? (size_t)(colon - rest->data) : rest->size};
    *rest = bytes_from(*rest, part.size);
    return part;
}

/* A node whose op is a library function has that function's results as its outputs. */
static void resolve_result(const struct body *body, struct mention *mention)
{
    const Tf__Node *node = mention->member == NONE ? NULL : body_node(body, mention->member);
    mention->callee = node ? graph_find_function(body->graph, bytes_of(node->op)) : NONE;
    if (mention->callee == NONE || mention->rest.size == 0)
        return;
    canon_bytes rest = mention->rest, result = take_part(&rest, 1);
    mention->result_number = index_find(&body->graph->results[mention->callee], bytes_from(result, 1));
    if (mention->result_number != NONE) {
        mention->result = result;
        mention->rest = rest;
    }
}

struct mention body_resolve(const struct body *body, canon_bytes text)
{
    size_t prefix = starts_with(text, colocation_prefix) ? strlen(colocation_prefix) : starts_with(text, "^");
    struct mention mention = {
        .prefix = {text.data, prefix}, .rest = bytes_from(text, prefix), .result_number = NONE};
    mention.name = take_part(&mention.rest, 0);
    mention.member = index_find(&body->members, mention.name);
    resolve_result(body, &mention);
    return mention;
}

Tf__List *colocations_of(const Tf__Attr *attr)
{
    bool is_list = attr->value && attr->value->kind_case == TF__VALUE__KIND_LIST;
    return is_list && equals_text(bytes_of(attr->key), "_class") ? attr->value->list : NULL;
}

struct mention_walk {
    const struct body *body;
    mention_visitor *visit;
    void *user;
};

static void visit_text(const struct mention_walk *walk, ProtobufCBinaryData *text)
{
    struct mention mention = body_resolve(walk->body, bytes_of(*text));
    walk->visit(walk->user, text, &mention);
}

static void visit_colocations(const struct mention_walk *walk, struct attrs attrs)
{
    for (size_t i = 0; i < attrs.count; i++) {
        Tf__List *list = colocations_of(attrs.items[i]);
        for (size_t j = 0; list && j < list->n_s; j++)
            if (starts_with(bytes_of(list->s[j]), colocation_prefix))
                visit_text(walk, &list->s[j]);
    }
}

void body_each_mention(const struct body *body, mention_visitor *visit, void *user)
{
    struct mention_walk walk = {body, visit, user};
    Tf__Function *function = body->function;
    for (size_t i = 0; i < function->n_node_def; i++) {
        for (size_t j = 0; j < function->node_def[i]->n_input; j++)
            visit_text(&walk, &function->node_def[i]->input[j]);
        visit_colocations(&walk, ATTRS_OF(function->node_def[i]));
    }
    for (size_t i = 0; i < function->n_arg_attr; i++)
        if (function->arg_attr[i]->value)
            visit_colocations(&walk, ATTRS_OF(function->arg_attr[i]->value));
    for (size_t i = 0; i < function->n_ret; i++)
        visit_text(&walk, &function->ret[i]->value);
    for (size_t i = 0; i < function->n_control_ret; i++)
        visit_text(&walk, &function->control_ret[i]->value);
}

void mention_store(struct job *job, ProtobufCBinaryData *text, const struct mention *mention,
                   canon_bytes name, canon_bytes result)
{
    canon_bytes port =
        mention->result.size ? join(job, canon_text(":"), result, mention->rest) : mention->rest;
    *text = field_of(join(job, mention->prefix, name, port));
}
