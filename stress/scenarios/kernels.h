/* What the cache's scenarios share: a key for each number, and a cache whose values are payloads. */
#ifndef CANON_STRESS_KERNELS_H
#define CANON_STRESS_KERNELS_H

#include "scenarios/names.h"
#include "scenarios/payload.h"

enum {
    KEYS_PER_NAME = 4,
    KERNEL_BYTES = 1000
};

/* Storage for a key. */
struct request {
    canon_key key;
    canon_attr attrs[3];
    struct name name;
};

/* Neighbouring numbers share a name, and every third shares an owner. The attrs come in any order. */
const canon_key *request_write(struct request *request, uint64_t number);
canon_token request_owner(uint64_t number);

/* Fails the run unless request_write() could have made `key`. */
uint64_t request_read(const canon_key *key);

/* The caller releases it. */
canon_string *request_intern(uint64_t number);

/* As canon_cache_create(), with several shards if the run is to have them. It sets the `size`. */
canon_cache *cache_open(canon_cache_options options);

/* How many other calls may have charged the bounds, and be evicting in another shard to fit. */
uint64_t calls_making_room(void);

canon_cache *kernels_open(uint64_t max_entries, uint64_t max_bytes);
void kernels_close(canon_cache *cache);
canon_cache_stats kernels_stats(canon_cache *cache);

void kernel_destroy(void *user, void *value, canon_cause cause);

/* With a new payload. */
canon_result kernel_result(uint64_t number, uint64_t content);

/* A builder whose content is the number's complement. */
canon_status kernel_build(void *user, const canon_key *key, canon_result *result, canon_error *error);

/* canon_cache_get_or_build(), now and then by an interned key. It counts as one operation. A
 * reference comes back checked and held (payload.h). `lookup` may be NULL. */
canon_status kernel_get(canon_cache *cache, uint64_t number, canon_builder build, canon_lookup *lookup,
                        canon_ref **out_ref);

/* Gets or builds with kernel_build(), which must succeed. The caller ends the held reference. */
canon_ref *kernel_fetch(canon_cache *cache, uint64_t number);

#endif
