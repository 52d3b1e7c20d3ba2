/* TensorFlow's own answers, and where canon departs from them. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "support/data.h"

enum {
    MOST_COLUMNS = 32
};

struct row {
    canon_context *context;
    char *columns[MOST_COLUMNS];
    size_t count;
    char answer[1024]; /* the result columns, joined by tabs */
};

static const canon_device *parse(const struct row *row, canon_dialect dialect, size_t column)
{
    const canon_device *device = NULL;
    canon_device_parse(row->context, dialect, canon_text(row->columns[column]), &device, NULL);
    return device;
}

static void answer(struct row *row, const char *text)
{
    size_t used = strlen(row->answer);
    snprintf(row->answer + used, sizeof row->answer - used, "\t%s", text);
}

static void answer_device(struct row *row, const canon_device *device)
{
    answer(row, device ? canon_device_name(device).data : "error");
}

static const char *departure(const char *departures, const char *file, size_t line)
{
    char start[64];
    snprintf(start, sizeof start, "%s\t%zu\t", file, line);
    const char *found = strstr(departures, start);
    return found ? found + strlen(start) : NULL;
}

static void check_file(void **state, const char *file, size_t results, void (*solve)(struct row *row))
{
    char path[1024];
    snprintf(path, sizeof path, "%s/vectors/%s", TEST_DATA, file);
    char *text = read_whole_file(path, NULL), *rest = text;
    char *departures = read_whole_file(TEST_DATA "/vectors/departures.tsv", NULL);
    size_t line = 0, wrong = 0;
    while (rest && *rest) {
        struct row row = {.context = ((struct fixture *)*state)->context}, expected = {0};
        for (char *columns = take_until(&rest, '\n'); columns && row.count < MOST_COLUMNS;)
            row.columns[row.count++] = take_until(&columns, '\t');
        const char *instead = departure(departures, file, ++line);
        for (size_t i = row.count - results; i < row.count; i++) {
            answer(&expected, instead ? instead : row.columns[i]);
            expected.answer[strcspn(expected.answer, "\n")] = '\0';
        }
        row.count -= results;
        solve(&row);
        if (strcmp(row.answer, expected.answer) != 0 && wrong++ < 10)
            print_error("%s:%zu: found%s, expected%s\n", file, line, row.answer, expected.answer);
    }
    free(departures);
    free(text);
    assert_int_equal(wrong, 0);
    assert_true(line > 100);
}

static void name_in_python(struct row *row)
{
    answer_device(row, parse(row, CANON_DIALECT_PYTHON, 0));
}

static void name_in_runtime(struct row *row)
{
    answer_device(row, parse(row, CANON_DIALECT_RUNTIME, 0));
}

static void merge_in_python(struct row *row)
{
    const canon_device *scope = parse(row, CANON_DIALECT_PYTHON, 0),
                       *node = parse(row, CANON_DIALECT_PYTHON, 1);
    const canon_device *merged = NULL;
    if (scope && node)
        assert_ok(canon_merger_apply(canon_device_merger(scope), node, &merged));
    answer_device(row, merged);
}

static void stack_in_python(struct row *row)
{
    const canon_merger *stack[MOST_COLUMNS] = {NULL};
    const canon_device *device = NULL;
    for (size_t i = 0; i < row->count; i++) {
        if (strcmp(row->columns[i], "<none>") == 0)
            continue;
        device = parse(row, CANON_DIALECT_PYTHON, i);
        if (!device) {
            answer_device(row, NULL);
            return;
        }
        stack[i] = canon_device_merger(device);
    }
    assert_ok(canon_device_parse(row->context, CANON_DIALECT_PYTHON, canon_text(""), &device, NULL));
    assert_ok(canon_merger_apply_stack(stack, row->count, device, &device));
    answer_device(row, device);
}

static void merge_in_runtime(struct row *row)
{
    const canon_device *a = parse(row, CANON_DIALECT_RUNTIME, 0), *b = parse(row, CANON_DIALECT_RUNTIME, 1);
    const canon_device *merged = NULL;
    if (a && b)
        canon_device_merge(a, b, row->columns[2][0] == '1' ? CANON_MERGE_SOFT : CANON_MERGE_STRICT, &merged,
                           NULL);
    answer_device(row, merged);
}

static void relate_in_runtime(struct row *row)
{
    bool (*const relations[])(const canon_device *, const canon_device *) = {
        canon_device_is_specification, canon_device_is_compatible, canon_device_is_same_address_space};
    const canon_device *a = parse(row, CANON_DIALECT_RUNTIME, 0), *b = parse(row, CANON_DIALECT_RUNTIME, 1);
    for (size_t i = 0; i < COUNT(relations); i++)
        answer(row, !a || !b ? "error" : relations[i](a, b) ? "1" : "0");
    const canon_device *completed = NULL;
    if (b)
        canon_device_complete(b, canon_text(row->columns[0]), &completed, NULL);
    answer_device(row, completed);
}

static void test_names(void **state)
{
    check_file(state, "device_python.tsv", 1, name_in_python);
    check_file(state, "device_runtime.tsv", 1, name_in_runtime);
    check_file(state, "device_python.tsv", 1, name_in_python); /* now from the memo */
}

static void test_merges(void **state)
{
    check_file(state, "merge_python.tsv", 1, merge_in_python);
    check_file(state, "stack_python.tsv", 1, stack_in_python);
    check_file(state, "merge_runtime.tsv", 1, merge_in_runtime);
}

static void test_relations(void **state)
{
    check_file(state, "relations_runtime.tsv", 4, relate_in_runtime);
}

int main(void)
{
    const struct CMUnitTest tests[] = {fixture_test(test_names), fixture_test(test_merges),
                                       fixture_test(test_relations)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
