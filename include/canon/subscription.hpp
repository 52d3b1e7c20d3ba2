// Waiting for another's build without blocking: by callback, as a future and, in C++20, by co_await.
#ifndef CANON_SUBSCRIPTION_HPP
#define CANON_SUBSCRIPTION_HPP

#include <future>
#include <optional>

#if defined(__cpp_impl_coroutine) && __has_include(<coroutine>)
#include <coroutine>
#define CANON_HAS_COROUTINES 1
#endif

#include <canon/claim.hpp>
#include <canon/subscription.h>

namespace canon
{
namespace detail
{

// The `user` of one C subscription. The callback holds it, and so does the canon::subscription.
class subscriber
{
  public:
    subscriber() = default;
    virtual ~subscriber() = default;

    canon_subscription **out_handle() noexcept
    {
        return &handle_;
    }

    // Stands in for the callback's release() if that will never come.
    bool cancel() noexcept
    {
        if (!canon_subscription_cancel(std::exchange(handle_, nullptr)))
            return false;
        holders_.fetch_sub(1, std::memory_order_relaxed); // no other thread will look
        return true;
    }

    void release() noexcept
    {
        // Acquire and release: the two holders pair here, so that the last sees all that the first wrote.
        if (holders_.fetch_sub(1, std::memory_order_acq_rel) != 1)
            return;
        canon_subscription_cancel(handle_); // only frees it, since the callback has run
        delete this;
    }

  private:
    canon_subscription *handle_ = nullptr;
    std::atomic<int> holders_{2};
};

template <class T, class Callback> class callback_subscriber final : public subscriber
{
  public:
    callback_subscriber(cache_state &state, Callback callback) : state_(state), callback_(std::move(callback))
    {
    }

    static void notify(void *user, canon_status status, canon_ref *found, canon_claim *claimed,
                       const canon_error *failure) noexcept
    {
        auto *self = static_cast<callback_subscriber *>(user);
        std::exception_ptr thrown;
        try {
            self->state_.check(status, failure);
        } catch (...) {
            thrown = std::current_exception();
        }
        (*self->callback_)(answer<T>{{found, self->state_.flag()}, {claimed, self->state_}},
                           std::move(thrown));
        self->callback_.reset();
        self->release();
    }

  private:
    cache_state &state_;
    std::optional<Callback> callback_;
};

} // namespace detail

// From cache::subscribe(). Destroying it does not cancel: the callback still runs.
class subscription
{
  public:
    subscription() noexcept = default;
    subscription(detail::subscriber *adopted, const detail::orphanage::flag &flag) noexcept
        : subscriber_(adopted, releaser{&flag})
    {
    }

    // Returns true if this call kept the callback from running, and false if it has run, is running or is
    // about to. It does not wait, and leaves the subscription empty.
    bool cancel() noexcept
    {
        auto held = std::move(subscriber_);
        return held && held->cancel();
    }

  private:
    struct releaser {
        const detail::orphanage::flag *flag;

        void operator()(detail::subscriber *held) const noexcept
        {
            held->release(); // NOLINT(clang-analyzer-cplusplus.NewDelete): it cannot count the holders
            flag->reclaim_if_raised();
        }
    };

    std::unique_ptr<detail::subscriber, releaser> subscriber_;
};

// From cache::get_future(). It can move into a plain std::future. It may come to hold a claim, for which
// others then wait, so read it or destroy it.
template <class T> class future : public std::future<answer<T>>
{
  public:
    future() noexcept = default;
    future(std::future<answer<T>> result, subscription subscribed) noexcept
        : std::future<answer<T>>(std::move(result)), subscription_(std::move(subscribed))
    {
    }

    // As subscription::cancel(). After true, get() throws a std::future_error for a broken promise.
    bool cancel() noexcept
    {
        return subscription_.cancel();
    }

  private:
    subscription subscription_;
};

#ifdef CANON_HAS_COROUTINES

// From cache::get_async(). Awaiting it, once, gives an answer<T> or throws. Destroying it cancels, as when
// its coroutine is destroyed while suspended; the host must keep that from racing with the resumption.
template <class T> class [[nodiscard]] awaitable
{
  public:
    explicit awaitable(ref<T> hit) noexcept : hit_(std::move(hit))
    {
    }

    // `subscribe(callback)` returns the subscription.
    template <class Subscribe, class Resume>
    awaitable(Subscribe subscribe, Resume resume)
        : meeting_(new meeting), // make_shared has a symbol that keeps dlclose() from unloading
          subscription_(subscribe([met = meeting_, resume = std::move(resume)](
                                      answer<T> got, const std::exception_ptr &thrown) mutable {
              met->got = std::move(got);
              met->thrown = thrown;
              if (void *suspended = met->arrive(met.get()))
                  resume(std::coroutine_handle<>::from_address(suspended));
          }))
    {
    }

    awaitable(awaitable &&) noexcept = default;
    ~awaitable()
    {
        if (meeting_)
            meeting_->arrive(nullptr);
        subscription_.cancel();
    }

    bool await_ready() const noexcept
    {
        return !meeting_;
    }
    bool await_suspend(std::coroutine_handle<> coroutine) noexcept
    {
        return !meeting_->arrive(coroutine.address());
    }
    answer<T> await_resume()
    {
        if (!meeting_)
            return {std::move(hit_), {}};
        if (meeting_->thrown)
            std::rethrow_exception(meeting_->thrown);
        return std::move(meeting_->got);
    }

  private:
    // Where the callback and the coroutine meet. The second to arrive carries on.
    struct meeting {
        answer<T> got;
        std::exception_ptr thrown;
        std::atomic<void *> first{nullptr};

        void *arrive(void *mark) noexcept
        {
            // Acquire and release: the two arrivals pair, to pass on the answer or the suspended coroutine.
            return first.exchange(mark, std::memory_order_acq_rel);
        }
    };

    ref<T> hit_;
    std::shared_ptr<meeting> meeting_;
    subscription subscription_;
};

namespace detail
{
struct resume_here {
    void operator()(std::coroutine_handle<> coroutine) const
    {
        coroutine.resume();
    }
};
} // namespace detail

#endif

} // namespace canon

#endif
