// What a canon::cache keeps beside its C cache, whatever the type of its values.
#ifndef CANON_STATE_HPP
#define CANON_STATE_HPP

#include <atomic>
#include <functional>
#include <utility>

#include <canon/cache.h>
#include <canon/context.hpp>
#include <canon/event.h>
#include <canon/key_types.hpp>

namespace canon
{

// As canon_cache_options. Neither function may throw. No call of them begins once the cache is destroyed.
struct cache_options {
    uint64_t max_entries = 0;
    uint64_t max_bytes = 0;
    std::function<void(const canon_event &)> watch;
    std::function<std::chrono::nanoseconds()> clock;
};

namespace detail
{

// The `user` of a C cache, which deletes it once that has been freed.
class cache_state
{
  public:
    using destructor = void (*)(void *user, void *value, canon_cause cause);

    // The last shared_ptr releases the C cache. A future has one only while it looks its key up.
    CANON_DETAIL_PER_MODE static std::shared_ptr<cache_state>
    create(canon_context *home, cache_options options, destructor destroy)
    {
        std::unique_ptr<cache_state> state(new cache_state(home, std::move(options)));
        auto given = sized<canon_cache_options>();
        given.max_entries = state->options_.max_entries;
        given.max_bytes = state->options_.max_bytes;
        given.destroy = destroy;
        given.user = state.get();
        given.watch = state->options_.watch ? watch : nullptr;
        given.clock = state->options_.clock ? clock : nullptr;
        given.freed = [](void *user) { delete static_cast<cache_state *>(user); };
        check(canon_cache_create(home, &given, &state->handle_));
        return {state.release(), [](cache_state *released) { canon_cache_release(released->handle_); }};
    }

    // As the canon::cache is destroyed. What `watch` and `clock` captured may go with it.
    void close() noexcept
    {
        canon_cache_close(handle_);
        is_silent_.store(true, std::memory_order_relaxed);
    }

    canon_cache *handle() const noexcept
    {
        return handle_;
    }
    canon_context *home() const noexcept
    {
        return context_.get();
    }

    // Of a cache<T>. They are here because a store, which shares them, may outlive the canon::cache.
    void note_key_types()
    {
        types_ = std::make_unique<key_types>();
    }
    key_types *types() const noexcept
    {
        return types_.get();
    }

  private:
    cache_state(canon_context *home, cache_options options) noexcept
        : context_(canon_context_retain(home)), options_(std::move(options))
    {
    }

    static void watch(void *user, const canon_event *event) noexcept
    {
        auto *self = static_cast<cache_state *>(user);
        if (!self->is_silent_.load(std::memory_order_relaxed))
            self->options_.watch(*event);
    }

    static uint64_t clock(void *user) noexcept
    {
        auto *self = static_cast<cache_state *>(user);
        if (self->is_silent_.load(std::memory_order_relaxed))
            return INT64_MAX;
        return static_cast<uint64_t>(self->options_.clock().count());
    }

    canon_cache *handle_ = nullptr;
    context context_;
    cache_options options_;
    std::unique_ptr<key_types> types_;
    std::atomic<bool> is_silent_{false}; // relaxed: the host orders the destruction against its own calls
};

} // namespace detail
} // namespace canon

#endif
