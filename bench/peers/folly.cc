// folly's ConcurrentHashMap.
#include <folly/concurrency/ConcurrentHashMap.h>

#include "peers/peer.hpp"

template <class Key> struct Map {
    folly::ConcurrentHashMap<Key, void *, Hash> map;

    INLINE void *get(Key key) const
    {
        auto found = map.find(key);
        return found == map.cend() ? nullptr : found->second;
    }

    bool insert(Key key, void *value)
    {
        return map.insert(key, value).second;
    }

    bool erase(Key key)
    {
        return map.erase(key);
    }
};

extern "C" const subject peer_subject = Peer<Map>::as_subject();
