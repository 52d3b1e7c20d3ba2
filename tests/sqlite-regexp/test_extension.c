/* The SQLite extension of examples/sqlite-regexp, as a user of SQL sees it. */
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>

#include <cmocka.h>
#include <sqlite3.h>

static sqlite3 *open_connection(void)
{
    sqlite3 *database = NULL;
    assert_int_equal(sqlite3_open(":memory:", &database), SQLITE_OK);
    assert_int_equal(sqlite3_enable_load_extension(database, 1), SQLITE_OK);
    assert_int_equal(sqlite3_load_extension(database, EXTENSION, NULL, NULL), SQLITE_OK);
    return database;
}

/* The query's one value or its error, as text that lasts until the next call. Each has a new connection. */
static const char *answer_to(const char *sql)
{
    static char answer[512];
    sqlite3 *database = open_connection();
    sqlite3_stmt *query = NULL;
    assert_int_equal(sqlite3_prepare_v2(database, sql, -1, &query, NULL), SQLITE_OK);
    const char *text = sqlite3_step(query) == SQLITE_ROW ? (const char *)sqlite3_column_text(query, 0)
                                                         : sqlite3_errmsg(database);
    snprintf(answer, sizeof answer, "%s", text ? text : "NULL");
    sqlite3_finalize(query);
    assert_int_equal(sqlite3_close(database), SQLITE_OK);
    return answer;
}

static long compilations(void)
{
    return strtol(answer_to("SELECT regexp_compilations()"), NULL, 10);
}

static void test_a_pattern_is_searched_for_in_the_whole_text(void **state)
{
    (void)state;
    assert_string_equal(answer_to("SELECT 'a cat' REGEXP 'c(a)(t)$'"), "1");
    assert_string_equal(answer_to("SELECT 'a cat' REGEXP '^cat'"), "0");
    assert_string_equal(answer_to("SELECT '' REGEXP ''"), "1");
    assert_string_equal(answer_to("SELECT 1234 REGEXP 23"), "1");
    assert_string_equal(answer_to("SELECT char(233) REGEXP '^.$'"), "1");
    assert_string_equal(answer_to("SELECT x'ff61' REGEXP 'a'"), "1");
    assert_string_equal(answer_to("SELECT x'610062' REGEXP x'610062'"), "1");
    assert_string_equal(answer_to("SELECT x'610062' REGEXP x'610063'"), "0");
    assert_string_equal(answer_to("SELECT printf('%.50000c', 'a') REGEXP '^(a|b)*$'"), "1");
    assert_string_equal(answer_to("SELECT NULL REGEXP 'a'"), "NULL");
    assert_string_equal(answer_to("SELECT 'a' REGEXP NULL"), "NULL");
}

static void test_connections_share_a_compiled_pattern(void **state)
{
    (void)state;
    long before = compilations();
    assert_string_equal(answer_to("SELECT 'shared' REGEXP 'sha+red'"), "1");
    assert_string_equal(answer_to("SELECT 'shred' REGEXP 'sha+red'"), "0");
    assert_int_equal(compilations() - before, 1);
}

static void test_a_bad_pattern_is_reported_and_remembered(void **state)
{
    (void)state;
    long before = compilations();
    for (int i = 0; i < 3; i++)
        assert_string_equal(answer_to("SELECT 'a' REGEXP 'ab(c'"),
                            "bad pattern at offset 4: missing closing parenthesis");
    assert_int_equal(compilations() - before, 1);
}

static void test_a_match_that_is_given_up_is_an_error(void **state)
{
    (void)state;
    assert_string_equal(answer_to("SELECT printf('%.40c!b', 'a') REGEXP '(*LIMIT_MATCH=1000)^(a+)+b'"),
                        "cannot match: match limit exceeded");
}

static void test_no_more_patterns_are_kept_than_the_bound(void **state)
{
    (void)state;
    const char *sql =
        "WITH RECURSIVE numbers(n) AS (SELECT 1 UNION ALL SELECT n + 1 FROM numbers WHERE n < 3000) "
        "SELECT sum(n REGEXP ('^' || n || '$')) FROM numbers";
    assert_string_equal(answer_to(sql), "3000");
    long before = compilations();
    assert_string_equal(answer_to(sql), "3000");
    assert_in_range(compilations() - before, 3000 - 1024, 3000);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_a_pattern_is_searched_for_in_the_whole_text),
        cmocka_unit_test(test_connections_share_a_compiled_pattern),
        cmocka_unit_test(test_a_bad_pattern_is_reported_and_remembered),
        cmocka_unit_test(test_a_match_that_is_given_up_is_an_error),
        cmocka_unit_test(test_no_more_patterns_are_kept_than_the_bound),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
