/* An epoch tells when the sections of its readers have ended. It is Concurrency Kit's where the build has
 * that, and else a short one in C11. Each defines two structs, which start zeroed, and these calls:
 *
 *     epoch_init(epoch)
 *     epoch_join(epoch, reader)                once, and for good
 *     epoch_enter(reader), epoch_leave(reader)
 *     epoch_is_entered(reader)
 *     epoch_has_passed(epoch, grace, latest)   one thread at a time; `latest` is the last grace period begun
 *
 * They need not order any memory: section.h and section.c put the fences around them. EPOCH_ENTER_FENCES says
 * that entering is a full fence already. */
#ifndef CANON_LIB_EPOCH_H
#define CANON_LIB_EPOCH_H

#ifdef CANON_USE_CK
#include "reclaim/epoch_ck.h"
#else
#include "reclaim/epoch_c11.h"
#endif

#endif
