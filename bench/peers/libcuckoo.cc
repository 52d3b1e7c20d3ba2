// libcuckoo's cuckoohash_map.
#include <libcuckoo/cuckoohash_map.hh>

#include "peers/peer.hpp"

template <class Key> struct Map {
    libcuckoo::cuckoohash_map<Key, void *, Hash> map;

    INLINE void *get(Key key) const
    {
        void *value = nullptr;
        map.find(key, value);
        return value;
    }

    bool insert(Key key, void *value)
    {
        return map.insert(key, value);
    }

    bool erase(Key key)
    {
        return map.erase(key);
    }
};

extern "C" const subject peer_subject = Peer<Map>::as_subject();
