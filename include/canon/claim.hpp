// Making a value: what a builder is given, and claims.
#ifndef CANON_CLAIM_HPP
#define CANON_CLAIM_HPP

#include <canon/key.hpp>
#include <canon/owner.hpp>
#include <canon/ref.hpp>
#include <canon/state.hpp>

namespace canon
{

// As the fields of canon_result.
struct value_options {
    uint64_t bytes = 0; // default: the size of the value's type
    uint64_t cost = 0;
    canon_keep keep = CANON_KEEP_EVICTABLE;
    duration ttl = {};
    const canon::owner *owner = nullptr; // outlives the call, even if its builder throws
};

namespace detail
{

template <class T> void *erased(T *value) noexcept
{
    return const_cast<std::remove_cv_t<T> *>(value);
}

template <class T> void set_options(canon_result &result, const value_options &options) noexcept
{
    result.bytes = options.bytes ? options.bytes : sizeof(T);
    result.cost = options.cost;
    result.keep = options.keep;
    result.ttl_ns = options.ttl.ns();
    result.owner = options.owner ? options.owner->get() : nullptr;
}

// Gives `value` to `store(const canon_result *, canon_ref **)`, and deletes it if that fails.
template <class T, class Store>
canon_ref *hand_over(std::unique_ptr<T> value, const value_options &options, Store store)
{
    auto result = sized<canon_result>();
    set_options<T>(result, options);
    result.value = erased(value.get());
    canon_ref *stored = nullptr;
    check(store(&result, &stored));
    static_cast<void>(value.release()); // NOLINT(bugprone-unused-return-value): the cache owns it now
    return stored;
}

// What a builder and the holder of a claim can both do. Each throws CANON_INVALID_ARGUMENT on an empty claim.
class claim_calls
{
  public:
    // Valid until the build ends. key_as() gives back a struct.
    const canon_key &key() const
    {
        return *canon_claim_key(checked());
    }

    // Whether any other caller is waiting for this build.
    bool is_wanted() const
    {
        return canon_claim_is_wanted(checked());
    }

    // As canon_claim_reserve(). Returns false if held values and other reservations leave no room, and throws
    // CANON_LIMIT if so much could never fit.
    [[nodiscard]] bool reserve(uint64_t size) const
    {
        canon_status status = canon_claim_reserve(checked(), size);
        if (status == CANON_LIMIT)
            throw error(status, "the reservation could never fit within max_bytes");
        if (status != CANON_BUSY)
            check(status);
        return status == CANON_OK;
    }

    // For the C calls that do not end a claim.
    canon_claim *handle() const noexcept
    {
        return handle_;
    }

  protected:
    explicit claim_calls(canon_claim *claimed) noexcept : handle_(claimed)
    {
    }

    canon_claim *checked() const
    {
        if (!handle_)
            throw error(CANON_INVALID_ARGUMENT, "the claim is empty, or has ended");
        return handle_;
    }

    canon_claim *exchange(canon_claim *next) noexcept
    {
        return std::exchange(handle_, next);
    }

  private:
    canon_claim *handle_;
};

} // namespace detail

// A build under way, for a builder that takes one. The builder sets its fields.
struct build_options : value_options, detail::claim_calls {
    explicit build_options(canon_claim *claimed) noexcept : claim_calls(claimed)
    {
    }

