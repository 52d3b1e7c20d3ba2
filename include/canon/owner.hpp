// The entries of one model, plugin or tenant, as a scoped object. owner.h has the contracts.
#ifndef CANON_OWNER_HPP
#define CANON_OWNER_HPP

#include <memory>
#include <thread>

#include <canon/owner.h>
#include <canon/state.hpp>

namespace canon
{

// From cache::make_owner(). Destroying it unloads it, and does not wait for the values that are held.
class owner
{
  public:
    owner() noexcept = default;
    owner(canon_owner *adopted, detail::cache_state &state) noexcept : handle_(adopted, disposer{&state})
    {
    }

    // Drops its entries, refuses its later builds, and waits. Returns true once its last destructor has run,
    // and the cache has let go of the exceptions that its builds threw. Returns false if the time ran out, or
    // inside a destructor that it would have to wait for. A timeout of zero only asks. Default: no limit.
    bool unload(duration timeout = {}) const
    {
        check(handle_ ? CANON_OK : CANON_INVALID_ARGUMENT);
        detail::thrown_table &exceptions = handle_.get_deleter().state->exceptions();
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

    canon_owner_usage usage() const
    {
        auto counted = detail::sized<canon_owner_usage>();
        check(canon_owner_get_usage(get(), &counted));
        return counted;
    }

    canon_owner *get() const noexcept
    {
        return handle_.get();
    }

  private:
    struct disposer {
        detail::cache_state *state;

        void operator()(canon_owner *handle) const noexcept
        {
            state->exceptions().forget(handle);
            canon_owner_unload(handle, CANON_NO_WAIT);
            detail::orphanage::home_of(state->flag()).destroy_or_add<canon_owner_destroy>(handle);
        }
    };

    std::unique_ptr<canon_owner, disposer> handle_;
};

} // namespace canon

#endif
