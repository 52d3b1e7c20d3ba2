// A store behind a canon::cache, from libcanon-store. Each call blocks and fails as store.h says.
#ifndef CANON_STORE_HPP
#define CANON_STORE_HPP

#include <iterator>
#include <string>
#include <vector>

#include <canon/canon.hpp>
#include <canon/store.h>

namespace canon
{

// As canon_store_layer. A path or a URL converts to one, and the default is the default folder.
struct store_layer {
    store_layer() = default;
    store_layer(std::string path_or_url) : location(std::move(path_or_url))
    {
    }
    store_layer(const char *path_or_url) : location(path_or_url ? path_or_url : "")
    {
    }

    std::string location;
    const canon_store_backend *backend = nullptr;
    uint64_t max_bytes = 0;
    duration timeout;
    bool read_only = false;
    bool shared = false;
};

// As canon_store_options. Write it as `{salt}`, `{salt, {folder}}` or `{salt, {folder, url}}`.
struct store_options {
    store_options(std::string salted_with) : salt(std::move(salted_with))
    {
    }
    store_options(std::string salted_with, std::initializer_list<store_layer> nearest_first)
        : salt(std::move(salted_with)), layers(nearest_first)
    {
    }

    std::string salt;
    std::vector<store_layer> layers;
    duration wait;
    uint64_t max_entry_bytes = 0;
};

// It can move. Destroy it before its cache, with no call of its own under way.
template <class T> class store
{
  public:
    // `dump(const T &)` returns the value's bytes, in a std::string, a std::string_view or a std::vector. To
    // keep a value out of the store, it throws a canon::error of CANON_UNSUPPORTED.
    //
    // `load` takes a std::string_view that is valid for the call, and may also take `(const canon_key &,
    // canon_result &)` after it. It returns a T or a std::unique_ptr<T>. To refuse, it throws or returns
    // null.
    //
    // Any thread may run them, and several at once. What they throw is reported, and never reaches a lookup.
    template <class Dump, class Load>
    store(const cache<T> &front, const store_options &options, Dump dump, Load load)
        : codec_(new codec<Dump, Load>{std::move(dump), std::move(load)},
                 [](void *owned) { delete static_cast<codec<Dump, Load> *>(owned); })
    {
        std::vector<canon_store_layer> layers;
        layers.reserve(options.layers.size());
        for (const store_layer &each : options.layers)
            layers.push_back({sizeof(canon_store_layer),
                              each.location.empty() ? nullptr : each.location.c_str(), each.backend,
                              each.max_bytes, each.timeout.ns(), each.read_only, each.shared});
        auto given = detail::sized<canon_store_options>();
        given.salt = bytes(options.salt);
        given.dump = codec<Dump, Load>::run_dump;
        given.load = codec<Dump, Load>::run_load;
        given.user = codec_.get();
        given.layers = layers.empty() ? nullptr : layers.data();
        given.layer_count = layers.size();
        given.wait_ns = options.wait.ns();
        given.max_entry_bytes = options.max_entry_bytes;
        canon_store *made = nullptr;
        canon_error failure;
        check(canon_store_create(front.get_context(), front.get(), &given, &made, &failure), &failure);
        handle_.reset(made);
    }

    // A builder for the cache's get_or_build(), which loads the value or else runs `build` and saves it.
    // `build` has any of the forms of a builder. The result borrows the store, and `build` if it has a name.
    template <class Build> auto around(Build &&build) const
    {
        return stored_builder<Build>{handle_.get(), std::forward<Build>(build)};
    }

    // Ends a claim with the stored value, or else with what `build` makes, which is saved. `build` takes
    // nothing or a `build_options &`. If it throws, the claim remains. An owner that `load` sets is not used.
    template <class Build> ref<T> fulfil(claim<T> &claimed, Build &&build) const
    {
        static_assert(std::is_invocable_v<Build &> || std::is_invocable_v<Build &, build_options &>,
                      "canon: this builder takes nothing, or a build_options &");
        auto result = detail::sized<canon_result>();
        result.bytes = sizeof(T);
        result.claim = claimed.handle(); // so that the loader can reserve
        build_options options(claimed.handle());
        std::unique_ptr<T> value = load_or_build(handle_.get(), claimed.key(), result, options, build);
        options.bytes = result.bytes;
        options.cost = result.cost;
        options.keep = result.keep;
        if (result.ttl_ns)
            options.ttl = std::chrono::duration<uint64_t, std::nano>(result.ttl_ns);
        return claimed.fulfil(std::move(value), options);
    }

    // As canon_store_invalidate(): invalidate the key in the cache next.
    template <class Key = canon_key> void invalidate(const Key &key) const
    {
        detail::with_key(key, [&](const canon_key &spelled) {
            canon_error failure;
            check(canon_store_invalidate(get(), &spelled, &failure), &failure);
        });
    }

    canon_store_stats stats() const
    {
        auto counted = detail::sized<canon_store_stats>();
        check(canon_store_get_stats(get(), &counted));
        return counted;
    }

    // For the rest of the C calls. It is borrowed, and null once the store has been moved from.
    canon_store *get() const noexcept
    {
        return handle_.get();
    }

  private:
    template <class Make, class... Arguments>
    static std::unique_ptr<T> make(Make &function, Arguments &...arguments)
    {
        if constexpr (std::is_constructible_v<std::unique_ptr<T>,
                                              std::invoke_result_t<Make &, Arguments &...>>)
            return std::unique_ptr<T>(function(arguments...));
        else
            return std::unique_ptr<T>(new T(function(arguments...))); // a T need not be movable
    }

    // An exception must not unwind through the library, which has a lease to give up.
    template <class Call> static canon_status guard(canon_error *failure, Call call) noexcept
    {
        try {
            return call();
        } catch (const std::exception &thrown) {
            std::snprintf(failure->message, sizeof failure->message, "%s", thrown.what());
            const auto *ours = dynamic_cast<const error *>(&thrown);
            return ours && ours->status() != CANON_OK ? ours->status() : CANON_BUILD_FAILED;
        } catch (...) {
            return CANON_BUILD_FAILED;
        }
    }

    template <class Dump, class Load> struct codec {
        Dump dump;
        Load load;

        static canon_status run_dump(void *user, const canon_key * /*key*/, void *value,
                                     canon_store_sink *sink, canon_error *failure) noexcept
        {
            return guard(failure, [&] {
                if (!value)
                    return CANON_UNSUPPORTED;
                const auto &dumped = static_cast<codec *>(user)->dump(*static_cast<const T *>(value));
                return canon_store_write(sink, std::data(dumped),
                                         std::size(dumped) * sizeof *std::data(dumped));
            });
        }

        static canon_status run_load(void *user, const canon_key *key, canon_bytes stored,
                                     canon_result *result, canon_error *failure) noexcept
        {
            return guard(failure, [&] {
                Load &function = static_cast<codec *>(user)->load;
                const std::string_view view(stored.data, stored.size);
                if constexpr (std::is_invocable_v<Load &, std::string_view>)
                    result->value = detail::erased(make(function, view).release());
                else
                    result->value = detail::erased(make(function, view, *key, *result).release());
                return result->value ? CANON_OK : CANON_MALFORMED;
            });
        }
    };

    static void end_unsaved(canon_store_lease *lease) noexcept
    {
        canon_store_end(lease, nullptr);
    }

    template <class Build>
    static std::unique_ptr<T> load_or_build(canon_store *handle, const canon_key &key, canon_result &result,
                                            build_options &options, Build &build)
    {
        canon_store_lease *taken = nullptr;
        canon_status status = canon_store_begin(handle, &key, 0, &result, &taken);
        if (status == CANON_OK)
            return std::unique_ptr<T>(static_cast<T *>(result.value));
        if (status != CANON_NOT_FOUND)
            check(status);
        std::unique_ptr<canon_store_lease, detail::releaser<end_unsaved>> lease(taken);
        std::unique_ptr<T> value;
        if constexpr (std::is_invocable_v<Build &, const canon_key &, canon_result &>) {
            value = make(build, key, result);
        } else if constexpr (std::is_invocable_v<Build &>) {
            value = make(build);
        } else {
            value = make(build, options);
            detail::set_options<T>(result, options);
        }
        result.value = detail::erased(value.get());
        canon_store_end(lease.release(), &result);
        return value;
    }

    template <class Build> struct stored_builder {
        canon_store *handle;
        Build build;

        std::unique_ptr<T> operator()(const canon_key &key, canon_result &result)
        {
            build_options options(result.claim);
            try {
                return load_or_build(handle, key, result, options, build);
            } catch (...) {
                detail::set_failure_options(result, options);
                throw;
            }
        }
    };

    std::unique_ptr<void, void (*)(void *)> codec_;
    std::unique_ptr<canon_store, detail::releaser<canon_store_destroy>> handle_;
};

} // namespace canon

#endif
