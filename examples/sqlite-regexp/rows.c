#include "rows.h"

#include <err.h>
#include <math.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>

/* A rule's number stands between the two parts of its pattern, and of the lines that it matches. */
static const struct kind {
    const char *pattern[2], *line[2];
} kinds[] = {
    {{"^GET /api/v\\d+/items/", "(\\?|$)"}, {"GET /api/v2/items/", "?page=3"}},
    {{"\\buser", "@example\\.(com|org)\\b"}, {"login by user", "@example.org from a new device"}},
    {{"(?i)error E", ": .*(timeout|refused|reset)"}, {"Error E", ": the connection was reset"}},
    {{"^\\d{4}-\\d\\d-\\d\\d job ", " took \\d+(\\.\\d+)? ?m?s$"}, {"2024-05-17 job ", " took 12.5 ms"}},
};

void require(sqlite3 *database, int status, int expected)
{
    if (status != expected)
        errx(EXIT_FAILURE, "%s", sqlite3_errmsg(database));
}

/* The first rule whose running total of weights reaches `point`. */
static int rule_at(const double *totals, int count, double point)
{
    int low = 0;
    for (int span = count; span > 1; span -= span / 2)
        if (totals[low + span / 2 - 1] < point)
            low += span / 2;
    return low;
}

static void insert_row(sqlite3 *database, sqlite3_stmt *insert, int rule, bool matches)
{
    const struct kind *kind = &kinds[(size_t)rule % (sizeof kinds / sizeof kinds[0])];
    char line[96], pattern[96];
    snprintf(line, sizeof line, "%s%d%s", kind->line[0], matches ? rule : rule + 1, kind->line[1]);
    snprintf(pattern, sizeof pattern, "%s%d%s", kind->pattern[0], rule, kind->pattern[1]);
    require(database, sqlite3_bind_text(insert, 1, line, -1, SQLITE_STATIC), SQLITE_OK);
    require(database, sqlite3_bind_text(insert, 2, pattern, -1, SQLITE_STATIC), SQLITE_OK);
    require(database, sqlite3_bind_int(insert, 3, matches), SQLITE_OK);
    require(database, sqlite3_step(insert), SQLITE_DONE);
    require(database, sqlite3_reset(insert), SQLITE_OK);
}

void rows_create(sqlite3 *database, struct rules rules, int row_count, unsigned short seed)
{
    double *totals = malloc((size_t)rules.count * sizeof *totals), total = 0;
    if (!totals)
        errx(EXIT_FAILURE, "out of memory");
    for (int i = 0; i < rules.count; i++) {
        total += pow(i + 1, -rules.skew);
        totals[i] = total;
    }

    sqlite3_stmt *insert = NULL;
    require(database,
            sqlite3_exec(database, "BEGIN; CREATE TABLE lines(text, pattern, matches)", NULL, NULL, NULL),
            SQLITE_OK);
    require(database, sqlite3_prepare_v2(database, "INSERT INTO lines VALUES (?, ?, ?)", -1, &insert, NULL),
            SQLITE_OK);
    unsigned short random[3] = {1, 2, seed};
    for (int i = 0; i < row_count; i++) {
        int rule = rule_at(totals, rules.count, erand48(random) * total);
        insert_row(database, insert, rule, erand48(random) < 0.5);
    }
    sqlite3_finalize(insert);
    require(database, sqlite3_exec(database, "COMMIT", NULL, NULL, NULL), SQLITE_OK);
    free(totals);
}
