/* Making, trimming and destroying a context's tables: its specs, and the two memos that point to them. */
#include "device/device.h"

enum {
    DEFAULT_MAX_SPECS = 1 << 20,
    DEFAULT_MAX_MEMOS = 1 << 16
};

struct devices *devices_create(const struct heap *heap, const canon_context_options *options)
{
    struct devices *devices = heap_alloc_lines(heap, sizeof *devices);
    if (!devices)
        return NULL;
    uint64_t max_memos = options->max_device_memos ? options->max_device_memos : DEFAULT_MAX_MEMOS;
    devices->max_specs = options->max_devices ? options->max_devices : DEFAULT_MAX_SPECS;
    if (set_init(&devices->specs, heap) == CANON_OK &&
        spellings_init(&devices->spellings, heap, max_memos) == CANON_OK &&
        merges_init(&devices->merges, heap, max_memos) == CANON_OK)
        return devices;
    devices_destroy(devices);
    return NULL;
}

void devices_trim(struct devices *devices, struct thread *thread)
{
    spellings_trim(&devices->spellings, thread);
    table_trim(&devices->specs.table, thread);
}

void devices_destroy(struct devices *devices)
{
    if (!devices)
        return;
    merges_destroy(&devices->merges);
    spellings_destroy(&devices->spellings);
    set_destroy(&devices->specs, device_free, devices);
    heap_free_lines(devices->specs.table.heap, devices, sizeof *devices);
}
