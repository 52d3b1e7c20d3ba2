/* Stored fingerprints depend on every step here, the mixing included. */
#include "numbering.h"

#include <stdlib.h>
#include <string.h>

enum {
    COLOUR_ROUNDS = 3,
    MOST_TIES = 32
};

struct colour {
    uint64_t value; /* sums up a vertex with all that precedes and follows it */
    uint64_t tie;
    size_t vertex;
};

struct numbering {
    struct job *job;
    struct vertex *vertices;
    size_t count;
    size_t *users; /* how many edges lead to each vertex */
    uint64_t *colours;
    size_t *order, numbered;
};

static uint64_t mix(uint64_t a, uint64_t b)
{
    uint64_t bits = (a ^ (a >> 31)) * UINT64_C(0x9e3779b97f4a7c15) + b;
    bits = (bits ^ (bits >> 29)) * UINT64_C(0xbf58476d1ce4e5b9);
    return bits ^ (bits >> 32);
}

/* Data edges come first, so the place of one is its place among them. */
static uint64_t role_of(const struct edge *edge, size_t place)
{
    uint64_t role = mix(edge->kind, edge->kind == EDGE_DATA ? place : 0);
    for (size_t i = 0; i < edge->port.size; i++)
        role = mix(role, (uint8_t)edge->port.data[i]);
    return role;
}

static bool orders(const struct numbering *numbering, const struct edge *edge)
{
    return edge->target != NONE && edge->kind != EDGE_COLOCATION &&
           !numbering->vertices[edge->target].closes_loop;
}

/* Users before what they use. It leaves out the vertices that a cycle uses. */
static size_t sort_users_first(struct numbering *numbering, size_t *sorted)
{
    size_t *waiting = NEW(numbering->job, size_t, numbering->count), count = 0;
    for (size_t i = 0; i < numbering->count; i++)
        for (size_t j = 0; j < numbering->vertices[i].edge_count; j++)
            if (orders(numbering, &numbering->vertices[i].edges[j]))
                waiting[numbering->vertices[i].edges[j].target]++;
    for (size_t i = 0; i < numbering->count; i++) {
        numbering->users[i] = waiting[i] + numbering->vertices[i].closes_loop;
        if (waiting[i] == 0)
            sorted[count++] = i;
    }
    for (size_t done = 0; done < count; done++) {
        const struct vertex *vertex = &numbering->vertices[sorted[done]];
        for (size_t j = 0; j < vertex->edge_count; j++)
            if (orders(numbering, &vertex->edges[j]) && --waiting[vertex->edges[j].target] == 0)
                sorted[count++] = vertex->edges[j].target;
    }
    return count;
}

/* Mixes into each colour those of all that precedes the vertex, and then of all that follows it. */
static void refine_colours(struct numbering *numbering, const size_t *sorted, size_t sorted_count)
{
    const struct vertex *vertices = numbering->vertices;
    uint64_t *colours = numbering->colours;
    uint64_t *before = NEW(numbering->job, uint64_t, numbering->count);
    uint64_t *after = NEW(numbering->job, uint64_t, numbering->count);
    memcpy(before, colours, numbering->count * sizeof *before);
    for (size_t i = sorted_count; i-- > 0;) {
        for (size_t j = 0; j < vertices[sorted[i]].edge_count; j++) {
            const struct edge *edge = &vertices[sorted[i]].edges[j];
            uint64_t source =
                edge->target == NONE ? 0 : (orders(numbering, edge) ? before : colours)[edge->target];
            before[sorted[i]] += mix(role_of(edge, j), source);
        }
    }
    for (size_t i = 0; i < sorted_count; i++) {
        for (size_t j = 0; j < vertices[sorted[i]].edge_count; j++) {
            const struct edge *edge = &vertices[sorted[i]].edges[j];
            uint64_t following = orders(numbering, edge) ? after[sorted[i]] : 0;
            if (edge->target != NONE)
                (orders(numbering, edge) ? after : colours)[edge->target] +=
                    mix(role_of(edge, j), mix(before[sorted[i]], following));
        }
    }
    for (size_t i = 0; i < numbering->count; i++)
        colours[i] += mix(before[i], after[i]);
}

/* A later round tells apart vertices whose inputs have different other users. */
static void colour_vertices(struct numbering *numbering)
{
    size_t *sorted = NEW(numbering->job, size_t, numbering->count);
    size_t sorted_count = sort_users_first(numbering, sorted);
    for (size_t i = 0; i < numbering->count; i++)
        numbering->colours[i] = numbering->vertices[i].label;
    for (int round = 0; round < COLOUR_ROUNDS; round++)
        refine_colours(numbering, sorted, sorted_count);
}

