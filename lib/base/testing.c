#include "base/testing.h"

#ifdef CANON_TESTING
struct testing testing;
#endif
