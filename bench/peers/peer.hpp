// Makes a subject of a C++ map. `Adapter<Key>` has get(), insert() and erase() for a map from Key to void *.
// Strings are keyed by views of the interned bytes, and are never freed, so finding one needs no count.
#ifndef CANON_BENCH_PEER_HPP
#define CANON_BENCH_PEER_HPP

#include <memory>
#include <string_view>
#include <type_traits>

#include "loops.h"

struct Hash {
    using is_avalanching = std::true_type;       // Boost then does not mix again
    using folly_is_avalanching = std::true_type; // nor folly

    size_t operator()(canon_string *key) const noexcept
    {
        return hash_word(reinterpret_cast<uintptr_t>(key));
    }

    size_t operator()(std::string_view text) const noexcept
    {
        return hash_text({text.data(), text.size()});
    }
};

// `Reader` is for the workloads that never remove, where a library has a faster map for that.
template <template <class> class Adapter, template <class> class Reader = Adapter> struct Peer {
    template <class Map> static inline std::unique_ptr<Map> map;
    using Writable = Adapter<canon_string *>;
    using Readable = Reader<canon_string *>;
    using Strings = Reader<std::string_view>;

    template <class Map> static INLINE void *get(lane * /*unused*/, canon_string *key)
    {
        return map<Map>->get(key);
    }

    template <class Map> static INLINE bool insert(lane * /*unused*/, canon_string *key)
    {
        return map<Map>->insert(key, key);
    }

    template <class Map> static INLINE bool erase(lane * /*unused*/, canon_string *key)
    {
        return map<Map>->erase(key);
    }

    static INLINE void *find(lane * /*unused*/, canon_bytes text)
    {
        return map<Strings>->get({text.data, text.size});
    }

    static void open(const task *task)
    {
        map<Writable> = std::make_unique<Writable>();
        map<Readable> = std::make_unique<Readable>();
        map<Strings> = std::make_unique<Strings>();
        for (size_t i = 0; i < initial_keys(task); i++) {
            canon_string *key = task->keys[i];
            canon_bytes text = canon_string_bytes(key);
            if (task->operation == OP_INTERN)
                map<Strings>->insert({text.data, text.size}, key);
            else
                (task->operation == OP_GET ? insert<Readable> : insert<Writable>)(nullptr, key);
        }
    }

    static void run(const task *task, lane *lane, size_t count)
    {
        if (task->operation == OP_INTERN)
            loop_intern(task, lane, count, find);
        else if (task->operation == OP_GET)
            loop_map(task, lane, count, get<Readable>, insert<Readable>, erase<Readable>);
        else
            loop_map(task, lane, count, get<Writable>, insert<Writable>, erase<Writable>);
    }

    static void close()
    {
        map<Writable>.reset();
    }

    static constexpr subject as_subject() noexcept
    {
        return {0, open, run, close, nullptr, nullptr, nullptr};
    }
};

#endif
