// Waiting for another's build by co_await, in C++20.
#ifndef CANON_AWAITABLE_HPP
#define CANON_AWAITABLE_HPP

#include <canon/subscription.hpp>

#if defined(__cpp_impl_coroutine) && __has_include(<coroutine>)
#include <atomic>
#include <coroutine>
#define CANON_HAS_COROUTINES 1

namespace canon
{

// From cache::try_get_async(). Awaiting it, once, gives a result. Destroying it cancels, as when its
// coroutine is destroyed while suspended; the host must keep that from racing with the resumption.
template <class Key, class T = void> class [[nodiscard]] try_awaitable
{
    using outcome = result<answer<Key, T>>;

  public:
    explicit try_awaitable(outcome known) noexcept : known_(std::move(known))
    {
    }

    // `subscribe(callback)` returns the subscription.
    template <class Subscribe, class Resume>
    try_awaitable(Subscribe subscribe, Resume resume)
        : meeting_(new meeting), // make_shared has a symbol that keeps dlclose() from unloading
          subscription_(subscribe([met = meeting_, resume = std::move(resume)](outcome got) mutable {
              met->got.emplace(std::move(got));
              if (void *suspended = met->arrive(met.get()))
                  resume(std::coroutine_handle<>::from_address(suspended));
          }))
    {
    }

    try_awaitable(try_awaitable &&) noexcept = default;
    ~try_awaitable()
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
    outcome await_resume() noexcept
    {
        return std::move(meeting_ ? *meeting_->got : *known_);
    }

  private:
    // Where the callback and the coroutine meet. The second to arrive carries on.
    struct meeting {
        std::optional<outcome> got;
        std::atomic<void *> first{nullptr};

        void *arrive(void *mark) noexcept
        {
            // Acquire and release: the two arrivals pair, to pass on the answer or the suspended coroutine.
            return first.exchange(mark, std::memory_order_acq_rel);
        }
    };

    std::optional<outcome> known_;
    std::shared_ptr<meeting> meeting_;
    subscription subscription_;
};

// From cache::get_async(). Awaiting it gives an answer, or throws.
template <class Key, class T = void> class [[nodiscard]] awaitable : public try_awaitable<Key, T>
{
  public:
    explicit awaitable(try_awaitable<Key, T> pending) noexcept : try_awaitable<Key, T>(std::move(pending))
    {
    }

    CANON_DETAIL_PER_MODE answer<Key, T> await_resume()
    {
        return try_awaitable<Key, T>::await_resume().value();
    }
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

} // namespace canon

#endif
#endif
