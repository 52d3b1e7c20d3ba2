/* A table of log lines, each with a rule to check it by, and whether it was written to match that rule. */
#ifndef REGEXP_ROWS_H
#define REGEXP_ROWS_H

#include <sqlite3.h>

struct rules {
    const char *name;
    int count;
    double skew; /* Zipf's exponent; 0 is uniform */
};

/* Makes lines(text, pattern, matches), with rowids from 1. */
void rows_create(sqlite3 *database, struct rules rules, int row_count, unsigned short seed);

/* Ends the process with the connection's message unless a call gave what was expected. */
void require(sqlite3 *database, int status, int expected);

#endif
