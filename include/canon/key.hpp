// Keys for C++. Wherever a canon::cache takes a key, it takes any of these:
//
//     a struct, number or enum    its bytes, with the padding cleared; the fastest
//     a string                    a name alone
//     make_key(name, {attrs})     a name and attrs
//     make_key(name, a struct)    a name and bytes
//     a canon::string             from canon::intern()
//     a canon_key
#ifndef CANON_KEY_HPP
#define CANON_KEY_HPP

#include <array>
#include <cstring>
#include <type_traits>
#include <utility>

#include <canon/attr.h>
#include <canon/context.hpp>

#ifdef __has_builtin
#if __has_builtin(__builtin_bit_cast)
#define CANON_DETAIL_HAS_BIT_CAST
#endif
#if __has_builtin(__builtin_clear_padding)
#define CANON_DETAIL_HAS_CLEAR_PADDING
#endif
#endif

namespace canon
{
namespace detail
{

template <class Struct> struct bytes_of {
    alignas(Struct) unsigned char at[sizeof(Struct)];
};

// Whether the compiler can tell which bytes of a struct are padding. A constant bit cast is the test, as it
// refuses unions, whose unused bytes no compiler can know.
template <class Struct, class = void> struct has_known_padding : std::false_type {
};

#ifdef CANON_DETAIL_HAS_BIT_CAST
template <class Struct> constexpr Struct zeroed() noexcept
{
    return __builtin_bit_cast(Struct, bytes_of<Struct>{});
}
#endif

#if defined(CANON_DETAIL_HAS_BIT_CAST) && defined(CANON_DETAIL_HAS_CLEAR_PADDING)
template <class Struct>
struct has_known_padding<Struct, std::enable_if_t<(void(zeroed<Struct>()), true)>> : std::true_type {
};

template <class Struct> void clear_padding(bytes_of<Struct> &copy) noexcept
{
    __builtin_clear_padding(reinterpret_cast<Struct *>(copy.at));
}
#elif defined(CANON_DETAIL_HAS_BIT_CAST)
// Padding comes out of a bit cast indeterminate, and reading it is then no constant expression.
template <class Struct> constexpr bytes_of<Struct> zeroed_bytes() noexcept
{
    return __builtin_bit_cast(bytes_of<Struct>, zeroed<Struct>());
}

template <class Struct, size_t offset, class = void> struct is_padding : std::true_type {
};
template <class Struct, size_t offset>
struct is_padding<Struct, offset, std::enable_if_t<zeroed_bytes<Struct>().at[offset] == 0>>
    : std::false_type {
};

// The cast back fails if a byte that looks like padding holds part of a bit-field.
template <class Struct>
struct has_known_padding<Struct,
                         std::enable_if_t<(void(__builtin_bit_cast(Struct, zeroed_bytes<Struct>())), true)>>
    : std::true_type {
};

template <class Struct, size_t... offsets>
void clear_padding(bytes_of<Struct> &copy, std::index_sequence<offsets...> /*all*/) noexcept
{
    constexpr unsigned char mask[] = {(is_padding<Struct, offsets>::value ? 0 : 0xff)...};
    for (size_t i = 0; i < sizeof mask; i++)
        copy.at[i] &= mask[i];
}

template <class Struct> void clear_padding(bytes_of<Struct> &copy) noexcept
{
    clear_padding(copy, std::make_index_sequence<sizeof(Struct)>());
}
#else
template <class Struct> void clear_padding(bytes_of<Struct> &copy) noexcept;
#endif

template <class Struct> constexpr void require_plain() noexcept
{
    static_assert(std::is_trivially_copyable_v<Struct>, "canon: a struct key must be trivially copyable");
    static_assert(!std::is_pointer_v<Struct> && !std::is_same_v<Struct, canon_attr> &&
                      !std::is_same_v<Struct, canon_bytes> && !std::is_same_v<Struct, std::string_view> &&
                      !std::is_array_v<Struct>,
                  "canon: a pointer, view or array is no struct key; use canon::make_key, or a struct");
    static_assert(
        std::disjunction_v<std::has_unique_object_representations<Struct>, has_known_padding<Struct>>,
        "canon: this key may have padding that cannot be found, so equal keys could miss; give it "
        "only numbers, enums, and arrays and structs of them, or only pointers and integers with no "
        "gaps between or after them");
}

template <class Struct> bytes_of<Struct> copy_without_padding(const Struct &key) noexcept
{
    require_plain<Struct>();
    bytes_of<Struct> copy;
    std::memcpy(copy.at, std::addressof(key), sizeof copy.at);
    if constexpr (!std::has_unique_object_representations_v<Struct>)
        clear_padding(copy);
    return copy;
}

inline canon_key key_of(std::string_view name, const void *data = nullptr, size_t size = 0) noexcept
{
    canon_key key = canon_key_named(nullptr);
    key.name = bytes(name);
    key.bytes = {static_cast<const char *>(data), size};
    return key;
}

template <class Key> constexpr bool is_struct_key() noexcept
{
    return !std::is_convertible_v<Key &, const canon_key &> &&
           !std::is_convertible_v<const Key &, std::string_view> && !std::is_same_v<Key, string>;
}

// Calls `use(data, size)` with the bytes that stand for a struct key.
template <class Struct, class Use> auto with_bytes(const Struct &key, Use use)
{
    require_plain<Struct>();
    if constexpr (std::has_unique_object_representations_v<Struct>)
        return use(std::addressof(key), sizeof(Struct));
    else
        return use(copy_without_padding(key).at, sizeof(Struct));
}

// Calls `use(const canon_key &)` with any form of key.
template <class Key, class Use> auto with_key(const Key &key, Use use)
{
    if constexpr (is_struct_key<Key>()) {
        return with_bytes(key, [&](const void *data, size_t size) { return use(key_of({}, data, size)); });
    } else if constexpr (std::is_same_v<Key, string>) {
        if (!key)
            throw error(CANON_INVALID_ARGUMENT, "the interned key is null");
        canon_key interned = canon_key_named(nullptr);
        interned.interned = key.get();
        return use(interned);
    } else if constexpr (std::is_convertible_v<Key &, const canon_key &>) {
        return use(key);
    } else {
        return use(key_of(key));
    }
}

} // namespace detail

// These two convert to a canon_key that points into them. They copy neither the name nor what an attr points
// to.
template <size_t count> struct attr_key {
    std::string_view name;
    std::array<canon_attr, count> attrs;

    operator canon_key() const noexcept
    {
        canon_key key = detail::key_of(name);
        key.attrs = attrs.data();
        key.attr_count = count;
        return key;
    }
};

template <class Struct> struct struct_key {
    std::string_view name;
    detail::bytes_of<Struct> content;

    operator canon_key() const noexcept
    {
        return detail::key_of(name, content.at, sizeof content.at);
    }
};

template <size_t count>
attr_key<count> make_key(std::string_view name, const canon_attr (&attrs)[count]) noexcept
{
    attr_key<count> key;
    key.name = name;
    for (size_t i = 0; i < count; i++)
        key.attrs[i] = attrs[i];
    return key;
}

template <class Struct> struct_key<Struct> make_key(std::string_view name, const Struct &content) noexcept
{
    return {name, detail::copy_without_padding(content)};
}

// The struct that a key was made from. Throws CANON_INVALID_ARGUMENT if its bytes are of another size.
template <class Struct> Struct key_as(const canon_key &key)
{
    detail::require_plain<Struct>();
    detail::bytes_of<Struct> copy;
    if (key.bytes.size != sizeof copy.at)
        throw error(CANON_INVALID_ARGUMENT, "the key's bytes are not the size of this struct");
    std::memcpy(copy.at, key.bytes.data, sizeof copy.at);
    return *std::launder(reinterpret_cast<Struct *>(copy.at));
}

} // namespace canon

#undef CANON_DETAIL_HAS_BIT_CAST
#undef CANON_DETAIL_HAS_CLEAR_PADDING

#endif
