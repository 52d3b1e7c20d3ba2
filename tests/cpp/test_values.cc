// What a builder may return, and what a ref converts to.
#include <string>

#include "support.hpp"

TEST(a_builder_a_claim_and_a_put_take_a_value)
{
    canon::cache<int, std::string> cache;
    const std::string named = "named";
    CHECK(*cache.get_or_build(1, [] { return "text"; }) == "text");
    CHECK(*cache.get_or_build(2, [&]() -> const std::string & { return named; }) == named);
    CHECK(*cache.put(3, named) == named && *cache.get_or_claim(4).claim.fulfil("text") == "text");
    CHECK(cache.put(5, std::unique_ptr<std::string>()).found() && cache.get(5) == nullptr);
}

TEST(a_cache_of_pointers_leaves_what_they_point_to)
{
    Value registered(1);
    {
        canon::cache<int, Value *> cache;
        CHECK(*cache.get_or_build(1, [&] { return &registered; }) == &registered);
    }
    CHECK(live_values == 1);
}

TEST(a_ref_converts_to_const_and_to_a_base)
{
    struct Named {
        std::string name;
    };
    struct Kernel : Named, Value {
        Kernel() : Value(7)
        {
        }
    };
    static_assert(!std::is_convertible_v<canon::ref<const Kernel>, canon::ref<Kernel>>);
    static_assert(!std::is_convertible_v<canon::ref<Value>, canon::ref<Kernel>>);
    canon::cache<int, Kernel> cache;
    canon::ref<Kernel> kernel = cache.put(1, std::make_unique<Kernel>());
    canon::ref<const Kernel> copied = kernel;
    canon::ref<const Value> base = std::move(kernel);
    CHECK(base == copied && base->number() == 7 && base != nullptr && nullptr != base);
    copied = nullptr;
    cache.clear();
    CHECK(copied == nullptr && nullptr == copied && base != copied && live_values == 1);
}

TEST(a_ref_converts_to_a_shared_ptr)
{
    CacheOf<int> cache;
    canon::ref<Value> held = cache.put(1, value(1));
    std::shared_ptr<Value> copied = held;
    std::shared_ptr<const Value> moved = std::move(held), none = cache.get(2);
    const std::weak_ptr<Value> weak = copied;
    CHECK(copied == moved && moved->number() == 1 && !none && none.use_count() == 0);
    cache.clear();
    moved.reset();
    CHECK(cache.trim().held == 1 && live_values == 1);
    copied.reset();
    CHECK(cache.trim().held == 0 && live_values == 0);
}
