/* `canon-bench --measure marks` shows a tracer where each operation begins and ends, by a store to one of
 * these bytes. */
#ifndef CANON_BENCH_MARKS_H
#define CANON_BENCH_MARKS_H

#define MARKS_ADDRESS 0x660000000UL

enum mark {
    MARK_BEGIN,
    MARK_HIT,
    MARK_MISS, /* the end of an operation that built */
    MARK_COUNT
};

#endif
