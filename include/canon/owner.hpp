// The entries of one model, plugin or tenant, as a scoped object. owner.h has the contracts.
#ifndef CANON_OWNER_HPP
#define CANON_OWNER_HPP

#include <memory>
#include <thread>

#include <canon/owner.h>
#include <canon/state.hpp>

namespace canon
{
namespace detail
{
// A future points to it weakly, since it may look its key up after the owner has gone.
struct owner_state : std::enable_shared_from_this<owner_state> {
    canon_owner *handle = nullptr;
    cache_state *cache = nullptr;

    static void dispose(owner_state *self) noexcept
    {
        if (self->handle) {
            self->cache->exceptions().forget(self->handle);
            canon_owner_unload(self->handle, CANON_NO_WAIT);
            orphanage::home_of(self->cache->flag()).destroy_or_add<canon_owner_destroy>(self->handle);
        }
        delete self;
    }
};
} // namespace detail

// From cache::make_owner(). Destroying it unloads it, and does not wait for the values that are held.
class owner
{
  public:
    owner() noexcept = default;
    CANON_DETAIL_PER_MODE explicit owner(detail::cache_state &cache)
        : state_(new detail::owner_state, detail::owner_state::dispose)
    {
        state_->cache = &cache;
        check(canon_owner_create(cache.handle(), &state_->handle));
    }
    owner(owner &&) noexcept = default;
    owner &operator=(owner &&) noexcept = default;
    ~owner() = default;

    // Drops its entries, refuses its later builds, and waits. Returns true once its last destructor has run,
    // and the cache has let go of the exceptions that its builds threw. Returns false if the time ran out, or
    // inside a destructor that it would have to wait for. A timeout of zero only asks. Default: no limit.
    CANON_DETAIL_PER_MODE bool unload(duration timeout = {}) const
    {
        check(state_ ? CANON_OK : CANON_INVALID_ARGUMENT);
        detail::thrown_table &exceptions = state_->cache->exceptions();
        // In slices, since an exception that is thrown meanwhile may hold a value of this owner's.
        constexpr uint64_t slice_ns = 10000000;
        int patience = 100; // slices, for an exception's destructor, which may be the caller
        for (uint64_t left_ns = timeout.ns() ? timeout.ns() : CANON_UNLIMITED; left_ns && patience;) {
            const uint64_t wait_ns = left_ns < slice_ns ? left_ns : slice_ns;
            left_ns -= wait_ns;
            exceptions.forget(get());
            canon_status status = canon_owner_unload(get(), timeout.ns() == 1 ? CANON_NO_WAIT : wait_ns);
            if (status == CANON_BUSY)
                return false;
            if (status == CANON_TIMED_OUT)
                continue;
            check(status);
            if (exceptions.forget(get()))
                return true;
            std::this_thread::sleep_for(std::chrono::duration<uint64_t, std::nano>(wait_ns));
            patience--;
        }
        return false;
    }

    CANON_DETAIL_PER_MODE canon_owner_usage usage() const
    {
        auto counted = detail::sized<canon_owner_usage>();
        check(canon_owner_get_usage(get(), &counted));
        return counted;
    }

    canon_owner *get() const noexcept
    {
        return state_ ? state_->handle : nullptr;
    }

  private:
    friend class lookup_options;

    std::shared_ptr<detail::owner_state> state_;
};

// How long a call may wait for another's build, after which it fails with CANON_TIMED_OUT, and to whom a
// build by the call belongs. Write it as `50ms`, `model` or `{model, 50ms}`.
class lookup_options
{
  public:
    lookup_options() noexcept = default;
    template <class Rep, class Period>
    lookup_options(std::chrono::duration<Rep, Period> timeout) noexcept : timeout_(timeout)
    {
    }
    lookup_options(const owner &owned_by, duration timeout = {}) noexcept
        : timeout_(timeout), owner_(owned_by.state_.get())
    {
    }

    canon_lookup to_c(canon_error *out_error) const noexcept
    {
        auto lookup = detail::sized<canon_lookup>();
        lookup.timeout_ns = timeout_.ns();
        lookup.error = out_error;
        lookup.owner = owner_ ? owner_->handle : nullptr;
        return lookup;
    }

    detail::owner_state *owner_state() const noexcept
    {
        return owner_;
    }

  private:
    duration timeout_;
    detail::owner_state *owner_ = nullptr;
};

} // namespace canon

#endif
