#include "linear/models.h"

enum {
    COUNT_BITS = 12
};

bool call_only_reads(const struct call *call)
{
    return call->status != CANON_OK || call->kind == STRING_FIND || call->kind == MAP_GET ||
           call->kind == CACHE_GET;
}

static bool read_as(const struct call *call, uint64_t value)
{
    return value ? call->status == CANON_OK && call->value == value : call->status == CANON_NOT_FOUND;
}

/* The state is the handle, above its count. */
bool interner_model(uint64_t *state, const struct call *call)
{
    uint64_t handle = *state >> COUNT_BITS, count = *state - (handle << COUNT_BITS);
    switch (call->kind) {
    case STRING_INTERN:
        *state = (call->value << COUNT_BITS) + count + 1;
        return call->status == CANON_OK && (count == 0 || call->value == handle);
    case STRING_FIND:
        return read_as(call, handle);
    case STRING_RELEASE:
        *state = count > 1 ? *state - 1 : 0;
        return call->value == handle;
    default:
        return false;
    }
}

static bool write_if(uint64_t *state, const struct call *call, canon_status due)
{
    if (due == CANON_OK)
        *state = call->value;
    return call->status == due;
}

/* The state is the value. */
bool map_model(uint64_t *state, const struct call *call)
{
    uint64_t present = *state;
    switch (call->kind) {
    case MAP_GET:
        return read_as(call, present);
    case MAP_INSERT:
        return write_if(state, call, present ? CANON_EXISTS : CANON_OK);
    case MAP_PUT:
        return write_if(state, call, CANON_OK);
    case MAP_COMPARE_SWAP:
        if (!present)
            return call->status == CANON_NOT_FOUND;
        return write_if(state, call, present == call->expected ? CANON_OK : CANON_CONFLICT);
    case MAP_REMOVE:
        *state = 0;
        return read_as(call, present);
    default:
        return false;
    }
}

/* Never 0, and distinct among the values of one history. */
static uint64_t shortened(uint64_t value)
{
    return 1 + value % UINT32_MAX;
}

/* The state is the key's value, above the one that is being built. Either may be 0. */
bool cache_model(uint64_t *state, const struct call *call)
{
    uint64_t value = *state >> 32, building = *state & UINT32_MAX, own = shortened(call->value);
    switch (call->kind) {
    case CACHE_GET:
        if (value)
            return call->status == CANON_OK && own == value;
        return call->status == (building ? CANON_BUSY : CANON_NOT_FOUND);
    case CACHE_CLAIM:
        *state = own;
        return !value && !building;
    case CACHE_REFRESH:
        *state |= building ? 0 : own;
        return call->status == (building ? CANON_BUSY : CANON_OK);
    case CACHE_FULFIL:
        *state = building == own ? own << 32 : *state;
        return true;
    case CACHE_ABANDON:
        *state = building == own ? value << 32 : *state;
        return true;
    case CACHE_PUT:
        *state = own << 32;
        return true;
    case CACHE_INVALIDATE:
        *state = 0;
        return true;
    case CACHE_CLEAR:
        *state = building;
        return true;
    default:
        return false;
    }
}