    duration failure_ttl; // how long to remember the failure if the builder throws; default: not at all
};

// The right to build one key, which can move to any thread. It is empty once it has ended. Destroying it
// abandons it, so that a waiter builds. Ending it in any way runs its subscribers' callbacks.
template <class T> class claim : public detail::claim_calls
{
  public:
    claim() noexcept : claim_calls(nullptr)
    {
    }
    claim(canon_claim *adopted, detail::cache_state &state) noexcept : claim_calls(adopted), state_(&state)
    {
    }
    claim(claim &&other) noexcept : claim_calls(other.exchange(nullptr)), state_(other.state_)
    {
    }
    claim &operator=(claim &&other) noexcept
    {
        claim taken(std::move(other));
        taken.exchange(exchange(taken.handle()));
        std::swap(state_, taken.state_);
        return *this;
    }
    ~claim()
    {
        abandon();
    }

    explicit operator bool() const noexcept
    {
        return handle() != nullptr;
    }

    // If it throws, the value is deleted and the claim remains.
    ref<T> fulfil(std::unique_ptr<T> value, const value_options &options = {})
    {
        checked();
        // A subscriber may destroy this object, so it is emptied first.
        const auto &flag = state_->flag();
        auto store = [this](const canon_result *result, canon_ref **out_ref) {
            canon_claim *ending = exchange(nullptr);
            canon_status status = canon_claim_fulfil(ending, result, out_ref);
            if (status != CANON_OK)
                exchange(ending);
            return status;
        };
        return ref<T>(detail::hand_over(std::move(value), options, store), flag);
    }

    // Its waiters get a build_error with `thrown` nested, and so do lookups for `failure_ttl`.
    void fail(const std::exception_ptr &thrown, duration failure_ttl = {})
    {
        checked();
        const auto &flag = state_->flag();
        canon_error failure = {};
        canon_status status = state_->describe(thrown, canon_claim_owner(handle()), failure);
        canon_claim_fail_for(exchange(nullptr), status, &failure, failure_ttl.ns());
        flag.reclaim_if_raised();
    }

    // An empty claim is ignored.
    void abandon() noexcept
    {
        if (!handle())
            return;
        const auto &flag = state_->flag();
        canon_claim_abandon(exchange(nullptr));
        flag.reclaim_if_raised();
    }

  private:
    detail::cache_state *state_ = nullptr;
};

// The result for a key or, if `claim` is set, the right to build it.
template <class T> struct answer {
    ref<T> value;
    canon::claim<T> claim;
};

namespace detail
{

inline void set_failure_options(canon_result &result, const build_options &options) noexcept
{
    if (options.failure_ttl.ns())
        result.failure_ttl_ns = options.failure_ttl.ns();
    if (options.owner)
        result.owner = options.owner->get();
}

// Runs any form of builder as a canon_builder.
template <class T, class Build> struct attempt {
    Build &build;
    cache_state &state;
    std::exception_ptr thrown;

    // An exception must not unwind through the library, which has waiters to wake.
    static canon_status run(void *user, const canon_key *key, canon_result *result,
                            canon_error *failure) noexcept
    {
        auto &self = *static_cast<attempt *>(user);
        build_options options(result->claim);
        try {
            result->bytes = sizeof(T);
            if constexpr (std::is_invocable_v<Build &, const canon_key &, canon_result &>) {
                result->value = self.make(*key, *result);
            } else if constexpr (std::is_invocable_v<Build &>) {
                result->value = self.make();
            } else {
                result->value = self.make(options);
                set_options<T>(*result, options);
            }
            return CANON_OK;
        } catch (...) {
            self.thrown = std::current_exception();
        }
        set_failure_options(*result, options);
        const canon_owner *named = canon_claim_owner(result->claim);
        return self.state.describe(self.thrown, named ? named : result->owner, *failure);
    }

    template <class... Arguments> void *make(Arguments &...arguments)
    {
        using made = std::invoke_result_t<Build &, Arguments &...>;
        if constexpr (std::is_constructible_v<std::unique_ptr<T>, made>) {
            return erased(std::unique_ptr<T>(build(arguments...)).release());
        } else {
            static_assert(std::is_same_v<std::decay_t<made>, std::remove_cv_t<T>> ||
                              (std::is_convertible_v<made, T> && !std::is_base_of_v<T, std::decay_t<made>>),
                          "canon: a builder returns the value, or a std::unique_ptr to it");
            return erased(new T(build(arguments...)));
        }
    }
};

} // namespace detail
} // namespace canon

#endif
