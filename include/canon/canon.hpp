// Scoped wrappers for C++17. The C headers have the contracts: here a status that is not CANON_OK becomes an
// exception, and what must be released is released by a destructor.
#ifndef CANON_CANON_HPP
#define CANON_CANON_HPP

#include <cstdio>
#include <exception>
#include <memory>
#include <stdexcept>
#include <string_view>
#include <utility>

#include <canon/canon.h>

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

inline void check(canon_status status, const canon_error *detail = nullptr)
{
    if (status != CANON_OK)
        throw error(status, detail ? detail->message : canon_status_text(status));
}

inline canon_bytes bytes(std::string_view text) noexcept
{
    return {text.data(), text.size()};
}

namespace detail
{
template <auto release> struct releaser {
    template <class Handle> void operator()(Handle *handle) const noexcept
    {
        release(handle);
    }
};
} // namespace detail

// Destroy each after what was made in it. One that is still in use is left alone, and leaks.
using context = std::unique_ptr<canon_context, detail::releaser<canon_context_destroy>>;
using string = std::unique_ptr<canon_string, detail::releaser<canon_string_release>>;

inline context make_context(const canon_context_options *options = nullptr)
{
    canon_context *made = nullptr;
    check(canon_context_create(options, &made));
    return context(made);
}

// For `canon_key::interned`.
inline string intern(const context &owner, const canon_key &key)
{
    canon_string *made = nullptr;
    canon_error detail;
    check(canon_key_intern(owner.get(), &key, &made, &detail), &detail);
    return string(made);
}

// Keeps a value alive, as a shared_ptr would. It may be empty.
template <class T> class ref
{
  public:
    ref() noexcept = default;
    explicit ref(canon_ref *adopted) noexcept : handle_(adopted)
    {
    }
    ref(const ref &other) noexcept : handle_(other ? canon_ref_duplicate(other.handle_) : nullptr)
    {
    }
    ref(ref &&other) noexcept : handle_(std::exchange(other.handle_, nullptr))
    {
    }
    ~ref()
    {
        canon_ref_release(handle_);
    }

    ref &operator=(ref other) noexcept
    {
        std::swap(handle_, other.handle_);
        return *this;
    }

    explicit operator bool() const noexcept
    {
        return handle_ != nullptr;
    }
    T *operator->() const noexcept
    {
        return static_cast<T *>(canon_ref_value(handle_));
    }
    T &operator*() const noexcept
    {
        return *operator->();
    }

  private:
    canon_ref *handle_ = nullptr;
};

// A cache that owns objects of type T, and deletes them.
template <class T> class cache
{
  public:
    explicit cache(const context &owner, uint64_t max_entries = 0, uint64_t max_bytes = 0)
    {
        auto destroy = [](void * /*user*/, void *value, canon_cause /*cause*/) noexcept {
            delete static_cast<T *>(value);
        };
        canon_cache_options options = {sizeof options, max_entries, max_bytes, destroy,
                                       nullptr,        nullptr,     nullptr};
        canon_cache *made = nullptr;
        check(canon_cache_create(owner.get(), &options, &made));
        handle_.reset(made);
    }

    // `build(const canon_key &, canon_result &)` returns a std::unique_ptr<T>, and may set the result's
    // bytes, cost and keep. If it throws, nothing is cached: this call throws the same exception, and those
    // that were waiting throw a canon::error with its text.
    template <class Build> ref<T> get_or_build(const canon_key &key, Build &&build)
    {
        attempt<Build> state = {build, nullptr};
        canon_error detail;
        canon_lookup lookup = {sizeof lookup, 0, &detail, CANON_OUTCOME_NONE, nullptr};
        canon_ref *found = nullptr;
        canon_status status =
            canon_cache_get_or_build(get(), &key, attempt<Build>::run, &state, &lookup, &found);
        if (state.thrown)
            std::rethrow_exception(state.thrown);
        check(status, &detail);
        return ref<T>(found);
    }

    // For the rest of cache.h.
    canon_cache *get() const noexcept
    {
        return handle_.get();
    }

  private:
    template <class Build> struct attempt {
        Build &build;
        std::exception_ptr thrown;

        // An exception must not unwind through the library, which has waiters to wake.
        static canon_status run(void *user, const canon_key *key, canon_result *result,
                                canon_error *detail) noexcept
        {
            auto &self = *static_cast<attempt *>(user);
            try {
                result->bytes = sizeof(T);
                result->value = std::unique_ptr<T>(self.build(*key, *result)).release();
                return CANON_OK;
            } catch (const std::exception &exception) {
                self.thrown = std::current_exception();
                std::snprintf(detail->message, sizeof detail->message, "%s", exception.what());
            } catch (...) {
                self.thrown = std::current_exception();
            }
            return CANON_BUILD_FAILED;
        }
    };

    std::unique_ptr<canon_cache, detail::releaser<canon_cache_destroy>> handle_;
};

} // namespace canon

#endif
