// Internal. What a canon::cache keeps beside its C cache, whatever the type of its values. It lives exactly
// as long as the C cache, so a claim or a subscription may point to it.
#ifndef CANON_STATE_HPP
#define CANON_STATE_HPP

#include <cstdio>
#include <functional>
#include <utility>

#include <canon/cache.h>
#include <canon/context.hpp>
#include <canon/event.h>
#include <canon/orphans.hpp>
#include <canon/result.hpp>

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

// Builders' exceptions, on their way to those who share the failure. A canon_error carries the number of one
// in its `code`. Nothing says when the last waiter has read it, so they are kept in a small cache of their
// own.
class thrown_table
{
  public:
    explicit thrown_table(canon_context *home) noexcept : context_(home)
    {
    }
    ~thrown_table()
    {
        canon_cache_destroy(table());
    }

    // With no memory, the exception is not kept, and waiters get its text alone.
    int64_t add(const std::exception_ptr &thrown, const canon_owner *owner) noexcept
    {
        auto code = static_cast<int64_t>(canon_token_new());
        canon_key key = key_for(code);
        auto result = sized<canon_result>();
        auto *copy = new (std::nothrow) record{thrown, owner};
        result.value = copy;
        if (!copy || !make_table() || canon_cache_put(table(), &key, &result, nullptr) != CANON_OK)
            delete copy;
        return code;
    }

    std::exception_ptr find(int64_t code) const noexcept
    {
        canon_key key = key_for(code);
        canon_ref *found = nullptr;
        if (!code || !table() || canon_cache_get(table(), &key, &found) != CANON_OK)
            return nullptr;
        std::exception_ptr thrown = static_cast<record *>(canon_ref_value(found))->thrown;
        canon_ref_release(found);
        return thrown;
    }

    void clear() noexcept
    {
        if (table())
            canon_cache_clear(table());
    }

    // Destroys those that `owner`'s builds threw. False if some exception is still on its way out.
    bool forget(const canon_owner *owner) noexcept
    {
        if (!table())
            return true;
        using search = std::pair<canon_cache *, const canon_owner *>;
        auto drop_if_owned = [](void *user, const canon_key *key, void *value) noexcept {
            auto [cache, wanted] = *static_cast<search *>(user);
            if (static_cast<record *>(value)->owner == wanted)
                canon_cache_invalidate(cache, key);
            return true;
        };
        search given = {table(), owner};
        auto usage = sized<canon_cache_usage>();
        return canon_cache_each(table(), drop_if_owned, &given) == CANON_OK &&
               canon_cache_trim(table(), &usage) == CANON_OK && usage.awaiting == 0;
    }

  private:
    struct record {
        std::exception_ptr thrown;
        const canon_owner *owner;
    };

    static canon_key key_for(const int64_t &code) noexcept
    {
        canon_key key = {};
        key.bytes = {reinterpret_cast<const char *>(&code), sizeof code};
        return key;
    }

    canon_cache *table() const noexcept
    {
        return table_.load(std::memory_order_acquire); // pairs with make_table()
    }

    bool make_table() noexcept
    {
        if (table())
            return true;
        auto options = sized<canon_cache_options>();
        options.max_entries = 1024;
        options.destroy = [](void * /*user*/, void *value, canon_cause /*cause*/) noexcept {
            delete static_cast<record *>(value);
        };
        canon_cache *made = nullptr, *none = nullptr;
        if (canon_cache_create(context_, &options, &made) != CANON_OK)
            return false;
        // Release: pairs with table(), whose caller uses the cache.
        if (!table_.compare_exchange_strong(none, made, std::memory_order_acq_rel))
            canon_cache_destroy(made);
        return true;
    }

    canon_context *context_;
    std::atomic<canon_cache *> table_{nullptr};
};

class cache_state : orphan
{
  public:
    CANON_DETAIL_PER_MODE static std::shared_ptr<cache_state>
    create(canon_context *home, cache_options options, void (*destroy)(void *, void *, canon_cause))
    {
        return {new cache_state(home, std::move(options), destroy), dispose};
    }

    void close() noexcept
    {
        canon_cache_close(handle_);
        orphaned_.store(true, std::memory_order_relaxed);
    }

    context share_context() const noexcept
    {
        return context(canon_context_retain(home()));
    }

    CANON_DETAIL_PER_MODE cache_state(canon_context *home, cache_options options,
                                      void (*destroy)(void *, void *, canon_cause))
        : context_(canon_context_retain(home)), options_(std::move(options)), exceptions_(home)
    {
        auto given = sized<canon_cache_options>();
        given.max_entries = options_.max_entries;
        given.max_bytes = options_.max_bytes;
        given.destroy = destroy;
        given.user = this;
        given.watch = options_.watch ? watch : nullptr;
        given.clock = options_.clock ? clock : nullptr;
        canon::check(canon_cache_create(home, &given, &handle_));
        flag_ = &orphans.take_flag();
    }

    // Destroys the cache and `self`: now, or else when the last holder lets go.
    static void dispose(cache_state *self) noexcept
    {
        orphanage &home = orphanage::home_of(*self->flag_);
        if (canon_cache_destroy(self->handle_) == CANON_OK) {
            delete self;
        } else {
            self->try_destroy = try_destroy_orphan;
            home.raise(*self->flag_);
            home.add(self);
        }
        home.reclaim();
    }

    canon_cache *handle() const noexcept
    {
        return handle_;
    }
    canon_context *home() const noexcept
    {
        return context_.get();
    }
    const orphanage::flag &flag() const noexcept
    {
        return *flag_;
    }

    thrown_table &exceptions() noexcept
    {
        return exceptions_;
    }

    // Turns a builder's failure into one for the C calls. `owner` may be null.
    canon_status describe(const failure &failed, const canon_owner *owner, canon_error &out_error) noexcept
    {
        std::snprintf(out_error.message, sizeof out_error.message, "%s", failed.reason.what());
        if (failed.reason.status() != CANON_CANCELLED)
            out_error.code = exceptions_.add(failed.cause, owner);
        return failed.reason.status();
    }

    // The failure of a C call, with the builder's exception if there is one.
    failure read(canon_status status, const canon_error &detail) const noexcept
    {
        return {error_with(status, detail.message), exceptions_.find(detail.code)};
    }

  private:
    ~cache_state()
    {
        orphanage::return_flag(*flag_);
    }

    static bool try_destroy_orphan(orphan *base) noexcept
    {
        auto *self = static_cast<cache_state *>(base);
        self->exceptions_.clear(); // an exception may hold a reference
        canon_cache_trim(self->handle_, nullptr);
        if (canon_cache_destroy(self->handle_) != CANON_OK)
            return false;
        orphanage::home_of(*self->flag_).lower(*self->flag_);
        delete self;
        return true;
    }

    // What these two functions captured may have gone with the canon::cache. Relaxed: the host orders that
    // against its own calls.
    static void watch(void *user, const canon_event *event) noexcept
    {
        auto *self = static_cast<cache_state *>(user);
        if (!self->orphaned_.load(std::memory_order_relaxed))
            self->options_.watch(*event);
    }

    static uint64_t clock(void *user) noexcept
    {
        auto *self = static_cast<cache_state *>(user);
        if (self->orphaned_.load(std::memory_order_relaxed))
            return INT64_MAX;
        return static_cast<uint64_t>(self->options_.clock().count());
    }

    canon_cache *handle_ = nullptr;
    orphanage::flag *flag_ = nullptr;
    context context_;
    cache_options options_;
    thrown_table exceptions_;
    std::atomic<bool> orphaned_{false};
};

} // namespace detail
} // namespace canon

#endif
