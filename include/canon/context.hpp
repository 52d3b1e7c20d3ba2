// Contexts and interned keys, as scoped objects.
#ifndef CANON_CONTEXT_HPP
#define CANON_CONTEXT_HPP

#include <memory>

#include <canon/base.hpp>
#include <canon/context.h>
#include <canon/key.h>
#include <canon/orphans.hpp>

namespace canon
{

template <> struct detail::releaser<canon_context_destroy> {
    void operator()(canon_context *handle) const noexcept
    {
        orphans.destroy_or_add<canon_context_destroy>(handle);
    }
};

// A context that is destroyed before its canon::caches goes with the last of them. Destroy all else that was
// made in it first.
using context = std::unique_ptr<canon_context, detail::releaser<canon_context_destroy>>;
using string = std::unique_ptr<canon_string, detail::releaser<canon_string_release>>;

inline context make_context(const canon_context_options *options = nullptr)
{
    canon_context *made = nullptr;
    check(canon_context_create(options, &made));
    return context(made);
}

// A key for the caches of this context, or for `canon_key::interned`.
inline string intern(const context &home, const canon_key &key)
{
    canon_string *made = nullptr;
    canon_error detail;
    check(canon_key_intern(home.get(), &key, &made, &detail), &detail);
    return string(made);
}

} // namespace canon

#endif
