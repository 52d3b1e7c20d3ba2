// Waiting for another's build by callback.
#ifndef CANON_SUBSCRIPTION_HPP
#define CANON_SUBSCRIPTION_HPP

#include <canon/claim.hpp>
#include <canon/subscription.h>

namespace canon
{
namespace detail
{

// The `user` of one C subscription. The canon::subscription holds it, and it holds itself until its callback
// has run or is cancelled.
struct subscriber {
    canon_subscription *handle = nullptr;
    std::shared_ptr<subscriber> itself;
    const orphanage::flag *flag = nullptr;

    static void dispose(subscriber *self) noexcept
    {
        canon_subscription_cancel(self->handle); // only frees it
        const orphanage::flag &flag = *self->flag;
        delete self;
        flag.reclaim_if_raised();
    }

    virtual ~subscriber() = default;
};

} // namespace detail

// From cache::subscribe(). Destroying it does not cancel: the callback still runs.
class subscription
{
  public:
    subscription() noexcept = default;
    explicit subscription(std::shared_ptr<detail::subscriber> subscribed) noexcept
        : subscriber_(std::move(subscribed))
    {
    }
    subscription(subscription &&) noexcept = default;
    subscription &operator=(subscription &&) noexcept = default;
    ~subscription() = default;

    // Returns true if this call kept the callback from running, and false if it has run, is running or is
    // about to. It does not wait, and leaves the subscription empty.
    bool cancel() noexcept
    {
        const auto held = std::move(subscriber_);
        if (!held || !canon_subscription_cancel(std::exchange(held->handle, nullptr)))
            return false;
        held->itself.reset();
        return true;
    }

  private:
    std::shared_ptr<detail::subscriber> subscriber_;
};

namespace detail
{

// Calls either form of callback.
template <class Answer, class Callback>
CANON_DETAIL_PER_MODE void call_back(Callback &callback, result<Answer> got) noexcept
{
    if constexpr (std::is_invocable_v<Callback &, Answer, std::exception_ptr>) {
#ifndef __cpp_exceptions
        static_assert(
            sizeof(Callback) == 0,
            "canon: without exceptions, write a callback that takes a canon::result<canon::answer<Key, T>>");
#endif
        if (got)
            callback(std::move(got).value(), std::exception_ptr());
        else
            callback(Answer(), thrown_by([&] { raise_failure(got.failure()); }));
    } else {
        callback(std::move(got));
    }
}

template <class Key, class T, class Callback>
class CANON_DETAIL_PER_MODE callback_subscriber final : public subscriber
{
  public:
    static subscription subscribe(cache_state &state, const canon_key &key, Callback callback,
                                  canon_lookup lookup)
    {
        auto *added = new callback_subscriber(state, std::move(callback));
        added->itself.reset(added, dispose);
        subscription subscribed(added->itself);
        canon_error detail;
        lookup.error = &detail;
        canon_ref *found = nullptr;
        canon_claim *claimed = nullptr;
        canon_status status = canon_cache_subscribe(state.handle(), &key, notify, added, &lookup, &found,
                                                    &claimed, &added->handle);
        if (status != CANON_OK || found || claimed)
            notify(added, status, found, claimed, &detail);
        return subscribed;
    }

  private:
    callback_subscriber(cache_state &state, Callback callback) : state_(state), callback_(std::move(callback))
    {
        flag = &state.flag();
    }

    static void notify(void *user, canon_status status, canon_ref *found, canon_claim *claimed,
                       const canon_error *detail) noexcept
    {
        auto *self = static_cast<callback_subscriber *>(user);
        const std::shared_ptr<subscriber> held = std::move(self->itself);
        call_back(*self->callback_, answer_from<Key, T>(self->state_, status, found, claimed, detail));
        self->callback_.reset();
    }

    cache_state &state_;
    std::optional<Callback> callback_;
};

template <class Key, class T, class Callback>
CANON_DETAIL_PER_MODE subscription subscribe(cache_state &state, const canon_key &key, Callback callback,
                                             const canon_lookup &lookup)
{
    return callback_subscriber<Key, T, Callback>::subscribe(state, key, std::move(callback), lookup);
}

} // namespace detail
} // namespace canon

#endif
