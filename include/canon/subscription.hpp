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

    virtual ~subscriber()
    {
        canon_subscription_cancel(handle); // only frees it
    }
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

    // Whether it is from before a fork() of which this process is the child. Its callback will then not run.
    bool is_stale() const noexcept
    {
        return subscriber_ && subscriber_->handle && canon_subscription_is_stale(subscriber_->handle);
    }

  private:
    std::shared_ptr<detail::subscriber> subscriber_;
};

namespace detail
{

// NOLINTBEGIN(bugprone-exception-escape): a callback must not throw, since it runs in another caller's call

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
    static subscription subscribe(canon_cache *cache, const canon_key &key, Callback callback,
                                  canon_lookup lookup)
    {
        auto *added = new callback_subscriber(std::move(callback));
        added->itself.reset(added);
        subscription subscribed(added->itself);
        canon_error detail;
        lookup.error = &detail;
        canon_ref *found = nullptr;
        canon_claim *claimed = nullptr;
        canon_status status =
            canon_cache_subscribe(cache, &key, notify, added, &lookup, &found, &claimed, &added->handle);
        if (status != CANON_OK || found || claimed)
            notify(added, status, found, claimed, &detail);
        return subscribed;
    }

  private:
    explicit callback_subscriber(Callback callback) : callback_(std::move(callback))
    {
    }

    static void notify(void *user, canon_status status, canon_ref *found, canon_claim *claimed,
                       const canon_error *detail) noexcept
    {
        auto *self = static_cast<callback_subscriber *>(user);
        const std::shared_ptr<subscriber> held = std::move(self->itself);
        call_back(*self->callback_, answer_from<Key, T>(status, found, claimed, detail));
        self->callback_.reset();
    }

    std::optional<Callback> callback_;
};

// NOLINTEND(bugprone-exception-escape)

template <class Key, class T, class Callback>
CANON_DETAIL_PER_MODE subscription subscribe(canon_cache *cache, const canon_key &key, Callback callback,
                                             const canon_lookup &lookup)
{
    return callback_subscriber<Key, T, Callback>::subscribe(cache, key, std::move(callback), lookup);
}

} // namespace detail
} // namespace canon

#endif
