#include "resources.h"

/* A file's own list of ops is trusted for this alone: it can only keep more names. */
static const Tf__Op *op_of(const struct graph *graph, const Tf__Node *node)
{
    const Tf__Op *op = graph_op_of(graph, node);
    size_t saved = op ? NONE : index_find(&graph->saved_ops, bytes_of(node->op));
    return saved == NONE ? op : graph->meta_graph->meta_info_def->stripped_op_list->op[saved];
}

/* The attr's value, or else its default, or else NULL. */
static const Tf__Value *effective_attr(const Tf__Node *node, const Tf__Op *op, const char *name)
{
    const Tf__Value *value = attrs_find(ATTRS_OF(node), canon_text(name));
    for (size_t i = 0; !value && op && i < op->n_attr; i++)
        if (equals_text(bytes_of(op->attr[i]->name), name))
            value = op->attr[i]->default_value;
    return value;
}

static bool is_empty_string(const Tf__Value *value)
{
    return value && (value->kind_case != TF__VALUE__KIND_S || value->s.len == 0);
}

static bool names_own_resource(const struct graph *graph, const Tf__Node *node)
{
    const Tf__Op *op = op_of(graph, node);
    if (equals_text(bytes_of(node->op), "TemporaryVariable"))
        return is_empty_string(effective_attr(node, op, "var_name"));
    const Tf__Value *shared_name = effective_attr(node, op, "shared_name");
    const Tf__Value *sharing = effective_attr(node, op, "use_node_name_sharing");
    if (shared_name ? !is_empty_string(shared_name) : !sharing)
        return false;
    /* tf.saved_model.load() puts the node's name in every empty shared_name, private tables included. */
    bool is_private = sharing && sharing->kind_case == TF__VALUE__KIND_B && !sharing->b;
    return !is_private || (graph->meta_graph && graph->meta_graph->object_graph_def);
}

static bool is_seed(const Tf__Value *value)
{
    return value && (value->kind_case == TF__VALUE__KIND_PLACEHOLDER ||
                     (value->kind_case == TF__VALUE__KIND_I && value->i != 0));
}

static bool has_own_state(const struct graph *graph, const Tf__Node *node)
{
    const Tf__Op *op = op_of(graph, node);
    return is_seed(effective_attr(node, op, "seed")) || is_seed(effective_attr(node, op, "seed2")) ||
           is_empty_string(effective_attr(node, op, "shared_name"));
}

struct search {
    const struct graph *graph;
    struct buffer *callers; /* of each function */
    size_t caller;
    const bool *holders;
    bool calls_a_holder;
};

static void note_caller(void *user, ProtobufCBinaryData *name)
{
    struct search *search = user;
    size_t callee = graph_find_function(search->graph, bytes_of(*name));
    if (callee != NONE)
        buffer_add(search->graph->job, &search->callers[callee], &search->caller, sizeof search->caller);
}

/* For each function, whether it has a node that `holds`, or calls a function that has. */
static const bool *find_holders(const struct graph *graph,
                                bool (*holds)(const struct graph *, const Tf__Node *))
{
    struct search search = {.graph = graph, .callers = NEW(graph->job, struct buffer, graph->function_count)};
    size_t *holders = NEW(graph->job, size_t, graph->function_count), count = 0;
    bool *is_holder = NEW(graph->job, bool, graph->function_count);
    for (; search.caller < graph->function_count; search.caller++) {
        const Tf__Function *function = graph->functions[search.caller];
        for (size_t i = 0; i < function->n_node_def; i++) {
            is_holder[search.caller] |= holds(graph, function->node_def[i]);
            graph_each_callee(graph, &function->node_def[i]->base, note_caller, &search);
        }
        if (is_holder[search.caller])
            holders[count++] = search.caller;
    }
    for (size_t done = 0; done < count; done++) {
        const struct buffer *callers = &search.callers[holders[done]];
        for (size_t i = 0; i < callers->size / sizeof(size_t); i++) {
            size_t caller = ((const size_t *)(const void *)callers->data)[i];
            if (!is_holder[caller])
                holders[count++] = caller;
            is_holder[caller] = true;
        }
    }
    return is_holder;
}

const bool *resources_find_holders(const struct graph *graph)
{
    return find_holders(graph, names_own_resource);
}

const bool *resources_find_stateful(const struct graph *graph)
{
    return find_holders(graph, has_own_state);
}

static void note_holder(void *user, ProtobufCBinaryData *name)
{
    struct search *search = user;
    size_t callee = graph_find_function(search->graph, bytes_of(*name));
    search->calls_a_holder |= callee != NONE && search->holders[callee];
}

bool resources_keyed_by_name(const struct graph *graph, const bool *holders, Tf__Node *node)
{
    struct search search = {.graph = graph, .holders = holders};
    graph_each_callee(graph, &node->base, note_holder, &search);
    return search.calls_a_holder || names_own_resource(graph, node);
}
