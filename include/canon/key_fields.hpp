// Internal. The fields of a struct: those that it names in canon_fields(), or else all those of an aggregate.
#ifndef CANON_KEY_FIELDS_HPP
#define CANON_KEY_FIELDS_HPP

#include <tuple>
#include <utility>

#include <canon/base.hpp>

namespace canon::detail
{

// Neither form of canon_fields() is inherited, since a base's list would leave out the derived type's fields.
// This overload is a better match than a base's.
template <class Struct> void canon_fields(const Struct &) = delete;
template <class Struct> using fields_by_function = decltype(canon_fields(std::declval<const Struct &>()));

template <class Member, class Class> Class *class_of(Member Class::*);
template <class Struct>
using fields_by_member =
    std::enable_if_t<std::is_same_v<decltype(class_of(&Struct::canon_fields)), Struct *>>;

template <class Struct>
constexpr bool names_fields = is_valid<fields_by_member, Struct> || is_valid<fields_by_function, Struct>;

template <class Struct> decltype(auto) named_fields(const Struct &key)
{
    if constexpr (is_valid<fields_by_member, Struct>)
        return key.canon_fields();
    else
        return canon_fields(key);
}

template <class Struct>
using named_fields_type = bare<decltype(named_fields(std::declval<const Struct &>()))>;

// An aggregate has as many fields as it takes pairs of empty braces, and a structured binding then gives
// them. C++17 has no variadic form of either, so each count is spelled out.
template <class... Types> struct type_list {
};

constexpr size_t max_fields = 32;

template <size_t count> struct fields;

template <> struct fields<0> {
    template <class Struct> using filled = decltype(Struct{});
    template <class Struct, class Next> using followed_by = decltype(Struct{std::declval<Next>()});

    template <class Struct, class Use> static auto visit(const Struct & /*key*/, Use use)
    {
        return use(type_list<>());
    }
};

// clang-format off
#define CANON_DETAIL_EACH_1(F) F(1)
#define CANON_DETAIL_EACH_2(F) CANON_DETAIL_EACH_1(F), F(2)
#define CANON_DETAIL_EACH_3(F) CANON_DETAIL_EACH_2(F), F(3)
#define CANON_DETAIL_EACH_4(F) CANON_DETAIL_EACH_3(F), F(4)
#define CANON_DETAIL_EACH_5(F) CANON_DETAIL_EACH_4(F), F(5)
#define CANON_DETAIL_EACH_6(F) CANON_DETAIL_EACH_5(F), F(6)
#define CANON_DETAIL_EACH_7(F) CANON_DETAIL_EACH_6(F), F(7)
#define CANON_DETAIL_EACH_8(F) CANON_DETAIL_EACH_7(F), F(8)
#define CANON_DETAIL_EACH_9(F) CANON_DETAIL_EACH_8(F), F(9)
#define CANON_DETAIL_EACH_10(F) CANON_DETAIL_EACH_9(F), F(10)
#define CANON_DETAIL_EACH_11(F) CANON_DETAIL_EACH_10(F), F(11)
#define CANON_DETAIL_EACH_12(F) CANON_DETAIL_EACH_11(F), F(12)
#define CANON_DETAIL_EACH_13(F) CANON_DETAIL_EACH_12(F), F(13)
#define CANON_DETAIL_EACH_14(F) CANON_DETAIL_EACH_13(F), F(14)
#define CANON_DETAIL_EACH_15(F) CANON_DETAIL_EACH_14(F), F(15)
#define CANON_DETAIL_EACH_16(F) CANON_DETAIL_EACH_15(F), F(16)
#define CANON_DETAIL_EACH_17(F) CANON_DETAIL_EACH_16(F), F(17)
#define CANON_DETAIL_EACH_18(F) CANON_DETAIL_EACH_17(F), F(18)
#define CANON_DETAIL_EACH_19(F) CANON_DETAIL_EACH_18(F), F(19)
#define CANON_DETAIL_EACH_20(F) CANON_DETAIL_EACH_19(F), F(20)
#define CANON_DETAIL_EACH_21(F) CANON_DETAIL_EACH_20(F), F(21)
#define CANON_DETAIL_EACH_22(F) CANON_DETAIL_EACH_21(F), F(22)
#define CANON_DETAIL_EACH_23(F) CANON_DETAIL_EACH_22(F), F(23)
#define CANON_DETAIL_EACH_24(F) CANON_DETAIL_EACH_23(F), F(24)
#define CANON_DETAIL_EACH_25(F) CANON_DETAIL_EACH_24(F), F(25)
#define CANON_DETAIL_EACH_26(F) CANON_DETAIL_EACH_25(F), F(26)
#define CANON_DETAIL_EACH_27(F) CANON_DETAIL_EACH_26(F), F(27)
#define CANON_DETAIL_EACH_28(F) CANON_DETAIL_EACH_27(F), F(28)
#define CANON_DETAIL_EACH_29(F) CANON_DETAIL_EACH_28(F), F(29)
#define CANON_DETAIL_EACH_30(F) CANON_DETAIL_EACH_29(F), F(30)
#define CANON_DETAIL_EACH_31(F) CANON_DETAIL_EACH_30(F), F(31)
#define CANON_DETAIL_EACH_32(F) CANON_DETAIL_EACH_31(F), F(32)
#define CANON_BRACES(number) {}
#define CANON_NAME(number) field##number
#define CANON_TYPE(number) decltype(field##number)
#define CANON_FIELDS(count)                                                                                  \
    template <> struct fields<count> {                                                                       \
        template <class Struct> using filled = decltype(Struct{CANON_DETAIL_EACH_##count(CANON_BRACES)});    \
        template <class Struct, class Next>                                                                  \
        using followed_by = decltype(Struct{CANON_DETAIL_EACH_##count(CANON_BRACES), std::declval<Next>()}); \
                                                                                                             \
        template <class Struct, class Use> static auto visit(const Struct &key, Use use)                     \
        {                                                                                                    \
            const auto &[CANON_DETAIL_EACH_##count(CANON_NAME)] = key;                                       \
            return use(type_list<CANON_DETAIL_EACH_##count(CANON_TYPE)>(),                                   \
                       CANON_DETAIL_EACH_##count(CANON_NAME));                                               \
        }                                                                                                    \
    };
CANON_FIELDS(1) CANON_FIELDS(2) CANON_FIELDS(3) CANON_FIELDS(4)
CANON_FIELDS(5) CANON_FIELDS(6) CANON_FIELDS(7) CANON_FIELDS(8)
CANON_FIELDS(9) CANON_FIELDS(10) CANON_FIELDS(11) CANON_FIELDS(12)
CANON_FIELDS(13) CANON_FIELDS(14) CANON_FIELDS(15) CANON_FIELDS(16)
CANON_FIELDS(17) CANON_FIELDS(18) CANON_FIELDS(19) CANON_FIELDS(20)
CANON_FIELDS(21) CANON_FIELDS(22) CANON_FIELDS(23) CANON_FIELDS(24)
CANON_FIELDS(25) CANON_FIELDS(26) CANON_FIELDS(27) CANON_FIELDS(28)
CANON_FIELDS(29) CANON_FIELDS(30) CANON_FIELDS(31) CANON_FIELDS(32)
    // clang-format on

    // Each converts to a kind of type, and so finds out what an initializer in some place would initialize.
    struct to_anything {
    template <class T> operator T() const;
};
struct to_union {
    template <class T, std::enable_if_t<std::is_union_v<T>, int> = 0> operator T() const;
};
template <class Struct> struct to_base_of {
    template <class T, std::enable_if_t<std::is_base_of_v<T, Struct> && !std::is_same_v<T, Struct>, int> = 0>
    operator T() const;
};

constexpr size_t uncounted = max_fields + 1;

// `uncounted` for an aggregate that a structured binding would refuse, or that has too many fields.
template <class Struct, size_t count = 0> constexpr size_t count_fields() noexcept
{
    if constexpr (!is_valid<fields<count>::template filled, Struct> ||
                  is_valid<fields<count>::template followed_by, Struct, to_union>)
        return uncounted;
    else if constexpr (count == max_fields)
        return is_valid<fields<count>::template followed_by, Struct, to_anything> ? uncounted : count;
    else if constexpr (is_valid<fields<count + 1>::template filled, Struct>)
        return count_fields<Struct, count + 1>();
    else
        return is_valid<fields<count>::template followed_by, Struct, to_anything> ? uncounted : count;
}

template <class Struct> using tuple_size_of = decltype(std::tuple_size<Struct>::value);

template <class Struct> constexpr bool is_open_aggregate() noexcept
{
    return std::is_class_v<Struct> && std::is_aggregate_v<Struct> && !is_valid<tuple_size_of, Struct>;
}

template <class Struct> constexpr bool has_visible_fields() noexcept
{
    if constexpr (is_open_aggregate<Struct>()) {
        if constexpr (!is_valid<fields<0>::followed_by, Struct, to_base_of<Struct>>)
            return count_fields<Struct>() != uncounted;
    }
    return false;
}

// Calls `use(type_list<declared types...>, fields...)`.
template <class Struct, class Use> auto visit_fields(const Struct &key, Use use)
{
    return fields<count_fields<Struct>()>::visit(key, use);
}

struct first_argument {
    template <class First, class... Rest> First operator()(First first, const Rest &.../*rest*/) const
    {
        return first;
    }
};

template <class Struct>
using field_types = decltype(visit_fields(std::declval<const Struct &>(), first_argument()));

} // namespace canon::detail

#undef CANON_BRACES
#undef CANON_NAME
#undef CANON_TYPE
#undef CANON_FIELDS

#endif
