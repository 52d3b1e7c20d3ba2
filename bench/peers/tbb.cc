// oneTBB. Its concurrent_unordered_map reads without a lock, but cannot remove beside other threads.
#include <oneapi/tbb/concurrent_hash_map.h>
#include <oneapi/tbb/concurrent_unordered_map.h>

#include "peers/peer.hpp"

template <class Key> using Allocator = std::allocator<std::pair<const Key, void *>>;

template <class Key> struct Map {
    struct Compare {
        static size_t hash(Key key)
        {
            return Hash()(key);
        }

        static bool equal(Key a, Key b)
        {
            return a == b;
        }
    };
    tbb::concurrent_hash_map<Key, void *, Compare, Allocator<Key>> map;

    INLINE void *get(Key key) const
    {
        typename decltype(map)::const_accessor found;
        return map.find(found, key) ? found->second : nullptr;
    }

    bool insert(Key key, void *value)
    {
        return map.insert({key, value});
    }

    bool erase(Key key)
    {
        return map.erase(key);
    }
};

template <class Key> struct GrowingMap {
    tbb::concurrent_unordered_map<Key, void *, Hash, std::equal_to<>, Allocator<Key>> map;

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
        return map.unsafe_erase(key);
    }
};

extern "C" const subject peer_subject = Peer<Map, GrowingMap>::as_subject();
