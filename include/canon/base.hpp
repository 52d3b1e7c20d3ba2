// What the other C++ headers share: exceptions, durations and bytes.
#ifndef CANON_BASE_HPP
#define CANON_BASE_HPP

#include <chrono>
#include <exception>
#include <stdexcept>
#include <string_view>

#include <canon/base.h>

namespace canon
{

class error : public std::runtime_error
{
  public:
    error(canon_status status, const char *message) : std::runtime_error(message), status_(status)
    {
    }

    canon_status status() const noexcept
    {
        return status_;
    }

  private:
    canon_status status_;
};

// Another caller's build threw. rethrow_nested() throws that very exception, which other threads may be
// reading too.
class build_error : public error, public std::nested_exception
{
  public:
    using error::error;
};

inline void check(canon_status status, const canon_error *detail = nullptr)
{
    if (status != CANON_OK)
        throw error(status, detail ? detail->message : canon_status_text(status));
}

inline canon_bytes bytes(std::string_view text) noexcept
{
    return {text.data(), text.size()};
}

// Any std::chrono::duration, as the C calls take it. They read 0 as the default, so a time that has run out
// becomes 1 ns.
class duration
{
  public:
    constexpr duration() noexcept = default;
    template <class Rep, class Period>
    constexpr duration(std::chrono::duration<Rep, Period> time) noexcept
        : ns_(clamp(std::chrono::duration<double, std::nano>(time).count()))
    {
    }

    constexpr uint64_t ns() const noexcept
    {
        return ns_;
    }

  private:
    static constexpr uint64_t clamp(double ns) noexcept
    {
        if (ns >= 0x1p63)
            return CANON_UNLIMITED;
        return ns >= 1 ? static_cast<uint64_t>(ns) : 1;
    }

    uint64_t ns_ = 0;
};

namespace detail
{
template <auto release> struct releaser {
    template <class Handle> void operator()(Handle *handle) const noexcept
    {
        release(handle);
    }
};

// A struct that begins with its size, with all its defaults.
template <class Struct> Struct sized() noexcept
{
    Struct made = {};
    made.size = sizeof made;
    return made;
}
} // namespace detail

} // namespace canon

#endif
