#include "fingerprint.h"

#include <string.h>

#include "resources.h"

struct function {
    struct buffer callees; /* of size_t */
    struct form form;
    size_t place; /* in the walk of its cycle that is under way, or NONE */
    size_t twin;  /* a function that a symmetry of the cycle swaps it with; followed, these end in one for the
                     set */
    bool tried;   /* as a start, it or a twin; true only of that one */
    size_t least_place;

    /* For Tarjan's search, which runs on a stack of its own because calls can nest without limit. */
    size_t arrival, earliest; /* from 1 */
    size_t next_callee;
};

struct library {
    const struct graph *graph;
    struct function *functions;
    struct fingerprints result;
    size_t *walk;
    const bool *holders; /* of resources */
};

static canon_bytes digest_bytes(const struct function *function)
{
    return (canon_bytes){(const char *)&function->form.digest, sizeof function->form.digest};
}

/* Writes a cycle as seen from `start`, and leaves each member's place. */
static void describe_cycle(struct library *library, const size_t *members, size_t count, size_t start,
                           struct buffer *out)
{
    struct job *job = library->graph->job;
    for (size_t i = 0; i < count; i++)
        library->functions[members[i]].place = NONE;
    library->functions[start].place = 0;
    library->walk[0] = start;
    out->size = 0;
    for (size_t done = 0, reached = 1; done < reached; done++) {
        const struct function *function = &library->functions[library->walk[done]];
        buffer_add_sized(job, out, digest_bytes(function));
        buffer_add_number(job, out, function->form.recursive_call_count);
        for (size_t i = 0; i < function->form.recursive_call_count; i++) {
            size_t callee = function->form.recursive_calls[i];
            if (library->functions[callee].place == NONE) {
                library->functions[callee].place = reached;
                library->walk[reached++] = callee;
            }
            buffer_add_number(job, out, library->functions[callee].place);
        }
    }
}

/* The members whose digest the fewest have, so that few starts need trying. */
static struct index rarest_members(const struct library *library, const size_t *members, size_t count)
{
    struct index all = {0}, rarest = {.count = SIZE_MAX};
    for (size_t i = 0; i < count; i++)
        index_add(library->graph->job, &all, digest_bytes(&library->functions[members[i]]), members[i]);
    index_sort(&all);
    for (size_t first = 0, end = 0; first < count; first = end) {
        while (end < count && compare_bytes(index_at(&all, first)->name, index_at(&all, end)->name) == 0)
            end++;
        if (end - first < rarest.count)
            rarest = (struct index){{.data = all.entries.data + first * sizeof(struct indexed)}, end - first};
    }
    return rarest;
}

static struct function *first_twin(const struct library *library, size_t number)
{
    struct function *functions = library->functions;
    while (functions[number].twin != number)
        number = functions[number].twin = functions[functions[number].twin].twin;
    return &functions[number];
}

/* Two walks that read alike pair off the members. */
static void pair_off(struct library *library, const size_t *best_walk, size_t count)
{
    for (size_t i = 0; i < count; i++) {
        struct function *a = first_twin(library, best_walk[i]), *b = first_twin(library, library->walk[i]);
        a->tried |= b->tried;
        b->twin = a->twin;
    }
}

/* Finds the least description of a cycle, and each member's least place in it. A start's twins need no
 * trying, which keeps a ring of identical functions from taking quadratic time. Returns whether any are
 * twins. */
static bool describe_best(struct library *library, const size_t *members, size_t count, struct buffer *best)
{
    struct index starts = rarest_members(library, members, count);
    struct buffer candidate = {0};
    size_t *best_walk = NEW(library->graph->job, size_t, count);
    bool symmetric = false;
    for (size_t i = 0; i < count; i++)
        library->functions[members[i]].twin = members[i];
    for (size_t i = 0; i < starts.count; i++) {
        struct function *start = first_twin(library, index_at(&starts, i)->number);
        if (start->tried)
            continue;
        start->tried = true;
        describe_cycle(library, members, count, index_at(&starts, i)->number, &candidate);
        int order = i ? compare_bytes(buffer_bytes(&candidate), buffer_bytes(best)) : -1;
        symmetric |= order == 0;
        if (order == 0)
            pair_off(library, best_walk, count);
        if (order < 0) {
            struct buffer beaten = *best;
            *best = candidate;
            candidate = beaten;
            memcpy(best_walk, library->walk, count * sizeof *best_walk);
        }
    }
    for (size_t i = count; i-- > 0;)
        first_twin(library, best_walk[i])->least_place = i;
    return symmetric;
}

