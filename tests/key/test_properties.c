/* A request is made from a list of choices, and spelled by a seed: the order of attrs, inputs and dict pairs,
 * and how tensors and devices are stored. Each choice that is used shows in the request, so two requests are
 * equal exactly when they used the same choices. */
#include <stdlib.h>
#include <string.h>

#include "key/helpers.h"
#include "key/key.h"
#include "key/parts.h"

enum {
    CHOICES = 4096,
    MOST = 3 /* items in anything */
};

struct maker {
    canon_context *context;
    canon_args *args;
    uint8_t choices[CHOICES];
    size_t used;
    uint64_t spelling;
    _Alignas(8) char memory[1 << 16];
    size_t allocated;
};

static const char *const words[] = {"",    "a", "T", "T1", "a,b=c", "0123456789abcdef", "0123456789abcdefg",
                                    "\xff"};

static unsigned choose(struct maker *maker, unsigned limit)
{
    return maker->choices[maker->used++] %= (uint8_t)limit;
}

static void *make(struct maker *maker, size_t size)
{
    maker->allocated += (size + 7) / 8 * 8;
    assert_true(maker->allocated < sizeof maker->memory);
    return memset(maker->memory + maker->allocated - (size + 7) / 8 * 8, 0, size);
}

static canon_bytes make_word(struct maker *maker)
{
    return canon_text(words[choose(maker, COUNT(words))]);
}

static canon_shape make_shape(struct maker *maker)
{
    int64_t *dims = make(maker, MOST * sizeof *dims), rank = (int64_t)choose(maker, MOST + 1) - 1;
    for (int64_t i = 0; i < rank; i++)
        dims[i] = (int64_t[]){-1, 1, 2, 11, 12}[choose(maker, 5)];
    return (canon_shape){dims, rank};
}

static const canon_tensor *make_tensor(struct maker *maker)
{
    static const int64_t dims[] = {MOST};
    int16_t *numbers = make(maker, (MOST + 1) * sizeof *numbers);
    canon_bytes *strings = make(maker, (MOST + 1) * sizeof *strings);
    for (size_t i = 0; i < MOST; i++) {
        numbers[i] = (int16_t)choose(maker, 2);
        strings[i] = canon_text(words[numbers[i]]);
    }
    size_t stored = MOST + random_below(&maker->spelling, 2);
    while (stored && stored <= MOST && numbers[stored - 1] == (stored > 1 ? numbers[stored - 2] : 0) &&
           random_below(&maker->spelling, 4))
        stored--;
    canon_tensor *tensor = make(maker, sizeof *tensor);
    *tensor = choose(maker, 2)
                  ? (canon_tensor){CANON_DTYPE_INT16, {dims, 1}, {(char *)numbers, stored * 2}, NULL, 0}
                  : (canon_tensor){CANON_DTYPE_STRING, {dims, 1}, {0}, strings, stored};
    return tensor;
}

static canon_func make_func(struct maker *maker, unsigned depth);

static canon_value make_value(struct maker *maker, unsigned depth)
{
    canon_value value = {.kind = (canon_kind)choose(maker, depth ? CANON_KIND_FUNC + 1 : CANON_KIND_LIST)};
    value.u = maker->spelling; /* what a narrow kind leaves unused must not count */
    switch (value.kind) {
    case CANON_KIND_UNSET:
        break;
    case CANON_KIND_BOOL:
        value.b = choose(maker, 2);
        break;
    case CANON_KIND_FLOAT:
    case CANON_KIND_DTYPE:
        value.dtype = (canon_dtype)choose(maker, 3);
        break;
    case CANON_KIND_STRING:
    case CANON_KIND_PLACEHOLDER:
        value.string = make_word(maker);
        break;
    case CANON_KIND_SHAPE:
        value.shape = make_shape(maker);
        break;
    case CANON_KIND_TENSOR:
        value.tensor = make_tensor(maker);
        break;
    case CANON_KIND_LIST: {
        canon_value *items = make(maker, MOST * sizeof *items);
        value.list = (canon_list){items, choose(maker, MOST + 1)};
        for (size_t i = 0; i < value.list.count; i++)
            items[i] = make_value(maker, depth - 1);
        break;
    }
    case CANON_KIND_FUNC: {
        canon_func func = make_func(maker, depth - 1);
        value.func = memcpy(make(maker, sizeof func), &func, sizeof func);
        break;
    }
    default:
        value.u = 1 + choose(maker, 3);
    }
    return value;
}

