#include "report.h"

#include <stdarg.h>
#include <stdio.h>

static bool tsv;

void report_begin(bool as_tsv)
{
    tsv = as_tsv;
    if (tsv)
        puts("workload\timpl\tthreads\tmedian\tmin\tmax\tunit");
    else
        printf("%-16s %-14s %7s %10s %10s %10s  %s\n", "workload", "impl", "threads", "median", "min", "max",
               "unit");
}

bool report_is_tsv(void)
{
    return tsv;
}

void report_row(const struct row *row)
{
    if (tsv)
        printf("%s\t%s\t%u\t%.2f\t%.2f\t%.2f\t%s\n", row->workload, row->implementation, row->threads,
               row->median, row->min, row->max, row->unit);
    else
        printf("%-16s %-14s %7u %10.2f %10.2f %10.2f  %s%s\n", row->workload, row->implementation,
               row->threads, row->median, row->min, row->max, row->unit, row->remark ? row->remark : "");
}

void report_note(const char *format, ...)
{
    FILE *stream = tsv ? stderr : stdout;
    va_list arguments;
    va_start(arguments, format);
    vfprintf(stream, format, arguments);
    va_end(arguments);
    fputc('\n', stream);
}
