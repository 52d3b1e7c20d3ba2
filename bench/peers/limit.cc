// The most that a lookup could give: a fast map with no synchronisation, and so for reading only.
#include <boost/unordered/unordered_flat_map.hpp>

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
