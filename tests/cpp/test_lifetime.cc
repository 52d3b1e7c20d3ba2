#include <vector>

#include "support.hpp"

TEST(a_reference_in_flight_keeps_its_own_value_alone)
{
    canon::ref<Value> held;
    {
        canon::context context = counted_context();
        Cache cache(context);
        for (int i = 0; i < 10; i++)
            held = cache.get_or_build(i, builder(i));
    }
    CHECK(live_values == 1 && held->number() == 9);
    canon::ref<Value> copy = held;
    held.reset();
    CHECK(live_values == 1);
    std::thread([&] { copy.reset(); }).join();
    CHECK(live_values == 0 && live_blocks == 0);
}

TEST(each_late_release_destroys_its_value)
{
    std::vector<canon::ref<Value>> held;
    {
        Cache cache;
        for (int i = 0; i < 40; i++)
            held.push_back(cache.get_or_build(i, builder(i)));
        int key = 0;
        held[0] = canon::ref<Value>(canon_cache_get_bytes(cache.get(), &key, sizeof key, nullptr).ref);
    }
    for (; !held.empty(); held.pop_back())
        CHECK(live_values == static_cast<int>(held.size()));
}

TEST(the_last_holder_may_be_a_c_handle)
{
    canon_ref *held = canon_ref_duplicate(Cache(counted_context()).put(1, value(1)).handle());
    CHECK(live_values == 1 && live_blocks > 0);
    canon_ref_release(held);
}

TEST(assigning_to_a_cache_destroys_the_old_one)
{
    Cache cache, other;
    auto held = cache.put(1, value(1));
    cache.put(2, value(2));
    cache = std::move(other);
    CHECK(live_values == 1 && !cache.get(1));
    // NOLINTNEXTLINE(bugprone-use-after-move,clang-analyzer-cplusplus.Move)
    CHECK(status_of([&] { other.get_or_build(1, builder(1)); }) == CANON_INVALID_ARGUMENT);
}

TEST(a_cache_outlives_its_context)
{
    Cache cache(counted_context());
    CHECK(cache.get_or_build(1, builder(1))->number() == 1);
}

TEST(values_that_hold_each_other_go_with_their_cache)
{
    struct Node {
        Value counted;
        canon::ref<Node> next;
    };
    canon::ref<Node> last;
    {
        canon::cache<Node> cache(counted_context());
        for (int i = 0; i < 200; i++)
            last = cache.get_or_build(i, [&] { return Node{Value(i), last}; });
    }
    CHECK(live_values == 200);
}

TEST(an_exception_may_hold_a_reference)
{
    Cache cache(counted_context());
    cache.get_or_claim(2).claim.fail(std::make_exception_ptr(cache.put(1, value(1))), 1h);
}

TEST(a_claim_may_end_in_any_way_after_its_cache)
{
    for (int way = 0; way < 3; way++) {
        auto cache = std::make_unique<Cache>(counted_context());
        auto claim = cache->get_or_claim(1).claim;
        auto future = cache->get_future(1);
        cache.reset();
        CHECK(status_of([&] { future.get(); }) == CANON_CLOSED);
        future = {};
        if (way == 0)
            CHECK(claim.fulfil(value(1))->number() == 1);
        else if (way == 1)
            claim.fail(std::make_exception_ptr(Refusal{1}));
        else
            claim.abandon();
        CHECK(live_values == 0 && live_blocks == 0);
    }
}

TEST(an_owner_may_go_before_its_values_or_after_its_cache)
{
    auto cache = std::make_unique<Cache>(counted_context());
    canon::owner early = cache->make_owner(), late = cache->make_owner();
    auto held = cache->get_or_build(1, builder(1), early);
    cache->get_or_build(2, builder(2), late);
    early = {};
    cache.reset();
    CHECK(live_values == 1);
    held.reset();
    CHECK(live_values == 0 && late.unload(0s));
}

TEST(the_hosts_functions_are_not_called_after_their_cache)
{
    int calls = 0;
    canon::cache_options options;
    options.watch = [&](const canon_event & /*event*/) { calls++; };
    options.clock = [&] { return std::chrono::seconds(++calls); };
    auto cache = std::make_unique<Cache>(options);
    auto claim = cache->get_or_claim(1).claim;
    cache.reset();
    int before = calls;
    canon::value_options brief;
    brief.ttl = 1s;
    claim.fulfil(value(1), brief);
    CHECK(before > 0 && calls == before);
}

TEST(releases_race_with_the_destructor)
{
    for (int round = 0; round < 200; round++) {
        auto cache = std::make_unique<Cache>(counted_context());
        std::atomic<int> arrived{0};
        auto meet = [&] {
            for (arrived++; arrived < 3;)
                std::this_thread::yield();
        };
        std::thread reader([&] {
            auto held = cache->get_or_build(1, builder(1));
            meet();
            auto copy = held;
            held.reset();
            CHECK(copy->number() == 1);
        });
        std::thread compiler([&, claim = cache->get_or_claim(2).claim]() mutable {
            meet();
            claim.fulfil(value(2));
        });
        meet();
        cache.reset();
        reader.join();
        compiler.join();
        CHECK(live_values == 0 && live_blocks == 0);
    }
}

TEST(each_of_many_caches_goes_with_its_own_last_holder)
{
    canon::context context = counted_context();
    std::vector<Cache> caches;
    std::vector<canon::ref<Value>> held;
    held.reserve(140);
    for (int i = 0; i < 140; i++)
        held.push_back(caches.emplace_back(context).put(i, value(i)));
    caches.clear();
    for (; !held.empty(); held.pop_back())
        CHECK(live_values == static_cast<int>(held.size()));
}

TEST(a_hit_allocates_nothing)
{
    Cache cache;
    cache.put(1, value(1));
    cache.put("a", value(1));
    cache.put(canon::make_key("a name too long for a short string", 1), value(1));
    const int allocations = calls_of_new;
    canon::ref<Value> held[] = {cache.get_or_build(1, builder(3)),
                                cache.get_or_build("a", builder(3)),
                                cache.get(canon::make_key("a name too long for a short string", 1)),
                                cache.get_or_claim(1).value,
                                {}};
    cache.subscribe(1,
                    [&](Answer got, const std::exception_ptr & /*none*/) { held[4] = std::move(got.value); });
    for (const canon::ref<Value> &each : held)
        CHECK(each->number() == 1);
    CHECK(calls_of_new == allocations);
}
