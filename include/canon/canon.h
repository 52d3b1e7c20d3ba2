/* All of libcanon. base.h has the rules that every call follows. */
#ifndef CANON_CANON_H
#define CANON_CANON_H

#include <canon/args.h>
#include <canon/attr.h>
#include <canon/base.h>
#include <canon/cache.h>
#include <canon/context.h>
#include <canon/device.h>
#include <canon/event.h>
#include <canon/intern.h>
#include <canon/key.h>
#include <canon/map.h>
#include <canon/owner.h>
#include <canon/ref.h>
#include <canon/subscription.h>
#include <canon/tier.h>
#include <canon/value.h>

#endif
