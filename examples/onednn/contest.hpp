// One timed run of the server with one kind of cache.
#ifndef ONEDNN_CONTEST_HPP
#define ONEDNN_CONTEST_HPP

#include "with_canon.hpp"

enum class Entrant {
    canon,
    onednn,
    shared_lru,
    lru_in_each_thread
};

struct Contest {
    Traffic traffic;
    uint64_t room; // in kernels, for every cache
    unsigned workers;
    Fault fault;
    bool watched; // canon then writes these two
    std::string trace_path, metrics_path;
};

struct Outcome {
    Served served;
    uint64_t builds, peak_kernels, peak_resident_bytes;
};

// Each of these serves the requests in a new process, so that the run starts cold and has a peak memory of
// its own.
Outcome run(Contest &contest, Entrant entrant);
// oneDNN's cache reports its misses only in a log that is too slow to time.
uint64_t count_onednn_builds(Contest &contest);

#endif
