#ifndef CANON_STRESS_SCENARIOS_H
#define CANON_STRESS_SCENARIOS_H

#include "harness/stress.h"

extern const struct scenario same_strings, last_release;
extern const struct scenario resize, iterate, map_values;
extern const struct scenario hot_key, stampede, evict, nested, fresh_names;
extern const struct scenario live_values, subscribe, full_device;
extern const struct scenario shards, footprint, refresh_idle, stealing, giving_up;
extern const struct scenario devices;
extern const struct scenario short_threads, forks, killed_processes;
extern const struct scenario linear_interner, linear_map, linear_cache;

/* All of them, and then NULL. */
extern const struct scenario *const scenarios[];

#endif
