// What a server would use without canon.
#ifndef ONEDNN_RIVALS_HPP
#define ONEDNN_RIVALS_HPP

#include "server.hpp"

// A hash map under a shared_mutex. It has no bound, and builds outside the lock.
std::unique_ptr<Kernels> make_map_kernels();

// oneDNN's own primitive cache, which is asked by making the primitive again. It cannot hold weights, so
// those are kept beside it, once for each layout. Its builds() is 0, since only oneDNN's log tells a build
// from a hit.
std::unique_ptr<Kernels> make_onednn_kernels();

#endif
