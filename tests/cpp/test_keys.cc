#include <optional>
#include <string>

#include "support.hpp"

namespace
{

struct Dense {
    int32_t rows, columns;
};

struct Padded {
    char layout;
    double alpha;
    struct {
        int32_t size;
        bool flipped;
    } axes[2];
    bool fused;
};

// Its padding is all `junk`.
void fill(Padded &key, int junk)
{
    std::memset(&key, junk, sizeof key);
    key.layout = 'n';
    key.alpha = 0.5;
    for (auto &axis : key.axes) {
        axis.size = 3;
        axis.flipped = false;
    }
    key.fused = true;
}

struct WithUnion {
    std::optional<int64_t> rows;
};
static_assert(!canon::detail::has_known_padding<WithUnion>::value);

#ifdef REFUSED
auto refused = Cache().get(WithUnion{});
#endif

} // namespace

TEST(a_struct_is_the_key_of_its_bytes)
{
    Cache cache;
    Dense key = {2, 3};
    CHECK(cache.get_or_build(key, builder(1))->number() == 1);
    CHECK(cache.get_or_build(Dense{2, 3}, builder(2))->number() == 1);
    CHECK(cache.get_or_build(Dense{3, 2}, builder(3))->number() == 3);
    canon::ref<Value> from_c(canon_cache_get_bytes(cache.get(), &key, sizeof key, nullptr).ref);
    CHECK(from_c->number() == 1);
    CHECK(cache.stats().misses == 2 && cache.stats().hits == 2);
}

TEST(padding_is_no_part_of_a_key)
{
    Cache cache;
    Padded first, second;
    fill(first, 0xaa);
    fill(second, 0x55);
    cache.put(first, value(1));
    cache.put(canon::make_key("conv", first), value(2));
    CHECK(cache.get_or_build(second, builder(3))->number() == 1);
    CHECK(cache.get_or_build(canon::make_key("conv", second), builder(3))->number() == 2);
    cache.invalidate(second);
    CHECK(!cache.get(first));
}

TEST(every_member_of_a_padded_struct_counts)
{
    Cache cache;
    Padded keys[6];
    for (Padded &key : keys)
        fill(key, 0xff);
    keys[1].layout = 'c';
    keys[2].alpha = -0.5;
    keys[3].axes[0].flipped = true;
    keys[4].axes[1].size = 3 + (1 << 24);
    keys[5].fused = false;
    for (int i = 0; i < 6; i++)
        CHECK(cache.get_or_build(keys[i], builder(i))->number() == i);
}

TEST(attrs_come_in_any_order_and_outlive_their_list)
{
    Cache cache;
    auto key = canon::make_key("matmul", {canon_attr_int("m", 8), canon_attr_string("layout", "ab")});
    auto other = canon::make_key("matmul", {canon_attr_int("m", 9), canon_attr_string("layout", "ab")});
    cache.put(key, value(1));
    CHECK(cache.get(canon::make_key("matmul", {canon_attr_string("layout", "ab"), canon_attr_int("m", 8)})));
    CHECK(!cache.get(other));
    CHECK(cache.explain(other).reason == CANON_MISS_DIFFERS);
    auto repeated = canon::make_key("matmul", {canon_attr_int("m", 8), canon_attr_int("m", 8)});
    CHECK(status_of([&] { cache.get_or_build(repeated, builder(2)); }) == CANON_INVALID_ARGUMENT);
}

TEST(text_is_a_name_however_it_is_held)
{
    canon::context context = counted_context();
    Cache cache(context);
    canon_key key = {};
    key.name = canon::bytes("relu");
    cache.put(key, value(1));
    const char *pointer = "relu";
    CHECK(cache.get("relu") && cache.get(pointer) && cache.get(std::string("relu")));
    CHECK(cache.get(canon::intern(context, key)) && !cache.get("rel"));
    CHECK(status_of([&] { cache.get(canon::string()); }) == CANON_INVALID_ARGUMENT);
}

TEST(what_converts_to_a_canon_key_is_not_taken_for_a_struct)
{
    struct Converts {
        operator canon_key() // NOLINT(readability-convert-member-functions-to-static): it cannot be
        {
            return {};
        }
    } converts;
    struct Derived : canon_key {
    } derived = {};
    Cache cache;
    auto generic = [](const auto & /*key*/, auto & /*result*/) { return new Value(1); };
    CHECK(cache.get_or_build({}, generic)->number() == 1);
    CHECK(cache.get_or_build(converts, builder(2))->number() == 1);
    CHECK(cache.get_or_build(derived, builder(2))->number() == 1);
}

TEST(a_claim_gives_back_its_struct)
{
    Cache cache;
    auto claim = cache.get_or_claim(Dense{2, 3}).claim;
    CHECK(canon::key_as<Dense>(claim.key()).columns == 3);
    CHECK(status_of([&] { canon::key_as<Padded>(claim.key()); }) == CANON_INVALID_ARGUMENT);
}
