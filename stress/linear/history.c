/* A depth-first search over orders, which remembers the positions that it has been in. */
#include "linear/history.h"

#include <stdlib.h>

/* A set of calls already placed, as the sum of their digests, and the state that they led to. Two sets that
 * shared a sum could only make the search give up early, never accept. */
struct position {
    uint64_t placed, state;
};

struct positions {
    struct position *cells; /* `placed` is 0 in a free one */
    size_t capacity, count;
};

/* The calls not yet placed form a ring through index `count`. */
struct node {
    size_t previous, next;
    size_t placed_before; /* while placed: the call before it in the order */
    uint64_t state_before;
};

struct search {
    const struct call *calls;
    size_t count;
    sequential_model *model;
    struct node *nodes;
    struct positions seen;
    struct position now;
    size_t last_placed, depth;
};

static uint64_t digest(uint64_t number)
{
    uint64_t bits = (number + 1) * UINT64_C(0x9e3779b97f4a7c15);
    bits = (bits ^ (bits >> 29)) * UINT64_C(0xbf58476d1ce4e5b9);
    return bits ^ (bits >> 32);
}

/* Returns false if it was there already. */
static bool remember(struct positions *seen, struct position position)
{
    for (size_t at = position.placed + digest(position.state);; at++) {
        struct position *cell = &seen->cells[at & (seen->capacity - 1)];
        if (!cell->placed) {
            *cell = position;
            seen->count++;
            return true;
        }
        if (cell->placed == position.placed && cell->state == position.state)
            return false;
    }
}

static bool make_room(struct positions *seen)
{
    if (seen->count < seen->capacity / 2)
        return true;
    struct positions larger = {.capacity = seen->capacity ? seen->capacity * 4 : 256};
    larger.cells = calloc(larger.capacity, sizeof *larger.cells);
    if (!larger.cells)
        return false;
    for (size_t i = 0; i < seen->capacity; i++)
        if (seen->cells[i].placed)
            remember(&larger, seen->cells[i]);
    free(seen->cells);
    *seen = larger;
    return true;
}

static bool try_to_place(struct search *search, size_t at)
{
    struct position next = {search->now.placed + digest(at), search->now.state};
    if (!search->model(&next.state, &search->calls[at]) || !remember(&search->seen, next))
        return false;
    struct node *node = &search->nodes[at];
    search->nodes[node->previous].next = node->next;
    search->nodes[node->next].previous = node->previous;
    node->placed_before = search->last_placed;
    node->state_before = search->now.state;
    search->now = next;
    search->last_placed = at;
    search->depth++;
    return true;
}

static void take_back(struct search *search)
{
    size_t at = search->last_placed;
    const struct node *node = &search->nodes[at];
    search->nodes[node->previous].next = at;
    search->nodes[node->next].previous = at;
    search->now = (struct position){search->now.placed - digest(at), node->state_before};
    search->last_placed = node->placed_before;
    search->depth--;
}

/* The calls that may come next run from the first in the ring to the one before this. */
static size_t end_of_choices(const struct search *search)
{
    size_t at = search->nodes[search->count].next;
    for (uint64_t first_end = UINT64_MAX; at != search->count && search->calls[at].began < first_end;
         at = search->nodes[at].next)
        if (search->calls[at].ended < first_end)
            first_end = search->calls[at].ended;
    return at;
}

static bool has_earlier_twin(const struct search *search, const struct call *call, size_t end)
{
    for (size_t at = search->nodes[search->count].next; at != end; at = search->nodes[at].next) {
        const struct call *other = &search->calls[at];
        if (other->ended < call->ended && other->kind == call->kind && other->status == call->status &&
            other->value == call->value && other->expected == call->expected)
            return true;
    }
    return false;
}

/* Of the calls that may come next, the first to end after `ended_after`; or `count`. Trying them in the order
 * of their ends leaves a preempted call until it is needed.
 *
 * Many preempted calls would still make the search exponential, so it skips two kinds of choice that cannot
 * matter. A read that fits now is the only choice, and of two calls that are alike the first to end is. */
static size_t next_candidate(const struct search *search, uint64_t ended_after)
{
    size_t best = search->count, end = end_of_choices(search);
    uint64_t best_end = UINT64_MAX;
    for (size_t at = search->nodes[search->count].next; at != end; at = search->nodes[at].next) {
        const struct call *call = &search->calls[at];
        if (call->only_reads && search->model(&(uint64_t){search->now.state}, call))
            return ended_after ? search->count : at;
        if (call->ended > ended_after && call->ended < best_end && !has_earlier_twin(search, call, end)) {
            best = at;
            best_end = call->ended;
        }
    }
    return best;
}

static enum verdict find_order(struct search *search, size_t *out_stuck)
{
    size_t deepest = 0;
    for (uint64_t tried_until = 0; search->depth < search->count;) {
        if (!make_room(&search->seen))
            return OUT_OF_MEMORY;
        size_t at = next_candidate(search, tried_until);
        if (tried_until == 0 && search->depth >= deepest) {
            deepest = search->depth;
            *out_stuck = at;
        }
        if (at != search->count) {
            tried_until = try_to_place(search, at) ? 0 : search->calls[at].ended;
        } else if (search->depth > 0) {
            tried_until = search->calls[search->last_placed].ended;
            take_back(search);
        } else {
            return NOT_LINEARIZABLE;
        }
    }
    return LINEARIZABLE;
}

static int by_beginning(const void *left, const void *right)
{
    const struct call *a = left, *b = right;
    return (a->began > b->began) - (a->began < b->began);
}

enum verdict history_check(struct call *calls, size_t count, sequential_model *model, size_t *out_stuck)
{
    struct search search = {.calls = calls, .count = count, .model = model};
    search.nodes = calloc(count + 1, sizeof *search.nodes);
    if (!search.nodes)
        return OUT_OF_MEMORY;
    qsort(calls, count, sizeof *calls, by_beginning);
    for (size_t i = 0; i <= count; i++)
        search.nodes[i] = (struct node){.previous = i ? i - 1 : count, .next = i < count ? i + 1 : 0};
    enum verdict verdict = find_order(&search, out_stuck);
    free(search.nodes);
    free(search.seen.cells);
    return verdict;
}
