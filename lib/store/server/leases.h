/* The `lease` and `release` of a server's layer. `self` is a struct server. */
#ifndef CANON_LIB_STORE_LEASES_H
#define CANON_LIB_STORE_LEASES_H

#include "../layer.h"

canon_status server_lease(void *self, const canon_fingerprint *name, struct layer_lease *out,
                          canon_error *error);
void server_release(void *self, const canon_fingerprint *name, void *handle);

#endif
