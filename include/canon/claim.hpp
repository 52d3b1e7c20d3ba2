// Claims: building a value apart from the lookup that missed.
#ifndef CANON_CLAIM_HPP
#define CANON_CLAIM_HPP

#include <canon/build.hpp>
#include <canon/key.hpp>

namespace canon
{

// claim<Key, T> for a cache<Key, T>, and claim<T> for a cache<T>. The first moves into the second.
template <class Key, class T = void> class claim;

// The right to build one key, which can move to any thread. It is empty once it has ended. Destroying it
// abandons it, so that a waiter builds. Ending it in any way runs its subscribers' callbacks.
template <class T> class claim<T, void> : public detail::claim_calls
{
  public:
    claim() noexcept : claim_calls(nullptr)
    {
    }
    explicit claim(canon_claim *adopted) noexcept : claim_calls(adopted)
    {
    }
    claim(claim &&other) noexcept : claim_calls(nullptr)
    {
        swap(other);
    }
    claim &operator=(claim &&other) noexcept
    {
        claim taken(std::move(other));
        swap(taken);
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

    // `value` is what a builder may return. If the call fails, the value is destroyed and the claim remains.
    template <class Value = std::unique_ptr<T>>
    CANON_DETAIL_PER_MODE ref<T> fulfil(Value &&value, const value_options &options = {})
    {
        return try_fulfil(std::forward<Value>(value), options).value();
    }
    template <class Value = std::unique_ptr<T>>
    result<ref<T>> try_fulfil(Value &&value, const value_options &options = {})
    {
        return fulfil_with(detail::take_value<T>(std::forward<Value>(value)),
                           detail::result_with<T>(options, reserved()));
    }
    // For a store, which describes a value as C does.
    result<ref<T>> fulfil_with(detail::owned<T> value, const canon_result &described)
    {
        if (!handle())
            return error(CANON_INVALID_ARGUMENT, "the claim is empty, or has ended");
        auto keep = [this](const canon_result *made, canon_ref **out_ref) {
            canon_claim *ending = exchange(nullptr); // first, since a subscriber may destroy this object
            canon_status status = canon_claim_fulfil(ending, made, out_ref);
            if (status != CANON_OK)
                exchange(ending);
            return status;
        };
        return detail::hand_over(std::move(value), described, keep);
    }

    // Its waiters get a build_error with `thrown` nested, and so do lookups for `failure_ttl`.
    CANON_DETAIL_PER_MODE void fail(const std::exception_ptr &thrown, duration failure_ttl = {})
    {
        fail(detail::failure_of(thrown), failure_ttl);
    }
    // They get this status and text.
    CANON_DETAIL_PER_MODE void fail(const error &reason, duration failure_ttl = {})
    {
        fail(detail::failure{reason}, failure_ttl);
    }
    // They get the failure() of a result.
    CANON_DETAIL_PER_MODE void fail(const detail::failure &failed, duration failure_ttl = {})
    {
        checked();
        canon_error described = {};
        const canon_payload cause = detail::describe(failed, described);
        canon_claim_fail_with(exchange(nullptr), failed.reason.status(), &described, failure_ttl.ns(), cause);
    }

    // An empty claim is ignored.
    void abandon() noexcept
    {
        if (handle())
            canon_claim_abandon(exchange(nullptr));
    }
};

template <class Key, class T> class claim : public claim<T>
{
  public:
    using claim<T>::claim;

    // As key_as().
    CANON_DETAIL_PER_MODE detail::bare<Key> key() const
    {
        return key_as<detail::bare<Key>>(claim<T>::key());
    }
};

// The value for a key or, if `claim` is set, the right to build it. Its arguments are those of its cache.
template <class Key, class T = void> struct answer {
    ref<detail::value_in<Key, T>> value;
    canon::claim<Key, T> claim;

    template <class Value, std::enable_if_t<std::is_same_v<Value, T>, int> = 0>
    operator answer<Value>() &&noexcept
    {
        return {std::move(value), std::move(claim)};
    }
};

namespace detail
{

// What a C lookup gave.
template <class Key, class T>
result<answer<Key, T>> answer_from(canon_status status, canon_ref *found, canon_claim *claimed,
                                   const canon_error *detail) noexcept
{
    if (status != CANON_OK)
        return read_failure(status, *detail, found);
    return answer<Key, T>{ref<value_in<Key, T>>(found), claim<Key, T>(claimed)};
}

template <class Key, class T>
result<answer<Key, T>> claim_key(canon_cache *cache, const canon_key &key, canon_lookup lookup) noexcept
{
    canon_error detail;
    lookup.error = &detail;
    canon_ref *found = nullptr;
    canon_claim *claimed = nullptr;
    canon_status status = canon_cache_claim(cache, &key, &lookup, &found, &claimed);
    return answer_from<Key, T>(status, found, claimed, &detail);
}

// The ref is empty if there is neither a value nor a build to wait for.
template <class T>
result<ref<T>> wait_for_key(canon_cache *cache, const canon_key &key, canon_lookup lookup) noexcept
{
    canon_error detail;
    lookup.error = &detail;
    canon_ref *found = nullptr;
    canon_status status = canon_cache_wait(cache, &key, &lookup, &found);
    if (status == CANON_OK)
        return ref<T>(found);
    const bool is_of_a_build = lookup.outcome == CANON_OUTCOME_HIT ||
                               (lookup.outcome == CANON_OUTCOME_WAITED && detail.code == cpp_failure_code);
    if ((status == CANON_NOT_FOUND || status == CANON_BUSY) && !is_of_a_build)
        return ref<T>();
    return read_failure(status, detail, found);
}

} // namespace detail
} // namespace canon

#endif
