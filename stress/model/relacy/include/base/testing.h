/* A release build, since the atomics of the assertions could order what nothing else does. Tables start at
 * their smallest, and threads tend to stall at the pause points. */
#include_next "base/testing.h"

#include "model.h"

#undef PAUSE
#define PAUSE(point) model_pause()

#undef TESTING
#define TESTING(knob) MODEL_##knob
#define MODEL_smallest_table true
#define MODEL_constant_hash false
#define MODEL_shards model_shards

extern unsigned model_shards;
