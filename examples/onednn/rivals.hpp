// What a server would use without canon.
#ifndef ONEDNN_RIVALS_HPP
#define ONEDNN_RIVALS_HPP

#include "server.hpp"

// oneDNN's own primitive cache, which is asked by making the primitive again. Its builds() is 0, since only
// oneDNN's log tells a build from a hit.
std::unique_ptr<Kernels> make_onednn_kernels();

// `count` LRU caches that divide the room between them, each behind a mutex. Workers take them in turn, so
// either all share one or each has its own. They build outside the lock.
std::unique_ptr<Kernels> make_lru_kernels(size_t count, size_t room);

#endif
