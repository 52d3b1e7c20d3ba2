/* Hazards as they are on any processor but x86, where one exchange is both the store and the fence. */
#include <canon/ref.h>

#include "reclaim/record.h"

#pragma push_macro("__x86_64__")
#undef __x86_64__
#include_next "reclaim/ref.h"
#pragma pop_macro("__x86_64__")
