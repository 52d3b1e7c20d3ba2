// Keys with a name, for a cache<T> and for the C calls.
#ifndef CANON_NAMED_KEY_HPP
#define CANON_NAMED_KEY_HPP

#include <canon/key_encoding.hpp>
#include <canon/key_types.hpp>

namespace canon
{
namespace detail
{

// Copies a key's parts, and all that they point to. What is broken stays broken, for the library to refuse.
class key_copier
{
  public:
    key_copier() noexcept // NOLINT(modernize-use-equals-default): as for a buffer
    {
    }
    key_copier(const key_copier &) = delete;
    key_copier &operator=(const key_copier &) = delete;

    // It frees the earlier copy. Returns false if the key is past a limit of key.h.
    bool copy(canon_key &key)
    {
        large_.clear();
        used_ = values_ = 0;
        is_too_large_ = false;
        own(key.name);
        own(key.bytes);
        own_all(key.attrs, key.attr_count, 0);
        return !is_too_large_;
    }

  private:
    template <class Item> Item *duplicate(const Item *&items, size_t count)
    {
        is_too_large_ = is_too_large_ || count > CANON_KEY_MAX_BYTES / sizeof(Item);
        if (!items || !count || is_too_large_) {
            items = nullptr;
            return nullptr;
        }
        const size_t size = count * sizeof(Item), rounded = (size + 7) / 8 * 8;
        char *room = small_ + used_;
        if (rounded <= sizeof small_ - used_)
            used_ += rounded;
        else
            room = large_.emplace_back(std::unique_ptr<char[]>(new char[size])).get();
        auto *copied = static_cast<Item *>(std::memcpy(room, items, size));
        items = copied;
        return copied;
    }

    template <class Item> void own_all(const Item *&items, size_t count, int depth)
    {
        is_too_large_ = is_too_large_ || depth > 2 * CANON_KEY_MAX_DEPTH + 2 || count > CANON_KEY_MAX_VALUES;
        Item *copied = duplicate(items, count);
        for (size_t i = 0; copied && i < count; i++)
            own(copied[i], depth + 1);
    }

    void own(canon_bytes &text, int /*depth*/ = 0)
    {
        duplicate(text.data, text.size);
    }
    void own(canon_shape &shape)
    {
        duplicate(shape.dims, shape.rank > 0 ? static_cast<size_t>(shape.rank) : 0);
    }
    void own(canon_attr &attr, int depth)
    {
        own(attr.name);
        own(attr.value, depth);
    }
    void own(canon_func &func, int depth)
    {
        own(func.name);
        own_all(func.attrs, func.attr_count, depth);
    }
    void own(canon_tensor &tensor, int depth)
    {
        own(tensor.shape);
        own(tensor.content);
        own_all(tensor.strings, tensor.string_count, depth);
    }
    void own(canon_value &value, int depth)
    {
        is_too_large_ = is_too_large_ || ++values_ > CANON_KEY_MAX_VALUES;
        if (value.kind == CANON_KIND_STRING || value.kind == CANON_KIND_PLACEHOLDER)
            own(value.string);
        else if (value.kind == CANON_KIND_SHAPE)
            own(value.shape);
        else if (value.kind == CANON_KIND_TENSOR)
            own_all(value.tensor, 1, depth);
        else if (value.kind == CANON_KIND_LIST)
            own_all(value.list.items, value.list.count, depth);
        else if (value.kind == CANON_KIND_FUNC)
            own_all(value.func, 1, depth);
    }

    std::vector<std::unique_ptr<char[]>> large_;
    size_t used_ = 0, values_ = 0;
    bool is_too_large_ = false;
    alignas(8) char small_[1024];
};

} // namespace detail

// From make_key(). It has its own copy of the name, and of all that its attrs point to.
class named_key
{
  public:
    CANON_DETAIL_PER_MODE named_key(const canon_key &borrowed, const detail::key_type &content)
        : key_(borrowed), content_(content)
    {
        check(copier_.copy(key_) ? CANON_OK : CANON_LIMIT);
    }
    named_key(const named_key &other) : key_(other.key_), content_(other.content_)
    {
        copier_.copy(key_);
    }
    named_key &operator=(const named_key &other)
    {
        if (this != &other) {
            canon_key copied = other.key_;
            key_ = {}; // in case there is no memory
            copier_.copy(copied);
            key_ = copied;
            content_ = other.content_;
        }
        return *this;
    }
    ~named_key() = default;

    // The result points into this object, so a temporary does not convert.
    operator const canon_key &() const &noexcept
    {
        return key_;
    }
    operator const canon_key &() const && = delete; // put the result of make_key() in a variable

    const detail::key_type &content_type() const noexcept
    {
        return content_;
    }

  private:
    canon_key key_;
    detail::key_type content_; // with no name if the key has attrs
    detail::key_copier copier_;
};

// Each throws CANON_LIMIT for a key that is past a limit of key.h. Neither allocates for one of up to 1 KiB.
template <size_t count>
CANON_DETAIL_PER_MODE named_key make_key(std::string_view name, const canon_attr (&attrs)[count])
{
    canon_key key = {};
    key.name = bytes(name);
    key.attrs = attrs;
    key.attr_count = count;
    return {key, {}};
}

template <class Struct> CANON_DETAIL_PER_MODE named_key make_key(std::string_view name, const Struct &content)
{
    constexpr detail::key_kind kind = detail::checked_kind_of<Struct>();
    static_assert(kind == detail::key_kind::plain || kind >= detail::key_kind::pointer,
                  "canon: make_key() takes a number, an enum or a struct of them. For more, write "
                  "canon::cache<std::tuple<std::string, Key>, T>");
    const auto copy = detail::copy_without_padding(content);
    canon_key key = {};
    key.name = bytes(name);
    key.bytes = {reinterpret_cast<const char *>(copy.at), sizeof copy.at};
    return {key, detail::key_type::of<Struct>()};
}

} // namespace canon

#endif
