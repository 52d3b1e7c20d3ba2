#include "graph.h"

static Tf__MetaGraph *root_meta_graph(const ProtobufCMessage *root, size_t number)
{
    if (root->descriptor == &tf__meta_graph__descriptor)
        return (Tf__MetaGraph *)(uintptr_t)root;
    bool is_saved_model = root->descriptor == &tf__saved_model__descriptor;
    return is_saved_model ? ((const Tf__SavedModel *)root)->meta_graphs[number] : NULL;
}

size_t root_graph_count(const ProtobufCMessage *root)
{
    return root->descriptor == &tf__saved_model__descriptor ? ((const Tf__SavedModel *)root)->n_meta_graphs
                                                            : 1;
}

Tf__Graph *root_graph(const ProtobufCMessage *root, size_t number)
{
    const Tf__MetaGraph *meta_graph = root_meta_graph(root, number);
    return meta_graph ? meta_graph->graph_def : (Tf__Graph *)(uintptr_t)root;
}

const Tf__Op *signature_of(const Tf__Function *function)
{
    static const Tf__Op empty = TF__OP__INIT;
    return function->signature ? function->signature : &empty;
}

void graph_index_functions(struct graph *graph)
{
    const Tf__Library *library = graph->def->library;
    graph->functions = library ? library->function : NULL;
    graph->function_count = library ? library->n_function : 0;
    graph->by_name = (struct index){0};
    graph->results = NEW(graph->job, struct index, graph->function_count);
    for (size_t i = 0; i < graph->function_count; i++) {
        const Tf__Op *signature = signature_of(graph->functions[i]);
        index_add(graph->job, &graph->by_name, bytes_of(signature->name), i);
        for (size_t j = 0; j < signature->n_output_arg; j++)
            index_add(graph->job, &graph->results[i], bytes_of(signature->output_arg[j]->name), j);
        index_sort(&graph->results[i]);
    }
    index_sort(&graph->by_name);
}

struct graph graph_open(struct job *job, const canon_tf_ops *ops, ProtobufCMessage *root, size_t number)
{
    struct graph graph = {
        .job = job, .ops = ops, .def = root_graph(root, number), .meta_graph = root_meta_graph(root, number)};
    if (!graph.def) {
        graph.def = NEW(job, Tf__Graph, 1);
        tf__graph__init(graph.def);
    }
    graph_index_functions(&graph);
    for (size_t i = 0; graph.def->library && i < graph.def->library->n_registered_gradients; i++)
        index_add(job, &graph.gradients,
                  bytes_of(graph.def->library->registered_gradients[i]->registered_op_type), i);
    index_sort(&graph.gradients);
    const Tf__MetaInfo *info = graph.meta_graph ? graph.meta_graph->meta_info_def : NULL;
    for (size_t i = 0; info && info->stripped_op_list && i < info->stripped_op_list->n_op; i++)
        index_add(job, &graph.saved_ops, bytes_of(info->stripped_op_list->op[i]->name), i);
    index_sort(&graph.saved_ops);
    return graph;
}

const Tf__Op *graph_op_of(const struct graph *graph, const Tf__Node *node)
{
    bool is_op = graph->ops && graph_find_function(graph, bytes_of(node->op)) == NONE;
    return is_op ? ops_find(graph->ops, bytes_of(node->op)) : NULL;
}

ProtobufCBinaryData *graph_gradient_of(const struct graph *graph, const Tf__Node *node)
{
    const Tf__Value *type =
        graph->gradients.count ? attrs_find(ATTRS_OF(node), canon_text("_gradient_op_type")) : NULL;
    size_t number = type && type->kind_case == TF__VALUE__KIND_S
                        ? index_find(&graph->gradients, bytes_of(type->s))
                        : NONE;
    return number == NONE ? NULL : &graph->def->library->registered_gradients[number]->gradient_func;
}

bool attr_names_partner(const Tf__Attr *attr)
{
    return attr->value && attr->value->kind_case == TF__VALUE__KIND_S &&
           (equals_text(bytes_of(attr->key), "forward_function_name") ||
            equals_text(bytes_of(attr->key), "backward_function_name"));
}

struct callee_walk {
    const struct graph *graph;
    callee_visitor *visit;
    void *user;
};

static void visit_callees_in(struct job *job, ProtobufCMessage *message, void *user)
{
    const struct callee_walk *walk = user;
    (void)job;
    if (message->descriptor == &tf__node__descriptor) {
        ProtobufCBinaryData *gradient = graph_gradient_of(walk->graph, (Tf__Node *)message);
        walk->visit(walk->user, &((Tf__Node *)message)->op);
        if (gradient)
            walk->visit(walk->user, gradient);
    } else if (message->descriptor == &tf__func__descriptor) {
        walk->visit(walk->user, &((Tf__Func *)message)->name);
    } else if (message->descriptor == &tf__function__descriptor) {
        Tf__Function *function = (Tf__Function *)message;
        for (size_t i = 0; i < function->n_attr; i++)
            if (attr_names_partner(function->attr[i]))
                walk->visit(walk->user, &function->attr[i]->value->s);
    }
}

void graph_each_callee(const struct graph *graph, ProtobufCMessage *message, callee_visitor *visit,
                       void *user)
{
    wire_walk(graph->job, message, visit_callees_in, &(struct callee_walk){graph, visit, user});
}
