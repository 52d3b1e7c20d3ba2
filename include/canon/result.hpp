// A value or a failure, for code that does not throw.
#ifndef CANON_RESULT_HPP
#define CANON_RESULT_HPP

#include <optional>
#include <utility>

#include <canon/base.hpp>

namespace canon
{
namespace detail
{

struct failure {
    error reason;
    std::exception_ptr cause = nullptr; // what the builder threw, if it did
    bool is_own = false;                // whether the builder was this caller's
};

// With no memory for the text, it has none.
CANON_DETAIL_PER_MODE inline error error_with(canon_status status, const char *text) noexcept
{
#ifdef __cpp_exceptions
    try {
        return {status, text};
    } catch (const std::bad_alloc &) {
        return {status, ""};
    }
#else
    return {status, text};
#endif
}

[[noreturn]] CANON_DETAIL_PER_MODE inline void raise_failure(const failure &failed)
{
#ifdef __cpp_exceptions
    try {
        if (failed.cause)
            std::rethrow_exception(failed.cause);
    } catch (...) {
        if (failed.is_own)
            throw;
        throw build_error(failed.reason.status(), failed.reason.what());
    }
#endif
    raise(failed.reason);
}

// The failure of a build that threw `thrown`.
CANON_DETAIL_PER_MODE inline failure failure_of(const std::exception_ptr &thrown) noexcept
{
#ifdef __cpp_exceptions
    try {
        if (thrown)
            std::rethrow_exception(thrown);
    } catch (const error &caught) {
        bool gave_up = caught.status() == CANON_CANCELLED;
        return {error_with(gave_up ? CANON_CANCELLED : CANON_BUILD_FAILED, caught.what()), thrown, true};
    } catch (const std::exception &caught) {
        return {error_with(CANON_BUILD_FAILED, caught.what()), thrown, true};
    } catch (...) { // it has no text
    }
#endif
    return {error_with(CANON_BUILD_FAILED, canon_status_text(CANON_BUILD_FAILED)), thrown, true};
}

// Runs `call`, and returns what it threw. The cancellation of the thread is no exception, and unwinds on.
template <class Call> CANON_DETAIL_PER_MODE std::exception_ptr thrown_by(Call call)
{
#ifdef __cpp_exceptions
    try {
        call();
    } catch (...) {
        std::exception_ptr thrown = std::current_exception();
        if (!thrown)
            throw;
        return thrown;
    }
#else
    call();
#endif
    return nullptr;
}

} // namespace detail

// What a try_ call returns. A builder may return one too, to fail without throwing.
template <class T> class [[nodiscard]] result
{
  public:
    template <class From = T, std::enable_if_t<std::is_convertible_v<From, T> &&
                                                   !std::is_base_of_v<canon::error, detail::bare<From>> &&
                                                   !std::is_same_v<result, detail::bare<From>>,
                                               int> = 0>
    result(From &&value) // NOLINT(bugprone-forwarding-reference-overload): it excludes a result
        : value_(std::in_place, std::forward<From>(value))
    {
    }
    // CANON_OK is read as CANON_BUILD_FAILED.
    result(const canon::error &reason)
        : failure_(detail::failure{
              reason.status() == CANON_OK ? canon::error(CANON_BUILD_FAILED, reason.what()) : reason})
    {
    }
    result(detail::failure failed) noexcept : failure_(std::move(failed))
    {
    }

    explicit operator bool() const noexcept
    {
        return !failure_;
    }
    canon_status status() const noexcept
    {
        return failure_ ? failure_->reason.status() : CANON_OK;
    }
    // The failure's text, which lives as long as the result; or "".
    const char *message() const noexcept
    {
        return failure_ ? failure_->reason.what() : "";
    }
    // What the builder threw, or null.
    std::exception_ptr cause() const noexcept
    {
        return failure_ ? failure_->cause : nullptr;
    }

    // After a failure, these throw what the call without try_ would have.
    CANON_DETAIL_PER_MODE T &value() &
    {
        require_value();
        return *value_;
    }
    CANON_DETAIL_PER_MODE const T &value() const &
    {
        require_value();
        return *value_;
    }
    CANON_DETAIL_PER_MODE T value() &&
    {
        require_value();
        return std::move(*value_);
    }

    // After a failure, passes it on as a result of another type: `return input.failure();`.
    const detail::failure &failure() const noexcept
    {
        return *failure_;
    }

  private:
    CANON_DETAIL_PER_MODE void require_value() const
    {
        if (failure_)
            detail::raise_failure(*failure_);
    }

    std::optional<T> value_;
    std::optional<detail::failure> failure_;
};

} // namespace canon

#endif
