// A cache's events as a Chrome trace, and its statistics in Prometheus's text format.
#ifndef ONEDNN_OBSERVE_HPP
#define ONEDNN_OBSERVE_HPP

#include <ostream>

#include "with_canon.hpp"

class Trace
{
  public:
    // For the cache's `watch`.
    void record(const canon_event &event, uint64_t live_kernels);
    // Once the workers have ended.
    void write(std::ostream &out) const;

  private:
    struct Record {
        canon_event event; // its pointers are no longer valid
        Shape shape;
        uint64_t live_kernels;
        long thread;
    };

    std::mutex mutex_;
    std::deque<Record> records_;
};

void write_metrics(std::ostream &out, const CanonKernels &kernels);

#endif
