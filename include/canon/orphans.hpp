// Internal. The C calls refuse to destroy a context, cache or owner that is in use, but a C++ destructor
// cannot refuse. So it leaves the object here as an orphan, and whoever lets go of it last destroys it.
//
// A count of holders would make every hit write to shared memory. Instead each cache has a flag, which a
// holder reads just after letting go, and which is raised only while the cache is an orphan. Flags are static
// because the cache may be gone by then.
//
//     holder                       ~cache
//     H1  release the reference    D1  raise the flag
//     H2  if raised, reclaim()     D2  reclaim()
//
// No fence parts H1 from H2, since every hit would pay for it. Should H1 stay unseen for all of D1 and D2,
// the orphan waits for the next reclaim(), which destroying any cache or context brings.
#ifndef CANON_ORPHANS_HPP
#define CANON_ORPHANS_HPP

#include <atomic>
#include <cstdint>
#include <new>

namespace canon::detail
{

struct orphan {
    bool (*try_destroy)(orphan *self) noexcept = nullptr; // frees `self` too, if it succeeds
    orphan *next = nullptr;
};

class orphanage
{
  public:
    // Relaxed throughout: a flag only says when to call reclaim(), which does its own ordering.
    class flag
    {
      public:
        // Call it after letting go of anything that keeps the cache in use.
        void reclaim_if_raised() const noexcept
        {
            if (raised_.load(std::memory_order_relaxed))
                home_->reclaim();
        }

      private:
        friend orphanage;
        std::atomic<uint32_t> raised_{0};
        std::atomic<bool> taken_{false};
        orphanage *home_ = nullptr;
    };

    constexpr orphanage() noexcept
    {
        common_.home_ = this;
        for (flag &each : flags_)
            each.home_ = this;
    }

    // Raised while any cache is an orphan. It serves references of unknown origin, and caches past the 128th.
    flag &common_flag() noexcept
    {
        return common_;
    }

    flag &take_flag() noexcept
    {
        for (flag &each : flags_)
            if (!each.taken_.load(std::memory_order_relaxed) &&
                !each.taken_.exchange(true, std::memory_order_relaxed))
                return each;
        return common_;
    }

    static void return_flag(flag &own) noexcept
    {
        own.taken_.store(false, std::memory_order_relaxed);
    }

    static orphanage &home_of(const flag &own) noexcept
    {
        return *own.home_;
    }

    void raise(flag &own) noexcept
    {
        own.raised_.fetch_add(1, std::memory_order_relaxed);
        common_.raised_.fetch_add(1, std::memory_order_relaxed);
    }

    void lower(flag &own) noexcept
    {
        own.raised_.fetch_sub(1, std::memory_order_relaxed);
        common_.raised_.fetch_sub(1, std::memory_order_relaxed);
    }

    void add(orphan *added) noexcept
    {
        added->next = first_.load(std::memory_order_relaxed);
        // Release: pairs with the exchange in try_all(), which reads the orphan.
        while (!first_.compare_exchange_weak(added->next, added, std::memory_order_release,
                                             std::memory_order_relaxed)) {
        }
    }

    // Destroys `handle` now or, if it is in use, in a later reclaim(). With no memory for that, it leaks.
    template <auto destroy, class Handle> void destroy_or_add(Handle *handle) noexcept
    {
        struct handle_orphan : orphan {
            Handle *handle = nullptr;
        };
        auto *added = destroy(handle) ? new (std::nothrow) handle_orphan : nullptr;
        if (added) {
            added->handle = handle;
            added->try_destroy = [](orphan *base) noexcept {
                auto *self = static_cast<handle_orphan *>(base);
                if (destroy(self->handle))
                    return false;
                delete self;
                return true;
            };
            add(added);
        }
        reclaim();
    }

    // Destroys the orphans that are no longer in use. If a call is under way, on this thread or another, it
    // is made to go round again instead, so nobody waits.
    void reclaim() noexcept
    {
        // Acquire and release: these two pair with each other, so that a round sees all that was let go of
        // before the requests that it serves.
        if (requests_.fetch_add(1, std::memory_order_acq_rel))
            return;
        for (uint32_t served = 1; served;
             served = requests_.fetch_sub(served, std::memory_order_acq_rel) - served)
            // Even a failed try destroys values, which can free an orphan that was tried before it.
            for (int fruitless = 0; fruitless < 2;)
                fruitless = try_all() ? 0 : fruitless + 1;
    }

  private:
    bool try_all() noexcept
    {
        bool destroyed = false;
        // Acquire: pairs with add().
        for (orphan *each = first_.exchange(nullptr, std::memory_order_acquire), *next; each; each = next) {
            next = each->next;
            if (each->try_destroy(each))
                destroyed = true;
            else
                add(each);
        }
        return destroyed;
    }

    flag common_, flags_[128];
    alignas(64) std::atomic<orphan *> first_{nullptr}; // apart from the flags, which hits read
    std::atomic<uint32_t> requests_{0};
};

// One for each shared object: an exported inline variable would keep dlclose() from unloading it.
#ifdef __ELF__
[[gnu::visibility("hidden")]]
#endif
inline orphanage orphans;

} // namespace canon::detail

#endif
