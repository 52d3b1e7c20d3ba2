// A reference, as a scoped object.
#ifndef CANON_REF_HPP
#define CANON_REF_HPP

#include <memory>
#include <utility>

#include <canon/ref.h>

namespace canon
{

// Keeps a value alive, as a shared_ptr would, even past its cache. Taking and dropping one writes nothing
// shared; a copy does, so move it. Dropping one runs destructors only if its cache has been destroyed.
template <class T> class ref
{
    template <class From, class To>
    using if_converts = std::enable_if_t<std::is_convertible_v<From *, To *>, int>;

  public:
    using element_type = T;

    ref() noexcept = default;
    ref(std::nullptr_t) noexcept
    {
    }
    explicit ref(canon_ref *adopted) noexcept
        : ref(canon_found{adopted ? canon_ref_value(adopted) : nullptr, adopted})
    {
    }
    explicit ref(canon_found adopted) noexcept : handle_(adopted.ref), value_(static_cast<T *>(adopted.value))
    {
    }
    ref(const ref &other) noexcept
        : handle_(other.handle_ ? canon_ref_duplicate(other.handle_) : nullptr), value_(other.value_)
    {
    }
    ref(ref &&other) noexcept
        : handle_(std::exchange(other.handle_, nullptr)), value_(std::exchange(other.value_, nullptr))
    {
    }
    // To a ref of `const` or of a base.
    template <class Other, if_converts<Other, T> = 0>
    ref(ref<Other> other) noexcept : handle_(std::exchange(other.handle_, nullptr)), value_(other.value_)
    {
    }
    ~ref()
    {
        if (handle_)
            canon_ref_release(handle_);
    }

    ref &operator=(ref other) noexcept
    {
        std::swap(handle_, other.handle_);
        std::swap(value_, other.value_);
        return *this;
    }

    void reset() noexcept
    {
        *this = ref();
    }

    // Whether there is a value to use. It is false for a builder's null result too.
    explicit operator bool() const noexcept
    {
        return value_ != nullptr;
    }
    // Whether it refers to a result, null or not.
    bool found() const noexcept
    {
        return handle_ != nullptr;
    }

    T *get() const noexcept
    {
        return value_;
    }
    T *operator->() const noexcept
    {
        return value_;
    }
    T &operator*() const noexcept
    {
        return *value_;
    }

    // The shared_ptr holds a reference. Making it allocates, unless there is no value.
    template <class Other, if_converts<T, Other> = 0> operator std::shared_ptr<Other>() &&
    {
        T *value = value_;
        if (!value)
            return nullptr;
        return std::shared_ptr<Other>(value,
                                      [held = std::move(*this)](T * /*value*/) mutable { held.reset(); });
    }
    template <class Other, if_converts<T, Other> = 0> operator std::shared_ptr<Other>() const &
    {
        return ref(*this);
    }

    // These compare the values' addresses.
    template <class Other> bool operator==(const ref<Other> &other) const noexcept
    {
        return value_ == other.value_;
    }
    template <class Other> bool operator!=(const ref<Other> &other) const noexcept
    {
        return value_ != other.value_;
    }
    friend bool operator==(const ref &held, std::nullptr_t) noexcept
    {
        return !held;
    }
    friend bool operator==(std::nullptr_t, const ref &held) noexcept
    {
        return !held;
    }
    friend bool operator!=(const ref &held, std::nullptr_t) noexcept
    {
        return held.value_ != nullptr;
    }
    friend bool operator!=(std::nullptr_t, const ref &held) noexcept
    {
        return held.value_ != nullptr;
    }

    // For the C calls. It is borrowed.
    canon_ref *handle() const noexcept
    {
        return handle_;
    }

  private:
    template <class Other> friend class ref;

    canon_ref *handle_ = nullptr;
    T *value_ = nullptr;
};

} // namespace canon

#endif
