/* The results, as a table for people or as TSV. */
#ifndef CANON_BENCH_REPORT_H
#define CANON_BENCH_REPORT_H

#include <stdbool.h>

struct row {
    const char *workload, *implementation, *unit;
    unsigned threads;
    double median, min, max;
    const char *remark; /* for the table only; may be NULL */
};

void report_begin(bool as_tsv);
bool report_is_tsv(void);
void report_row(const struct row *row);

/* A line among the table's rows; beside TSV, a message. */
void report_note(const char *format, ...) __attribute__((format(printf, 1, 2)));

#endif
