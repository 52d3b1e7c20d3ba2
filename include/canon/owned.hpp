// Internal. The forms in which a value may be given to a cache.
#ifndef CANON_OWNED_HPP
#define CANON_OWNED_HPP

#include <canon/base.hpp>
#include <canon/cache.h>
#include <canon/ref.hpp>

namespace canon::detail
{

template <class Pointer> using owned_pointer = decltype(std::declval<const Pointer &>().get());

// Whether `Pointer` is a smart pointer that keeps a T alive.
template <class Pointer, class T> constexpr bool is_keeper_of() noexcept
{
    if constexpr (is_instance<std::unique_ptr, Pointer> || is_instance<std::shared_ptr, Pointer> ||
                  is_instance<ref, Pointer>)
        return std::is_convertible_v<owned_pointer<Pointer>, T *>;
    else
        return false;
}

template <class T> using complete = decltype(sizeof(T));

// The destructor of a cache's values, but for those that have a keeper. Each does, if its type cannot be
// deleted.
template <class T>
void delete_value(void * /*user*/, [[maybe_unused]] void *value, canon_cause /*cause*/) noexcept
{
    static_assert(is_valid<complete, T>,
                  "canon: the value's type must be complete here. For a C library's opaque "
                  "handle, write a cache of std::unique_ptr<Handle, Deleter>");
    if constexpr (std::is_destructible_v<T> && (!std::is_abstract_v<T> || std::has_virtual_destructor_v<T>))
        delete static_cast<T *>(value);
}

// A value on its way into a cache. Its keeper, if it has one, is the smart pointer that it was given in.
template <class T> class owned
{
  public:
    // `make()` returns any form of a value. It is called here, so that a T need not be movable.
    template <class Make> static owned from(Make &&make)
    {
        using made = bare<decltype(make())>;
        constexpr bool is_raw = std::is_pointer_v<made> && std::is_convertible_v<made, const volatile T *>;
        constexpr bool is_value = std::is_same_v<made, bare<T>> ||
                                  (std::is_convertible_v<made, T> && !std::is_base_of_v<T, made> && !is_raw);
        constexpr bool needs_keeper = is_keeper_of<made, T>() && !std::is_same_v<made, std::unique_ptr<T>>;
        if constexpr (std::is_same_v<made, owned>) {
            return make();
        } else if constexpr (needs_keeper) {
            made *keeper = new made(make());
            return owned(keeper->get(), {keeper, [](void *kept) { delete static_cast<made *>(kept); }});
        } else if constexpr (std::is_convertible_v<made, std::unique_ptr<T>>) {
            std::unique_ptr<T> value = make();
            return owned(value.release(), {});
        } else if constexpr (is_value) {
            return owned(new T(make()), {});
        } else {
            static_assert(!is_raw,
                          "canon: a raw pointer does not say who owns the value. Write a std::unique_ptr "
                          "to give it to the cache, or a cache of T * to leave it where it is");
            static_assert(is_raw, "canon: this is no value of the cache. Write a T, or a std::unique_ptr or "
                                  "std::shared_ptr to one; a pointer to const needs a cache of const T");
            return owned(nullptr, {});
        }
    }

    // Takes back what lend_to() gave.
    explicit owned(const canon_result &made) noexcept : owned(static_cast<T *>(made.value), made.keeper)
    {
    }
    owned(owned &&other) noexcept : owned(other.value_, other.keeper_)
    {
        other.release();
    }
    ~owned()
    {
        if (keeper_.destroy)
            keeper_.destroy(keeper_.data);
        else
            delete_value<T>(nullptr, const_cast<bare<T> *>(value_), CANON_CAUSE_NOT_KEPT);
    }

    explicit operator bool() const noexcept
    {
        return value_ != nullptr;
    }

    void lend_to(canon_result &made) const noexcept
    {
        made.value = const_cast<bare<T> *>(value_);
        made.keeper = keeper_;
    }

    // Once the cache has taken what was lent.
    void release() noexcept
    {
        value_ = nullptr;
        keeper_ = {};
    }

  private:
    owned(T *value, canon_payload keeper) noexcept : value_(value), keeper_(keeper)
    {
    }

    T *value_;
    canon_payload keeper_;
};

} // namespace canon::detail

#endif
