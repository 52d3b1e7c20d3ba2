/* Sections as they are on any processor but x86, where the assembly of ck_epoch_begin() is the fence. */
#include <sanitizer/tsan_interface.h>

#include "base/lock.h"
#include "reclaim/record.h"

#pragma push_macro("__x86_64__")
#undef __x86_64__
#include_next "reclaim/section.h"
#pragma pop_macro("__x86_64__")
