// The most that a lookup could give: a fast map with no synchronisation, and so for reading only.
#include <boost/unordered/unordered_flat_map.hpp>

#include "baselines/kernels.hpp"
#include "peers/peer.hpp"

template <class Key> struct Map {
    boost::unordered_flat_map<Key, void *, Hash> map;

    INLINE void *get(Key key) const
    {
        auto found = map.find(key);
        return found == map.end() ? nullptr : found->second;
    }

    bool insert(Key key, void *value)
    {
        return map.emplace(key, value).second;
    }

    bool erase(Key key)
    {
        return map.erase(key);
    }
};

extern "C" const subject peer_subject = Peer<Map>::as_subject();

static boost::unordered_flat_map<request, std::unique_ptr<kernel>, RequestHash> kernels;

static INLINE uint64_t fetch(lane * /*unused*/, uint32_t number)
{
    request wanted;
    describe_request(&wanted, number);
    auto found = kernels.find(wanted);
    return found == kernels.end() ? 0 : found->second->number;
}

static void build_all(const task *task)
{
    for (uint32_t number = 1; number <= task->distinct_keys; number++) {
        request wanted;
        describe_request(&wanted, number);
        kernels.emplace(wanted, new kernel{number, nullptr});
    }
}

static void run(const task *task, lane *lane, size_t count)
{
    loop_kernels(task, lane, count, fetch);
}

extern "C" const subject peer_kernels = {0, build_all, run, nullptr, nullptr, nullptr, nullptr};
