// A cache that owns objects of type T, and deletes them. key.hpp lists the forms of a key. Each call blocks
// and fails as the call of cache.h that it is named after, and any thread may make it.
#ifndef CANON_CACHE_HPP
#define CANON_CACHE_HPP

#include <canon/subscription.hpp>

namespace canon
{

// How long a call may wait for another's build, after which it throws CANON_TIMED_OUT, and to whom a build by
// the call belongs. Write it as `50ms`, `model` or `{model, 50ms}`.
class lookup_options
{
  public:
    lookup_options() noexcept = default;
    template <class Rep, class Period>
    lookup_options(std::chrono::duration<Rep, Period> timeout) noexcept : timeout_(timeout)
    {
    }
    lookup_options(const owner &owned_by, duration timeout = {}) noexcept
        : timeout_(timeout), owner_(owned_by.get())
    {
    }

    canon_lookup to_c(canon_error *out_error) const noexcept
    {
        return {sizeof(canon_lookup), timeout_.ns(), out_error, CANON_OUTCOME_NONE, owner_};
    }

  private:
    duration timeout_;
    canon_owner *owner_ = nullptr;
};

// It can move. References, claims, subscriptions and owners may outlive it: destroying it then closes it, and
// what they hold is destroyed as they let go. No call of its own may be under way then, so close() it and
// join first. The tag is as for `ref`.
template <class T> class [[gnu::abi_tag("v2")]] cache
{
  public:
    // The first two make a context of their own.
    cache() : cache(cache_options())
    {
    }
    explicit cache(cache_options options)
        : state_(new detail::cache_state(nullptr, std::move(options), destroy))
    {
    }
    explicit cache(const context &home, uint64_t max_entries = 0, uint64_t max_bytes = 0)
        : cache(home, cache_options{max_entries, max_bytes, nullptr, nullptr})
    {
    }
    // A template, so that a braced number still means `max_entries`.
    template <class Options, std::enable_if_t<std::is_same_v<Options, cache_options>, int> = 0>
    cache(const context &home, Options options)
    {
        check(home ? CANON_OK : CANON_INVALID_ARGUMENT);
        state_.reset(new detail::cache_state(home.get(), std::move(options), destroy));
    }

    // `build` takes nothing, a `build_options &`, or `(const canon_key &, canon_result &)`. It returns a T or
    // a std::unique_ptr<T>. A null result is cached like any other, and gives a ref that is false.
    //
    // If it throws, this call throws the same exception, and those that were waiting throw a build_error. To
    // give up and let one of them build, it throws a canon::error of CANON_CANCELLED.
    template <class Build>
    ref<T> get_or_build(const canon_key &key, Build &&build, const lookup_options &options = {}) const
    {
        detail::attempt<T, Build> attempt = {build, state(), nullptr};
        canon_error failure;
        canon_lookup lookup = options.to_c(&failure);
        canon_ref *found = nullptr;
        canon_status status = canon_cache_get_or_build(get(), &key, attempt.run, &attempt, &lookup, &found);
        if (attempt.thrown)
            std::rethrow_exception(attempt.thrown);
        return adopt(status, failure, found);
    }

    template <class Key, class Build,
              std::enable_if_t<!std::is_convertible_v<Key &, const canon_key &>, int> = 0>
    ref<T> get_or_build(const Key &key, Build &&build, const lookup_options &options = {}) const
    {
        if (canon_found hit = try_hit(key); hit.ref)
            return {hit, state_->flag()};
        return detail::with_key(
            key, [&](const canon_key &spelled) { return get_or_build(spelled, build, options); });
    }

    // Neither builds nor waits: the ref is empty if the key is absent or being built. It throws a remembered
    // failure.
    template <class Key = canon_key> ref<T> get(const Key &key) const
    {
        canon_lookup lookup = lookup_options().to_c(nullptr);
        lookup.timeout_ns = CANON_NO_WAIT;
        return find(key, lookup);
    }

    // As get(), but waits for a build that is under way.
    template <class Key = canon_key> ref<T> wait(const Key &key, const lookup_options &options = {}) const
    {
        return find(key, options.to_c(nullptr));
    }

    // As get_or_build(), but hands out a claim where that would build.
    template <class Key = canon_key>
    answer<T> get_or_claim(const Key &key, const lookup_options &options = {}) const
    {
        if (canon_found hit = try_hit(key); hit.ref)
            return {{hit, state_->flag()}, {}};
        return detail::with_key(key, [&](const canon_key &spelled) {
            canon_error failure;
            canon_lookup lookup = options.to_c(&failure);
            canon_ref *found = nullptr;
            canon_claim *claimed = nullptr;
            canon_status status = canon_cache_claim(get(), &spelled, &lookup, &found, &claimed);
            return answer<T>{adopt(status, failure, found), {claimed, state()}};
        });
    }

    // As get_or_claim(), but never waits, and ignores the timeout. `callback(answer<T>, std::exception_ptr)`
    // runs once, unless it is cancelled or this call throws: here if the answer or failure is known, and
    // otherwise in the call that ends the build. It must not throw.
    template <class Callback, class Key = canon_key>
    subscription subscribe(const Key &key, Callback callback, const lookup_options &options = {}) const
    {
        if (canon_found hit = try_hit(key); hit.ref) {
            [&]() noexcept { callback(answer<T>{{hit, state_->flag()}, {}}, std::exception_ptr()); }();
            return {};
        }
        return detail::with_key(key, [&](const canon_key &spelled) {
            using subscriber = detail::callback_subscriber<T, Callback>;
            auto *added = new subscriber(state(), std::move(callback));
            subscription subscribed(added, state_->flag());
            canon_error failure;
            canon_lookup lookup = options.to_c(&failure);
            canon_ref *found = nullptr;
            canon_claim *claimed = nullptr;
            canon_status status = canon_cache_subscribe(get(), &spelled, subscriber::notify, added, &lookup,
                                                        &found, &claimed, added->out_handle());
            if (status != CANON_OK || found || claimed)
                subscriber::notify(added, status, found, claimed, &failure);
            return subscribed;
        });
    }

    // subscribe() as a future. It allocates, even for a hit.
    template <class Key = canon_key>
    future<T> get_future(const Key &key, const lookup_options &options = {}) const
    {
        std::promise<answer<T>> promise;
        std::future<answer<T>> result = promise.get_future();
        auto settle = [promised = std::move(promise)](answer<T> got, std::exception_ptr thrown) mutable {
            if (thrown)
                promised.set_exception(std::move(thrown));
            else
                promised.set_value(std::move(got));
        };
        return {std::move(result), subscribe(key, std::move(settle), options)};
    }

#ifdef CANON_HAS_COROUTINES
    // subscribe() for co_await. A coroutine that had to suspend is given to `resume(std::coroutine_handle<>)`
    // in the call that ends the build. By default it runs there, so pass a function that posts it to an
    // executor.
    template <class Key = canon_key, class Resume = detail::resume_here>
    awaitable<T> get_async(const Key &key, const lookup_options &options = {}, Resume resume = {}) const
    {
        if (canon_found hit = try_hit(key); hit.ref)
            return awaitable<T>(ref<T>(hit, state_->flag()));
        return {[&](auto callback) { return subscribe(key, std::move(callback), options); },
                std::move(resume)};
    }
#endif

    // If it throws, the value is deleted.
    template <class Key = canon_key>
    ref<T> put(const Key &key, std::unique_ptr<T> value, const value_options &options = {}) const
    {
        return detail::with_key(key, [&](const canon_key &spelled) {
            const auto &flag = state().flag();
            auto store = [&](const canon_result *result, canon_ref **out_ref) {
                return canon_cache_put(get(), &spelled, result, out_ref);
            };
            return ref<T>(detail::hand_over(std::move(value), options, store), flag);
        });
    }

    template <class Key = canon_key> void invalidate(const Key &key) const
    {
        detail::with_key(key,
                         [&](const canon_key &spelled) { check(canon_cache_invalidate(get(), &spelled)); });
    }
    void invalidate_value(const ref<T> &held) const
    {
        check(canon_cache_invalidate_value(get(), held.handle()));
    }
    void invalidate_name(std::string_view name) const
    {
        check(canon_cache_invalidate_name(get(), bytes(name)));
    }
    void invalidate_token(canon_token token) const
    {
        check(canon_cache_invalidate_token(get(), token));
    }
    void invalidate_all() const
    {
        check(canon_cache_invalidate_all(get()));
    }
    void clear() const
    {
        check(canon_cache_clear(get()));
    }
    void close() const
    {
        check(canon_cache_close(get()));
    }

    void set_bounds(uint64_t max_entries, uint64_t max_bytes) const
    {
        check(canon_cache_set_bounds(get(), max_entries, max_bytes));
    }
    void resize_value(const ref<T> &held, uint64_t size) const
    {
        check(canon_cache_resize_value(get(), held.handle(), size));
    }
    // Returns false if all that could be destroyed came to less.
    bool evict(uint64_t size) const
    {
        canon_status status = canon_cache_evict(get(), size);
        if (status != CANON_BUSY)
            check(status);
        return status == CANON_OK;
    }
    canon_cache_usage trim() const
    {
        auto usage = detail::sized<canon_cache_usage>();
        check(canon_cache_trim(get(), &usage));
        return usage;
    }

    owner make_owner() const
    {
        canon_owner *made = nullptr;
        check(canon_owner_create(get(), &made));
        return {made, state()};
    }

    canon_cache_stats stats() const
    {
        auto counted = detail::sized<canon_cache_stats>();
        check(canon_cache_get_stats(get(), &counted));
        return counted;
    }
    template <class Key = canon_key> canon_explanation explain(const Key &key) const
    {
        return detail::with_key(key, [&](const canon_key &spelled) {
            auto explanation = detail::sized<canon_explanation>();
            check(canon_cache_explain(get(), &spelled, &explanation, nullptr));
            return explanation;
        });
    }

    // For the rest of the C calls. Both are borrowed, and null once the cache has been moved from.
    canon_cache *get() const noexcept
    {
        return state_ ? state_->handle() : nullptr;
    }
    canon_context *get_context() const noexcept
    {
        return state_ ? state_->home() : nullptr;
    }

  private:
    static void destroy(void * /*user*/, void *value, canon_cause /*cause*/) noexcept
    {
        delete static_cast<T *>(value);
    }

    detail::cache_state &state() const
    {
        if (!state_)
            throw error(CANON_INVALID_ARGUMENT, "the cache has been moved from");
        return *state_;
    }

    // The fast way to a hit, which only a struct key has.
    template <class Key> canon_found try_hit([[maybe_unused]] const Key &key) const
    {
        if constexpr (detail::is_struct_key<Key>())
            return detail::with_bytes(key, [this](const void *data, size_t size) {
                return canon_cache_try_bytes(state().handle(), data, size);
            });
        else
            return {nullptr, nullptr};
    }

    ref<T> adopt(canon_status status, const canon_error &failure, canon_ref *found) const
    {
        if (status != CANON_OK)
            state().check(status, &failure);
        return {found, state_->flag()};
    }

    template <class Key> ref<T> find(const Key &key, canon_lookup lookup) const
    {
        if (canon_found hit = try_hit(key); hit.ref)
            return {hit, state_->flag()};
        return detail::with_key(key, [&](const canon_key &spelled) {
            canon_error failure;
            lookup.error = &failure;
            canon_ref *found = nullptr;
            canon_status status = canon_cache_wait(get(), &spelled, &lookup, &found);
            bool absent =
                (status == CANON_NOT_FOUND || status == CANON_BUSY) && lookup.outcome != CANON_OUTCOME_HIT;
            return absent ? ref<T>() : adopt(status, failure, found);
        });
    }

    std::unique_ptr<detail::cache_state, detail::releaser<detail::cache_state::dispose>> state_;
};

} // namespace canon

#endif
