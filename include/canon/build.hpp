// Making a value: what a builder is given, and what it may return.
#ifndef CANON_BUILD_HPP
#define CANON_BUILD_HPP

#include <algorithm>
#include <new>

#include <canon/owned.hpp>
#include <canon/owner.hpp>
#include <canon/result.hpp>

namespace canon
{

// As the fields of canon_result.
struct value_options {
    uint64_t bytes = 0; // default: what the build reserved, or else the size of the value's type
    uint64_t cost = 0;
    canon_keep keep = CANON_KEEP_EVICTABLE;
    duration ttl = {};
    const canon::owner *owner = nullptr; // outlives the call, even if its builder throws
    duration idle = {};
};

namespace detail
{

// What a builder and the holder of a claim can both do. On an empty claim, each fails with
// CANON_INVALID_ARGUMENT.
class CANON_DETAIL_PER_MODE claim_calls
{
  public:
    // Valid until the build ends. key_as() gives back what it was made from.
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
        checked();
        canon_status status = try_reserve(size);
        if (status == CANON_LIMIT)
            raise(error(status, "the reservation could never fit within max_bytes"));
        if (status != CANON_BUSY)
            check(status);
        return status == CANON_OK;
    }
    [[nodiscard]] canon_status try_reserve(uint64_t size) const noexcept
    {
        canon_status status = handle_ ? canon_claim_reserve(handle_, size) : CANON_INVALID_ARGUMENT;
        if (status == CANON_OK)
            reserved_ += size;
        return status;
    }

    // What these two have reserved so far.
    uint64_t reserved() const noexcept
    {
        return reserved_;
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
            raise(error(CANON_INVALID_ARGUMENT, "the claim is empty, or has ended"));
        return handle_;
    }

    canon_claim *exchange(canon_claim *next) noexcept
    {
        return std::exchange(handle_, next);
    }

    void swap(claim_calls &other) noexcept
    {
        std::swap(handle_, other.handle_);
        std::swap(reserved_, other.reserved_);
    }

  private:
    canon_claim *handle_;
    mutable uint64_t reserved_ = 0;
};

} // namespace detail

// A build under way, for a builder that takes one. The builder sets its fields.
struct build_options : value_options, detail::claim_calls {
    explicit build_options(canon_claim *claimed) noexcept : claim_calls(claimed)
    {
    }

    duration failure_ttl; // how long to remember the failure if the builder fails; default: not at all
};

namespace detail
{

// Calls a builder or a loader, which may also return a result.
template <class T, class Function, class... Arguments>
CANON_DETAIL_PER_MODE result<owned<T>> make_value(Function &function, Arguments &...arguments)
{
    using made = bare<std::invoke_result_t<Function &, Arguments &...>>;
    if constexpr (is_instance<result, made> && !std::is_same_v<made, bare<T>>) {
        made returned = function(arguments...);
        if (!returned)
            return returned.failure();
        return owned<T>::from([&]() -> decltype(auto) { return std::move(returned.value()); });
    } else {
        return owned<T>::from([&]() -> decltype(auto) { return function(arguments...); });
    }
}

inline void set_options(canon_result &made, const value_options &options, uint64_t reserved) noexcept
{
    made.bytes = options.bytes ? options.bytes : (std::max)(made.bytes, reserved);
    made.cost = options.cost;
    made.keep = options.keep;
    made.ttl_ns = options.ttl.ns();
    made.idle_ns = options.idle.ns();
    made.owner = options.owner ? options.owner->get() : nullptr;
}

template <class T> canon_result result_with(const value_options &options, uint64_t reserved = 0) noexcept
{
    auto made = sized<canon_result>();
    made.bytes = sizeof(T);
    set_options(made, options, reserved);
    return made;
}

// Runs any form of builder, and describes its value or its failure in `made`.
template <class T, class Build>
CANON_DETAIL_PER_MODE result<owned<T>> run_builder(Build &build, const canon_key &key, canon_result &made)
{
    if constexpr (std::is_invocable_v<Build &, const canon_key &, canon_result &>) {
        return make_value<T>(build, key, made);
    } else if constexpr (std::is_invocable_v<Build &>) {
        return make_value<T>(build);
    } else {
        static_assert(std::is_invocable_v<Build &, build_options &>,
                      "canon: write a builder that takes nothing, or a canon::build_options &");
        build_options options(made.claim);
        auto apply = [&](build_options *chosen) { // also if it throws
            set_options(made, *chosen, chosen->reserved());
            made.failure_ttl_ns = chosen->failure_ttl.ns();
        };
        const std::unique_ptr<build_options, decltype(apply)> applied(&options, apply);
        return make_value<T>(build, options);
    }
}

// Describes a failure to the C calls. Its exception is the payload, and so lives as long as it does. The
// `code` marks the failures of C++ builds: a C builder's payload may be anything.
constexpr int64_t cpp_failure_code = INT64_C(0x63616e6f6e2b2b); // "canon++"

inline canon_payload describe(const failure &failed, canon_error &out_error) noexcept
{
    std::snprintf(out_error.message, sizeof out_error.message, "%s", failed.reason.what());
    out_error.code = cpp_failure_code;
    auto *cause = failed.cause ? new (std::nothrow) std::exception_ptr(failed.cause) : nullptr;
    if (!cause) // with no memory, the others get the text alone
        return {};
    return {cause, [](void *kept) { delete static_cast<std::exception_ptr *>(kept); }};
}

// The failure of a C lookup. It releases `payload`, which may be null.
CANON_DETAIL_PER_MODE inline failure read_failure(canon_status status, const canon_error &detail,
                                                  canon_ref *payload) noexcept
{
    const ref<std::exception_ptr> cause(payload);
    return {error_with(status, detail.message), cause && detail.code == cpp_failure_code ? *cause : nullptr};
}

// A builder as a canon_builder. It keeps the failure for its own caller, who gets the very exception.
template <class T, class Build> struct CANON_DETAIL_PER_MODE attempt {
    Build &build;
    std::optional<failure> failed = std::nullopt;

    static canon_status run(void *user, const canon_key *key, canon_result *made, canon_error *out_error)
    {
        auto &self = *static_cast<attempt *>(user);
        made->bytes = sizeof(T);
        const std::exception_ptr thrown = thrown_by([&] {
            result<owned<T>> built = run_builder<T>(self.build, *key, *made);
            if (built) {
                built.value().lend_to(*made);
                built.value().release();
            } else {
                self.failed = built.failure();
            }
        });
        if (thrown)
            self.failed = failure_of(thrown);
        if (!self.failed)
            return CANON_OK;
        made->failure_payload = describe(*self.failed, *out_error);
        return self.failed->reason.status();
    }
};

template <class T, class Value> owned<T> take_value(Value &&value)
{
    return owned<T>::from([&]() -> decltype(auto) { return std::forward<Value>(value); });
}

// Gives `value` to `keep(const canon_result *, canon_ref **)`, and destroys it if that fails.
template <class T, class Keep> result<ref<T>> hand_over(owned<T> value, canon_result made, Keep keep)
{
    value.lend_to(made);
    canon_ref *kept = nullptr;
    if (canon_status status = keep(&made, &kept))
        return error(status, canon_status_text(status));
    value.release();
    return ref<T>(kept);
}

} // namespace detail
} // namespace canon

#endif
