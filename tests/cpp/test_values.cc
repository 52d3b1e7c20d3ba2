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

TEST(a_value_goes_by_the_deleter_that_it_came_with)
{
    int deleted = 0;
    auto counted = [&](int number) {
        auto deleter = [&deleted](Value *made) { deleted += made->number(), delete made; };
        return std::unique_ptr<Value, decltype(deleter)>(new Value(number), deleter);
    };
    CacheOf<int> cache;
    CHECK(cache.get_or_build(1, [&] { return counted(1); })->number() == 1);
    cache.put(2, counted(10));
    cache.get_or_claim(3).claim.fulfil(counted(100));
    cache.put(4, value(4));
    CHECK(deleted == 0);
    cache.close();
    CHECK(deleted == 111 && live_values == 0);
    CHECK(!cache.try_put(5, counted(1000)) && deleted == 1111);
}

TEST(a_value_may_be_shared_with_the_host_and_between_keys)
{
    auto shared = std::make_shared<Value>(1);
    canon::cache<int, const Value> cache;
    CHECK(cache.get_or_build(1, [&] { return shared; }).get() == shared.get());
    CHECK(cache.put(2, shared) == cache.get(1) && shared.use_count() == 3);
    CHECK(cache.put(3, std::shared_ptr<Value>()).found());
    auto alias = cache.get_or_build(4, [&] { return cache.get(1); });
    cache.clear();
    CHECK(alias.get() == shared.get() && shared.use_count() == 2);
    alias.reset();
    cache.trim();
    cache.trim(); // for the value that the first one let go of
    CHECK(shared.use_count() == 1);
}

TEST(a_derived_value_is_destroyed_whole_through_a_base_that_cannot_be)
{
    class Interface
    {
      protected:
        ~Interface() = default;
    };
    struct Kernel final : Interface {
        Value counted{1};
    };
    canon::cache<int, Interface> cache;
    CHECK(cache.get_or_build(1, [] { return std::make_unique<Kernel>(); }) && live_values == 1);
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