static canon_func make_func(struct maker *maker, unsigned depth)
{
    canon_attr *attrs = make(maker, COUNT(words) * sizeof *attrs);
    canon_func func = {make_word(maker), attrs, 0};
    for (size_t i = 0; i < COUNT(words); i += depth == 2 ? 1 : 3) {
        if (!choose(maker, 2))
            continue;
        size_t place = random_below(&maker->spelling, (unsigned)++func.attr_count);
        attrs[func.attr_count - 1] = attrs[place];
        attrs[place] = (canon_attr){canon_text(words[i]), make_value(maker, depth)};
    }
    return func;
}

static canon_placement make_placement(struct maker *maker)
{
    canon_placement placement = {
        .text = canon_text((const char *[]){"", "/job:a", "/device:GPU:0"}[choose(maker, 3)])};
    if (random_below(&maker->spelling, 2))
        assert_ok(
            canon_device_parse(maker->context, CANON_DIALECT_RUNTIME, placement.text, &placement.spec, NULL));
    return placement;
}

static const canon_key_options *make_options(struct maker *maker)
{
    canon_key_options *options = make(maker, sizeof *options);
    options->size = sizeof *options;
    if (!choose(maker, 2))
        return random_below(&maker->spelling, 2) ? options : NULL;
    canon_placement *devices = make(maker, 2 * sizeof *devices);
    canon_input_shape *shapes = make(maker, 2 * sizeof *shapes);
    canon_input_resource *resources = make(maker, 2 * sizeof *resources);
    for (uint32_t i = 0, flip = random_below(&maker->spelling, 2); i < 2; i++) {
        devices[i] = make_placement(maker);
        shapes[i ^ flip] = (canon_input_shape){2 * i + choose(maker, 2), {0}};
        shapes[i ^ flip].shape = make_shape(maker);
        resources[i ^ flip] = (canon_input_resource){i, (canon_dtype)choose(maker, 3), {0}};
        resources[i ^ flip].shape = make_shape(maker);
    }
    size_t inputs = choose(maker, 3);
    *options = (canon_key_options){sizeof *options,
                                   devices,
                                   inputs,
                                   devices + inputs,
                                   2 - inputs,
                                   shapes,
                                   2,
                                   resources,
                                   2,
                                   choose(maker, 3),
                                   {0},
                                   {0},
                                   {0}};
    options->state_handle = make_word(maker);
    options->executor_type = make_word(maker);
    options->config = make_word(maker);
    return options;
}

static void write_argument(struct maker *maker, unsigned depth);

/* Each pair has a stretch of choices of its own, so that they can be written in any order. */
static void write_dict(struct maker *maker, unsigned depth)
{
    size_t start = maker->used, stretch = depth == 1 ? 8 : 64;
    canon_args_open_dict(maker->args);
    for (size_t i = 0, first = random_below(&maker->spelling, MOST); i < MOST; i++) {
        size_t pair = (first + i) % MOST;
        maker->used = start + pair * stretch;
        if (choose(maker, 2)) {
            canon_args_text(maker->args, canon_text(words[pair]));
            write_argument(maker, depth - 1);
        }
        memset(maker->choices + maker->used, 0, start + (pair + 1) * stretch - maker->used);
    }
    maker->used = start + MOST * stretch;
    canon_args_close(maker->args);
}