/* A member's fingerprint is that of its cycle's least description, and of its least place there. */
static void fingerprint_cycle(struct library *library, const size_t *members, size_t count)
{
    struct job *job = library->graph->job;
    for (size_t i = 0; i < count; i++)
        library->functions[members[i]].form =
            form_of(library->graph, library->result.identities, library->holders, members[i]);
    struct buffer best = {0};
    bool symmetric = describe_best(library, members, count, &best);

    canon_fingerprint digest = digest_of(job, buffer_bytes(&best));
    for (size_t i = 0; i < count; i++) {
        const struct function *function = &library->functions[members[i]];
        struct buffer named = {0};
        buffer_add(job, &named, &digest, sizeof digest);
        buffer_add_number(job, &named, first_twin(library, members[i])->least_place);
        struct identity *identity = &library->result.identities[members[i]];
        identity->fingerprint = digest_of(job, buffer_bytes(&named));
        identity->known = true;
        library->result.memberships[members[i]] =
            (struct membership){function->form.bytes, buffer_bytes(&best), members[0], symmetric};
    }
}

struct search {
    size_t *path, depth;      /* the calls being followed */
    size_t *open, open_count; /* the functions whose cycle is not complete */
    size_t arrivals;
};

static void arrive(struct library *library, struct search *search, size_t function)
{
    library->functions[function].arrival = library->functions[function].earliest = ++search->arrivals;
    search->path[search->depth++] = search->open[search->open_count++] = function;
}

static void search_from(struct library *library, struct search *search, size_t root)
{
    for (arrive(library, search, root); search->depth;) {
        size_t number = search->path[search->depth - 1];
        struct function *function = &library->functions[number];
        if (function->next_callee < function->callees.size / sizeof(size_t)) {
            size_t callee = ((const size_t *)(void *)function->callees.data)[function->next_callee];
            if (!library->functions[callee].arrival) {
                arrive(library, search, callee);
                continue;
            }
            if (!library->result.identities[callee].known &&
                library->functions[callee].earliest < function->earliest)
                function->earliest = library->functions[callee].earliest;
            function->next_callee++;
            continue;
        }
        search->depth--;
        if (function->earliest == function->arrival) {
            size_t end = search->open_count;
            while (search->open[--search->open_count] != number) {
            }
            fingerprint_cycle(library, search->open + search->open_count, end - search->open_count);
        }
    }
}

struct caller {
    const struct graph *graph;
    struct function *function;
};

static void note_callee(void *user, ProtobufCBinaryData *name)
{
    const struct caller *caller = user;
    size_t callee = graph_find_function(caller->graph, bytes_of(*name));
    if (callee != NONE)
        buffer_add(caller->graph->job, &caller->function->callees, &callee, sizeof callee);
}

static void find_callees(struct library *library)
{
    const struct graph *graph = library->graph;
    struct identity *identities = library->result.identities;
    for (size_t i = 0; i < graph->function_count; i++)
        identities[i].gradient = NONE;
    for (size_t i = 0; graph->function_count && i < graph->def->library->n_gradient; i++) {
        size_t function =
            graph_find_function(graph, bytes_of(graph->def->library->gradient[i]->function_name));
        if (function != NONE)
            identities[function].gradient = i;
    }
    for (size_t i = 0; i < graph->function_count; i++) {
        struct caller caller = {graph, &library->functions[i]};
        graph_each_callee(graph, &graph->functions[i]->base, note_callee, &caller);
        if (identities[i].gradient != NONE)
            note_callee(&caller, &graph->def->library->gradient[identities[i].gradient]->gradient_func);
    }
}

struct fingerprints fingerprint_functions(const struct graph *graph)
{
    struct job *job = graph->job;
    size_t count = graph->function_count;
    struct library library = {graph,
                              NEW(job, struct function, count),
                              {NEW(job, struct identity, count), NEW(job, struct membership, count)},
                              NEW(job, size_t, count),
                              resources_find_holders(graph)};
    find_callees(&library);
    struct search search = {.path = NEW(job, size_t, count), .open = NEW(job, size_t, count)};
    for (size_t i = 0; i < count; i++)
        if (!library.functions[i].arrival)
            search_from(&library, &search, i);
    return library.result;
}
