// What the other C++ headers share: errors, durations and bytes.
#ifndef CANON_BASE_HPP
#define CANON_BASE_HPP

#include <chrono>
#include <cstdio>
#include <cstdlib>
#include <exception>
#include <stdexcept>
#include <string_view>
#include <type_traits>

#include <canon/base.h>

#ifdef __GNUC__
#define CANON_DETAIL_GNU(attribute) [[gnu::attribute]]
#else
#define CANON_DETAIL_GNU(attribute)
#endif

// Code that is compiled without exceptions has symbols of its own. In a program of both kinds, the linker
// would otherwise keep one kind's functions for both.
#ifdef __cpp_exceptions
#define CANON_DETAIL_PER_MODE
#else
#define CANON_DETAIL_PER_MODE CANON_DETAIL_GNU(abi_tag("no_exceptions"))
#endif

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

namespace detail
{
// Without exceptions it ends the process, as the standard library does. The try_ calls never come here.
template <class Error> [[noreturn]] CANON_DETAIL_PER_MODE void raise(const Error &reason)
{
#ifdef __cpp_exceptions
    throw Error(reason);
#else
    std::fprintf(stderr, "canon: %s (without exceptions, use the call's try_ form)\n", reason.what());
    std::abort();
#endif
}
} // namespace detail

CANON_DETAIL_PER_MODE inline void check(canon_status status, const canon_error *detail = nullptr)
{
    if (status != CANON_OK)
        detail::raise(error(status, detail ? detail->message : canon_status_text(status)));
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
template <class T> using bare = std::remove_cv_t<std::remove_reference_t<T>>;

// Whether `Expression<Types...>` names a type.
template <class Void, template <class...> class Expression, class... Types>
struct validity : std::false_type {
};
template <template <class...> class Expression, class... Types>
struct validity<std::void_t<Expression<Types...>>, Expression, Types...> : std::true_type {
};
template <template <class...> class Expression, class... Types>
constexpr bool is_valid = validity<void, Expression, Types...>::value;

template <template <class...> class Template, class T> inline constexpr bool is_instance = false;
template <template <class...> class Template, class... Types>
inline constexpr bool is_instance<Template, Template<Types...>> = true;

// The parts of a `<Key, T>`, or of a `<T>` whose key may be of any type.
struct any_key;
template <class First, class Second>
using key_in = std::conditional_t<std::is_void_v<Second>, any_key, bare<First>>;
template <class First, class Second>
using value_in = std::conditional_t<std::is_void_v<Second>, First, Second>;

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
