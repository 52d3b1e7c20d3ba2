// All of libcanon for C++17, which docs/cpp.md introduces. The C headers have the contracts: here a status
// that is not CANON_OK becomes an exception, and what must be released is released by a destructor.
#ifndef CANON_CANON_HPP
#define CANON_CANON_HPP

#include <canon/cache.hpp>
#include <canon/canon.h>

#endif