static void write_argument(struct maker *maker, unsigned depth)
{
    canon_args *args = maker->args;
    unsigned kind = choose(maker, depth ? 12 : 8);
    if (kind == 0) {
        canon_args_none(args);
    } else if (kind == 1) {
        canon_args_bool(args, choose(maker, 2));
    } else if (kind == 2) {
        canon_args_int(args, choose(maker, 2));
    } else if (kind == 3) {
        canon_args_double(args, choose(maker, 2));
    } else if (kind == 4) {
        canon_args_token(args, 1 + choose(maker, 2));
    } else if (kind < 7) {
        (kind == 5 ? canon_args_text : canon_args_bytes)(args, make_word(maker));
    } else if (kind == 7) {
        canon_shape shape = make_shape(maker);
        canon_args_tensor(args, (canon_dtype)choose(maker, 2), shape.dims, shape.rank);
    } else if (kind == 8) {
        write_dict(maker, depth);
    } else {
        if (kind == 9)
            canon_args_open_record(args, make_word(maker));
        else
            (kind == 10 ? canon_args_open_list : canon_args_open_tuple)(args);
        for (unsigned left = choose(maker, MOST + 1); left; left--)
            write_argument(maker, depth - 1);
        canon_args_close(args);
    }
}

static canon_key make_key(struct maker *maker)
{
    maker->used = maker->allocated = 0;
    canon_func func = make_func(maker, 2);
    canon_key key = {.name = func.name, .attrs = func.attrs, .attr_count = func.attr_count};
    key.target = make_placement(maker);
    key.options = make_options(maker);
    key.bytes = make_word(maker);
    canon_args_begin(maker->args, CANON_ARGS_SHAPES);
    for (unsigned left = choose(maker, 2) ? 1 + choose(maker, MOST) : 0; left; left--)
        write_argument(maker, 2);
    assert_ok(canon_args_finish(maker->args, &key.args, NULL));
    return key;
}

/* Interns `key` without its bytes, its arguments, both or neither, as the bits of `way` say, and extends that
 * string by what was left out. */
static canon_key as_extension(canon_context *context, canon_key key, unsigned way)
{
    canon_key extended = {0};
    if (way & 1) {
        extended.bytes = key.bytes;
        key.bytes = (canon_bytes){0};
    }
    if (way & 2) {
        extended.args = key.args;
        key.args = (canon_bytes){0};
    }
    assert_ok(canon_key_intern(context, &key, &extended.interned, NULL));
    return extended;
}

static void check_extensions(canon_context *context, canon_key a, canon_key b, bool are_equal, unsigned ways)
{
    canon_key first = as_extension(context, a, ways % 4), second = as_extension(context, b, ways / 4 % 4);
    assert_true(keys_are_one(context, &first, &a));
    assert_int_equal(keys_are_one(context, &first, &second), are_equal);
    struct key_parts parts = {canon_string_bytes(second.interned), second.bytes, second.args};
    assert_int_equal(key_matches_parts(&first, &parts), are_equal);
    assert_int_equal(key_matches_parts(&a, &parts), are_equal);
    canon_string_release(first.interned);
    canon_string_release(second.interned);
}

static void test_two_requests_have_one_key_exactly_when_they_are_equal(void **state)
{
    static struct maker a, b;
    a.context = b.context = ((struct fixture *)*state)->context;
    assert_ok(canon_args_create(a.context, &a.args));
    assert_ok(canon_args_create(b.context, &b.args));
    size_t equal = 0, rounds = 20000;
    for (uint64_t round = 0, seed = 7; round < rounds; round++) {
        for (size_t i = 0; i < CHOICES / 4; i++)
            a.choices[i] = (uint8_t)random_below(&seed, 256);
        canon_key first = make_key(&a);
        memcpy(b.choices, a.choices, CHOICES);
        if (round % 3)
            b.choices[random_below(&seed, (unsigned)a.used)] += (uint8_t)(1 + random_below(&seed, 3));
        b.spelling = seed;
        canon_key second = make_key(&b);

        bool same_choices = a.used == b.used && memcmp(a.choices, b.choices, a.used) == 0;
        if (keys_are_one(a.context, &first, &second) != same_choices)
            fail_msg("round %llu: %s", (unsigned long long)round, printed(a.context, &first));
        if (round % 4 == 0)
            check_extensions(a.context, first, second, same_choices, random_below(&seed, 16));
        if (round % 16 == 0)
            assert_non_null(strchr(printed(a.context, &first), '['));
        equal += same_choices;
    }
    assert_in_range(equal, rounds / 3, 2 * rounds / 3);
    canon_args_destroy(a.args);
    canon_args_destroy(b.args);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        fixture_test(test_two_requests_have_one_key_exactly_when_they_are_equal)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