static void reach(struct numbering *numbering, size_t vertex)
{
    if (vertex != NONE && numbering->vertices[vertex].number == NONE) {
        numbering->vertices[vertex].number = numbering->numbered;
        numbering->order[numbering->numbered++] = vertex;
    }
}

static int compare_colours(const void *first, const void *second)
{
    const struct colour *a = first, *b = second;
    if (a->value != b->value)
        return a->value < b->value ? -1 : 1;
    if (a->tie != b->tie)
        return a->tie < b->tie ? -1 : 1;
    return (a->vertex > b->vertex) - (a->vertex < b->vertex);
}

struct walk {
    size_t data_done, sets_done; /* how many numbered vertices have had those edges followed */
    struct buffer starts;        /* a stack of struct colour */
};

/* Vertices of one colour may still differ in which numbered vertices they use. */
static uint64_t tie_breaker(const struct numbering *numbering, size_t number)
{
    const struct vertex *vertex = &numbering->vertices[number];
    uint64_t sum = 0;
    for (size_t i = 0; i < vertex->edge_count; i++)
        if (vertex->edges[i].target != NONE)
            sum += mix(role_of(&vertex->edges[i], i), numbering->vertices[vertex->edges[i].target].number);
    return sum;
}

static void push_start(struct numbering *numbering, struct walk *walk, size_t vertex)
{
    if (numbering->vertices[vertex].number != NONE)
        return;
    struct colour start = {numbering->colours[vertex], tie_breaker(numbering, vertex), vertex};
    buffer_add(numbering->job, &walk->starts, &start, sizeof start);
}

/* More has been numbered since the push, so ties are broken anew: among a few, to keep the time linear. */
static size_t pop_start(const struct numbering *numbering, struct walk *walk)
{
    walk->starts.size -= sizeof(struct colour);
    struct colour *starts = (struct colour *)(void *)walk->starts.data;
    size_t top = walk->starts.size / sizeof *starts, best = top;
    for (size_t i = top + 1; i-- > 0 && top - i < MOST_TIES && starts[i].value == starts[top].value;) {
        starts[i].tie = tie_breaker(numbering, starts[i].vertex);
        if (starts[i].tie > starts[best].tie)
            best = i;
    }
    size_t vertex = starts[best].vertex;
    starts[best] = starts[top];
    return vertex;
}

static void sort_starts(struct walk *walk, size_t from)
{
    if (walk->starts.size > from)
        qsort(walk->starts.data + from, (walk->starts.size - from) / sizeof(struct colour),
              sizeof(struct colour), compare_colours);
}

/* Edges in order come before any choice, and each choice is followed up before the next is made. Then fewer
 * choices are left, and two alike parts are numbered alike whichever is taken first. */
static void walk_on(struct numbering *numbering, struct walk *walk)
{
    for (;;) {
        bool follows_data = walk->data_done < numbering->numbered;
        if (follows_data || walk->sets_done < numbering->numbered) {
            size_t from = walk->starts.size;
            const struct vertex *vertex =
                &numbering->vertices[numbering->order[follows_data ? walk->data_done++ : walk->sets_done++]];
            for (size_t i = 0; i < vertex->edge_count; i++) {
                const struct edge *edge = &vertex->edges[i];
                if (follows_data && edge->kind == EDGE_DATA)
                    reach(numbering, edge->target);
                else if (!follows_data && edge->kind != EDGE_DATA && edge->target != NONE)
                    push_start(numbering, walk, edge->target);
            }
            sort_starts(walk, from);
        } else if (walk->starts.size) {
            reach(numbering, pop_start(numbering, walk));
        } else {
            return;
        }
    }
}

size_t *number_vertices(struct job *job, struct vertex *vertices, size_t count, size_t fixed)
{
    struct numbering numbering = {.job = job,
                                  .vertices = vertices,
                                  .count = count,
                                  .users = NEW(job, size_t, count),
                                  .colours = NEW(job, uint64_t, count),
                                  .order = NEW(job, size_t, count)};
    colour_vertices(&numbering);
    for (size_t i = 0; i < count; i++)
        vertices[i].number = NONE;
    for (size_t i = 0; i < fixed; i++)
        reach(&numbering, i);
    struct walk walk = {0};
    walk_on(&numbering, &walk);

    /* What no result needs may still have effects: first from the vertices that nothing uses, then any. */
    for (int any = 0; any < 2; any++) {
        for (size_t i = 0; i < count; i++)
            if (any || numbering.users[i] == 0)
                push_start(&numbering, &walk, i);
        sort_starts(&walk, 0);
        walk_on(&numbering, &walk);
    }
    return numbering.order;
}
