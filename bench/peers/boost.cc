// Boost's concurrent_flat_map.
#include <boost/unordered/concurrent_flat_map.hpp>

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
