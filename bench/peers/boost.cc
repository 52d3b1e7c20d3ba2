// Boost's concurrent_flat_map.
#include <boost/unordered/concurrent_flat_map.hpp>

#include "baselines/kernels.hpp"
#include "peers/peer.hpp"

template <class Key> struct Map {
    boost::concurrent_flat_map<Key, void *, Hash> map;

    INLINE void *get(Key key) const
    {
        void *value = nullptr;
        map.cvisit(key, [&](const auto &entry) { value = entry.second; });
        return value;
    }

    bool insert(Key key, void *value)
    {
        return map.try_emplace(key, value);
    }

    bool erase(Key key)
    {
        return map.erase(key);
    }
};

extern "C" const subject peer_subject = Peer<Map>::as_subject();

// It cannot evict.
struct Cache {
    boost::concurrent_flat_map<request, Kernel, RequestHash> map;

    explicit Cache(size_t /*unused*/)
    {
    }

    INLINE Kernel get_or_build(lane *lane, uint32_t number)
    {
        request wanted;
        describe_request(&wanted, number);
        Kernel found;
        auto copy_out = [&](const auto &entry) { found = entry.second; };
        if (!map.cvisit(wanted, copy_out))
            map.try_emplace_and_cvisit(wanted, build_kernel(lane, number), copy_out, copy_out);
        return found;
    }
};

extern "C" const subject peer_kernels = KernelSubject<Cache>::as_subject();
