// The entries of one model, plugin or tenant, as a scoped object. owner.h has the contracts.
#ifndef CANON_OWNER_HPP
#define CANON_OWNER_HPP

#include <memory>

#include <canon/base.hpp>
#include <canon/orphans.hpp>
#include <canon/owner.h>

namespace canon
{

// From cache::make_owner(). Destroying it unloads it, and does not wait for the values that are held.
class owner
{
  public:
    owner() noexcept = default;
    owner(canon_owner *adopted, detail::orphanage &home) noexcept : handle_(adopted, disposer{&home})
    {
    }

    // Drops its entries, refuses its later builds, and waits. Returns true once its last destructor has run,
    // and false if the time ran out. A timeout of zero only asks. Default: no limit.
    bool unload(duration timeout = {}) const
    {
        canon_status status = canon_owner_unload(get(), timeout.ns() == 1 ? CANON_NO_WAIT : timeout.ns());
        if (status == CANON_TIMED_OUT || status == CANON_BUSY)
            return false;
        check(status);
        return true;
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
        detail::orphanage *home;

        void operator()(canon_owner *handle) const noexcept
        {
            canon_owner_unload(handle, CANON_NO_WAIT);
            home->destroy_or_add<canon_owner_destroy>(handle);
        }
    };

    std::unique_ptr<canon_owner, disposer> handle_;
};

} // namespace canon

#endif
