// RocksDB's HyperClockCache. Its keys are 16 bytes, so it is given the request's XXH3-128 and trusts that.
#include <cstdlib>

#include <rocksdb/cache.h>

#include "kernel_loops.h"

namespace
{

// It sizes its table and chooses its shards from bytes, so each kernel is charged as one of its usual blocks.
constexpr size_t charge = 8192;

std::shared_ptr<rocksdb::Cache> cache;

void destroy(const rocksdb::Slice & /*unused*/, void *value)
{
    delete static_cast<kernel *>(value);
}

INLINE uint64_t fetch(lane *lane, uint32_t number)
{
    request wanted;
    describe_request(&wanted, number);
    const XXH128_hash_t hash = XXH3_128bits(&wanted, sizeof wanted);
    const rocksdb::Slice key(reinterpret_cast<const char *>(&hash), sizeof hash);
    rocksdb::Cache::Handle *handle = cache->Lookup(key);
    if (!handle) {
        lane->builds++;
        if (!cache->Insert(key, new kernel{number, nullptr}, charge, destroy, &handle).ok())
            std::abort();
    }
    const uint64_t read = static_cast<const kernel *>(cache->Value(handle))->number;
    cache->Release(handle);
    return read;
}

void open(const task *task)
{
    // It has no unbounded form. With a quarter to spare, no shard fills.
    const size_t entries = task->resident ? task->resident : task->distinct_keys * 5 / 4 + 16;
    rocksdb::HyperClockCacheOptions options(entries * charge, charge);
    options.metadata_charge_policy = rocksdb::kDontChargeCacheMetadata;
    cache = options.MakeSharedCache();
}

void run(const task *task, lane *lane, size_t count)
{
    loop_kernels(task, lane, count, fetch);
}

} // namespace

extern "C" const subject peer_kernels = {0, open, run, nullptr, nullptr, nullptr, nullptr};
