// One timed run of the server with one kind of cache.
#ifndef ONEDNN_CONTEST_HPP
#define ONEDNN_CONTEST_HPP

#include "with_canon.hpp"

struct Settings {
    uint64_t requests = 8000, workers = 0, budget_mib = 24;
    uint64_t rounds = 0;   // as many as begin in the first 20 seconds
    uint64_t capacity = 0; // as many kernels as canon had
    std::string trace_path = "onednn-trace.json", metrics_path = "onednn-metrics.prom";
    Fault fault = Fault::none;
};

enum class Entrant {
    canon_in_budget,
    onednn_as_small, // with room for as many primitives as canon had
    canon_unbounded,
    onednn_default,
    map
};

struct Outcome {
    Served served;
    uint64_t builds, peak_device_bytes, peak_resident_bytes;
    uint64_t peak_kernels; // canon's alone
};

struct Contest {
    Settings settings;
    std::vector<Model> models;
    std::vector<Request> requests;
};

// Each of these serves the requests in a new process, so that the run starts cold and has a peak memory of
// its own. `small_capacity` is for Entrant::onednn_as_small.
Outcome run(Contest &contest, Entrant entrant, uint64_t small_capacity);
// For oneDNN's cache, which reports its misses only in a log that is too slow to time.
uint64_t count_logged_builds(Contest &contest, Entrant entrant, uint64_t small_capacity);

#endif
