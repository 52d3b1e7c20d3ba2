// The kernel caches that an engineer would write from the standard library. Each builds with no lock held, so
// two threads that miss together both build, and the first to finish wins.
#ifndef CANON_BENCH_KERNELS_HPP
#define CANON_BENCH_KERNELS_HPP

#include <array>
#include <atomic>
#include <list>
#include <memory>
#include <mutex>
#include <shared_mutex>
#include <unordered_map>
#include <vector>

#include "kernel_loops.h"

using Kernel = std::shared_ptr<const kernel>;

INLINE bool operator==(const request &a, const request &b)
{
    return memcmp(&a, &b, sizeof a) == 0;
}

struct RequestHash {
    using is_avalanching = std::true_type; // Boost then does not mix again

    INLINE size_t operator()(const request &key) const noexcept
    {
        return XXH3_64bits(&key, sizeof key);
    }
};

// A request with its hash, which is then taken once, outside any lock, and never again as a bucket is walked.
struct HashedRequest {
    request key;
    size_t hash;

    INLINE explicit HashedRequest(uint32_t number)
    {
        describe_request(&key, number);
        hash = RequestHash()(key);
    }

    INLINE bool operator==(const HashedRequest &other) const
    {
        return hash == other.hash && key == other.key;
    }

    struct Hash {
        INLINE size_t operator()(const HashedRequest &hashed) const noexcept
        {
            return hashed.hash;
        }
    };
};

template <class Value> using RequestMap = std::unordered_map<HashedRequest, Value, HashedRequest::Hash>;

inline Kernel build_kernel(lane *lane, uint32_t number)
{
    lane->builds++;
    return std::make_shared<const kernel>(kernel{number, nullptr});
}

// One mutex. If it is bounded, the least recently used kernel goes first.
class MutexCache
{
  public:
    explicit MutexCache(size_t most) : capacity(most)
    {
    }

    INLINE Kernel get_or_build(lane *lane, uint32_t number)
    {
        const HashedRequest wanted(number);
        {
            const std::lock_guard lock(mutex);
            auto found = map.find(wanted);
            if (found != map.end()) {
                if (capacity)
                    order.splice(order.begin(), order, found->second.place);
                return found->second.kernel;
            }
        }
        return insert(wanted, build_kernel(lane, number));
    }

  private:
    struct Entry {
        Kernel kernel;
        std::list<const HashedRequest *>::iterator place;
    };

    Kernel insert(const HashedRequest &wanted, Kernel built)
    {
        RequestMap<Entry>::node_type evicted; // freed after the unlock
        const std::lock_guard lock(mutex);
        auto [entry, added] = map.try_emplace(wanted, Entry{std::move(built), {}});
        if (added && capacity && order.size() < capacity) {
            entry->second.place = order.insert(order.begin(), &entry->first);
        } else if (added && capacity) {
            evicted = map.extract(*order.back());
            order.back() = &entry->first;
            order.splice(order.begin(), order, std::prev(order.end()));
            entry->second.place = order.begin();
        }
        return entry->second.kernel;
    }

    alignas(128) std::mutex mutex;
    size_t capacity; // 0 for no bound
    RequestMap<Entry> map;
    std::list<const HashedRequest *> order; // the newest first
};

// 64 shards, or as many as get 16 kernels each, behind a shared_mutex apiece. If it is bounded, each evicts
// by a clock, so a hit only reads.
class ShardedCache
{
  public:
    explicit ShardedCache(size_t most)
    {
        while (most && shard_mask && most < 16 * (shard_mask + 1))
            shard_mask /= 2;
        for (size_t i = 0; i <= shard_mask; i++)
            shards[i].capacity = (most + i) / (shard_mask + 1);
    }

    INLINE Kernel get_or_build(lane *lane, uint32_t number)
    {
        const HashedRequest wanted(number);
        Shard &shard = shards[wanted.hash >> 58 & shard_mask];
        {
            const std::shared_lock lock(shard.mutex);
            auto found = shard.map.find(wanted);
            if (found != shard.map.end()) {
                // Relaxed: the hand reads it under the exclusive lock.
                if (!found->second.used.load(std::memory_order_relaxed))
                    found->second.used.store(true, std::memory_order_relaxed);
                return found->second.kernel;
            }
        }
        return insert(shard, wanted, build_kernel(lane, number));
    }

  private:
    struct Entry {
        Kernel kernel;
        std::atomic<bool> used{false};
    };

    struct alignas(128) Shard {
        std::shared_mutex mutex;
        RequestMap<Entry> map;
        std::vector<RequestMap<Entry>::value_type *> clock;
        size_t hand = 0, capacity = 0; // 0 for no bound
    };

    static Kernel insert(Shard &shard, const HashedRequest &wanted, Kernel built)
    {
        RequestMap<Entry>::node_type evicted; // freed after the unlock
        const std::lock_guard lock(shard.mutex);
        auto [entry, added] = shard.map.try_emplace(wanted);
        if (!added)
            return entry->second.kernel;
        if (shard.clock.size() < shard.capacity) {
            shard.clock.push_back(&*entry);
        } else if (shard.capacity) {
            for (; shard.clock[shard.hand]->second.used.load(std::memory_order_relaxed); advance(shard))
                shard.clock[shard.hand]->second.used.store(false, std::memory_order_relaxed);
            evicted = shard.map.extract(shard.clock[shard.hand]->first);
            shard.clock[shard.hand] = &*entry;
            advance(shard);
        }
        return entry->second.kernel = std::move(built);
    }

    static void advance(Shard &shard)
    {
        shard.hand = shard.hand + 1 == shard.capacity ? 0 : shard.hand + 1;
    }

    std::array<Shard, 64> shards;
    size_t shard_mask = 63;
};

// Makes a subject of a class that is made from a capacity, and whose get_or_build() points to a kernel.
template <class Cache> struct KernelSubject {
    static inline Cache *cache;

    static INLINE uint64_t fetch(lane *lane, uint32_t number)
    {
        return cache->get_or_build(lane, number)->number;
    }

    static void open(const task *task)
    {
        cache = new Cache(task->resident);
    }

    static void run(const task *task, lane *lane, size_t count)
    {
        loop_kernels(task, lane, count, fetch);
    }

    static constexpr subject as_subject() noexcept
    {
        return {UNHELD_KERNEL_OPERATIONS, open, run, nullptr, nullptr, nullptr, nullptr};
    }
};

#endif
