// Waiting for another's build as a future.
#ifndef CANON_FUTURE_HPP
#define CANON_FUTURE_HPP

#include <future>

#include <canon/state.hpp>
#include <canon/subscription.hpp>

namespace canon
{
namespace detail
{

// A lookup that can be made again later. It keeps neither its cache nor its owner in use.
template <class Key, class T> class CANON_DETAIL_PER_MODE pending_lookup
{
  public:
    using outcome = result<answer<Key, T>>;

    explicit pending_lookup(outcome known) : known_(std::move(known))
    {
    }

    pending_lookup(const std::shared_ptr<cache_state> &cache, const canon_key &key,
                   const lookup_options &options)
        : cache_(cache), context_(canon_context_retain(cache->home())),
          has_owner_(options.owner_state() != nullptr)
    {
        if (has_owner_)
            owner_ = options.owner_state()->weak_from_this();
        canon_key *copy = nullptr;
        canon_error detail;
        if (canon_status status = canon_key_copy(context_.get(), &key, &copy, &detail))
            known_.emplace(error(status, detail.message));
        key_.reset(copy);
        if (!known_)
            subscribe_again();
    }

    pending_lookup(const pending_lookup &) = delete;
    pending_lookup &operator=(const pending_lookup &) = delete;
    ~pending_lookup()
    {
        unsubscribe();
    }

    // Returns true once the outcome is known or nobody is building the key, and false if `wait(std::future)`
    // has returned false.
    template <class Wait> bool settle(Wait wait)
    {
        if (!renew())
            return true;
        if (!wait(told_))
            return false;
        collect();
        return true;
    }

    void settle()
    {
        if (renew())
            wait_in_library();
    }

    outcome take()
    {
        collect();
        if (is_subscribed())
            wait_in_library();
        if (!known_)
            look_again([this](canon_cache *cache, const canon_lookup &lookup) {
                known_.emplace(claim_key<Key, T>(cache, *key_, lookup));
            });
        return std::move(*known_);
    }

    bool cancel() noexcept
    {
        if (known_ || !subscription_.cancel())
            return false;
        is_cancelled_ = true;
        known_.emplace(failure{error_with(CANON_CANCELLED, "the future was cancelled")});
        return true;
    }

    bool is_cancelled() const noexcept
    {
        return is_cancelled_;
    }

  private:
    bool is_subscribed() const noexcept
    {
        return !known_ && told_.valid();
    }

    void unsubscribe() noexcept
    {
        subscription_.cancel();
        told_ = {};
    }

    // Takes in what the subscription has told. In the child of a fork, it will tell no more.
    void collect(std::chrono::milliseconds patience = {})
    {
        if (!is_subscribed())
            return;
        if (told_.wait_for(patience) == std::future_status::ready) {
            if (std::optional<outcome> told = told_.get())
                known_.emplace(std::move(*told));
        } else if (subscription_.is_stale()) {
            unsubscribe();
        }
    }

    // Returns whether there is a build to wait for. One may have begun since it found none.
    bool renew()
    {
        collect();
        if (!known_ && !is_subscribed()) {
            subscribe_again();
            collect();
        }
        return is_subscribed();
    }

    // Inside a subscriber, this thread's other callbacks are put off, and only a wait of the library's runs
    // them. If the build has just failed, the subscription has the failure, unless it is one of those.
    void wait_in_library()
    {
        look_again([this](canon_cache *cache, const canon_lookup &lookup) {
            auto shared = wait_for_key<value_in<Key, T>>(cache, *key_, lookup);
            if (!shared)
                known_.emplace(shared.failure());
            else if (shared.value().found())
                known_.emplace(answer<Key, T>{std::move(shared).value(), {}});
        });
        collect(std::chrono::seconds(1));
        unsubscribe();
    }

    template <class Look> void look_again(Look look)
    {
        const std::shared_ptr<cache_state> cache = cache_.lock();
        const std::shared_ptr<owner_state> owner = owner_.lock();
        if (!cache || (has_owner_ && !owner)) {
            known_.emplace(error(CANON_CLOSED, "the future's cache or owner has been destroyed"));
            return;
        }
        canon_lookup lookup = lookup_options().to_c(nullptr);
        lookup.owner = owner ? owner->handle.get() : nullptr;
        look(cache->handle(), lookup);
    }

    // A claim is given up at once, or others would wait for a future that may never be read.
    void subscribe_again()
    {
        look_again([this](canon_cache *cache, const canon_lookup &lookup) {
            std::promise<std::optional<outcome>> promise;
            std::future<std::optional<outcome>> told = promise.get_future();
            auto tell = [promised = std::move(promise)](outcome got) mutable {
                if (got && got.value().claim) {
                    got.value().claim.abandon();
                    promised.set_value(std::nullopt);
                } else {
                    promised.set_value(std::move(got));
                }
            };
            subscription_ = subscribe<Key, T>(cache, *key_, std::move(tell), lookup);
            told_ = std::move(told);
        });
    }

    std::weak_ptr<cache_state> cache_;
    std::weak_ptr<owner_state> owner_;
    context context_;
    std::unique_ptr<canon_key, releaser<canon_key_free>> key_;
    bool has_owner_ = false, is_cancelled_ = false;
    subscription subscription_;
    std::future<std::optional<outcome>> told_; // by the subscription; with nothing, if nobody was building
    std::optional<outcome> known_;
};

} // namespace detail

// From cache::get_future(), with the calls of a std::future. It shares the build that is under way, and is
// ready once that has ended, or if there is none. It never holds a claim, so nobody waits for it to be read:
// where there is no value, get() looks the key up again, as get_or_claim() does. Destroying it cancels. It
// may outlive its cache and its owner, and then gives CANON_CLOSED.
template <class Key, class T = void> class future
{
  public:
    future() noexcept = default;
    explicit future(std::unique_ptr<detail::pending_lookup<Key, T>> pending) noexcept
        : pending_(std::move(pending))
    {
    }

    // Until get(), or a move. The other calls fail with CANON_INVALID_ARGUMENT if it is not.
    bool valid() const noexcept
    {
        return pending_ != nullptr;
    }

    CANON_DETAIL_PER_MODE answer<Key, T> get()
    {
        if (pending_ && pending_->is_cancelled())
            detail::raise(std::future_error(std::future_errc::broken_promise));
        return try_get().value();
    }
    CANON_DETAIL_PER_MODE result<answer<Key, T>> try_get()
    {
        if (!pending_)
            return error(CANON_INVALID_ARGUMENT, "the future is empty, or has been read");
        return std::exchange(pending_, nullptr)->take();
    }

    CANON_DETAIL_PER_MODE void wait() const
    {
        checked().settle();
    }
    template <class Rep, class Period>
    CANON_DETAIL_PER_MODE std::future_status wait_for(std::chrono::duration<Rep, Period> timeout) const
    {
        return status_of(checked().settle(
            [&](auto &told) { return told.wait_for(timeout) == std::future_status::ready; }));
    }
    template <class Clock, class Duration>
    CANON_DETAIL_PER_MODE std::future_status
    wait_until(std::chrono::time_point<Clock, Duration> deadline) const
    {
        return status_of(checked().settle(
            [&](auto &told) { return told.wait_until(deadline) == std::future_status::ready; }));
    }

    // As subscription::cancel(). After true, get() throws a std::future_error for a broken promise, and
    // try_get() gives CANON_CANCELLED.
    bool cancel() noexcept
    {
        return pending_ && pending_->cancel();
    }

    // The std::future is a deferred one, which calls get().
    CANON_DETAIL_PER_MODE operator std::future<answer<Key, T>>() &&
    {
        return std::async(std::launch::deferred,
                          [moved = std::move(*this)]() mutable { return moved.get(); });
    }
    CANON_DETAIL_PER_MODE std::shared_future<answer<Key, T>> share()
    {
        std::future<answer<Key, T>> deferred = std::move(*this);
        return deferred.share();
    }

  private:
    CANON_DETAIL_PER_MODE detail::pending_lookup<Key, T> &checked() const
    {
        if (!pending_)
            detail::raise(error(CANON_INVALID_ARGUMENT, "the future is empty, or has been read"));
        return *pending_;
    }

    static std::future_status status_of(bool is_ready) noexcept
    {
        return is_ready ? std::future_status::ready : std::future_status::timeout;
    }

    std::unique_ptr<detail::pending_lookup<Key, T>> pending_;
};

} // namespace canon

#endif
