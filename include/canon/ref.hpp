// A reference, as a scoped object.
#ifndef CANON_REF_HPP
#define CANON_REF_HPP

#include <utility>

#include <canon/orphans.hpp>
#include <canon/ref.h>

namespace canon
{

// Keeps a value alive, as a shared_ptr would, even past its cache. Taking and dropping one writes nothing
// shared; a copy does, so move it. Dropping one runs destructors only if its cache has been destroyed.
//
// The tag keeps its symbols apart from those of the first release, whose layout differs, so that a library
// built with that header can share a process with this one.
template <class T> class [[gnu::abi_tag("v2")]] ref
{
  public:
    ref() noexcept = default;
    explicit ref(canon_ref * adopted) noexcept : ref(adopted, detail::orphans.common_flag())
    {
    }
    ref(canon_ref * adopted, const detail::orphanage::flag &flag) noexcept
        : ref(canon_found{adopted ? canon_ref_value(adopted) : nullptr, adopted}, flag)
    {
    }
    ref(canon_found adopted, const detail::orphanage::flag &flag) noexcept
        : handle_(adopted.ref), value_(static_cast<T *>(adopted.value)), flag_(&flag)
    {
    }
    ref(const ref &other) noexcept
        : handle_(other.handle_ ? canon_ref_duplicate(other.handle_) : nullptr), value_(other.value_),
          flag_(other.flag_)
    {
    }
    ref(ref && other) noexcept
        : handle_(std::exchange(other.handle_, nullptr)), value_(std::exchange(other.value_, nullptr)),
          flag_(other.flag_)
    {
    }
    ~ref()
    {
        if (handle_) {
            canon_ref_release(handle_);
            flag_->reclaim_if_raised();
        }
    }

    ref &operator=(ref other) noexcept
    {
        std::swap(handle_, other.handle_);
        std::swap(value_, other.value_);
        std::swap(flag_, other.flag_);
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

    // For the C calls. It is borrowed.
    canon_ref *handle() const noexcept
    {
        return handle_;
    }

  private:
    canon_ref *handle_ = nullptr;
    T *value_ = nullptr;
    const detail::orphanage::flag *flag_ = nullptr;
};

} // namespace canon

#endif
