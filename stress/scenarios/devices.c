/* Specs are never freed, so each round takes a new context, in which the threads race to make them. */
#include "scenarios/scenarios.h"
#include "scenarios/specs.h"

static canon_context *context;
static unsigned spec_limit;

/* From memos that hold everything to ones that are cleared all the time. */
static void open_context(void)
{
    context = specs_open_context(UINT64_C(2) << random_below(sized(12, 4)));
    spec_limit = run.small ? 8 : (unsigned)SPEC_COUNT >> random_below(6);
}

static void close_context(void)
{
    EXPECT_OK(canon_context_destroy(context));
}

static void merge_for_a_round(void)
{
    meet(open_context);
    for (unsigned merges = sized(1000, 20); merges > 0; merges--)
        specs_merge_any(context, spec_limit);
    meet(close_context);
}

const struct scenario devices = {
    .name = "devices",
    .summary = "threads parse and merge the same devices: right fields, and one pointer for each spec",
    .step = merge_for_a_round,
    .lockstep = true,
};
