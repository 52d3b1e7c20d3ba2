#include <vector>

#include "support.hpp"

static_assert(!std::is_copy_constructible_v<canon::claim<Value>>);
static_assert(std::is_nothrow_move_constructible_v<canon::claim<Value>>);
static_assert(canon::duration().ns() == 0 && canon::duration(-1s).ns() == 1 &&
              canon::duration(3ms).ns() == 3000000);
static_assert(canon::duration(std::chrono::hours::max()).ns() == CANON_UNLIMITED);

TEST(a_null_result_differs_from_a_value_and_from_a_miss)
{
    Cache cache;
    auto null = cache.get_or_build(1, [] { return std::unique_ptr<Value>(); });
    CHECK(!null && null.found() && null.get() == nullptr);
    auto copy = null;
    null.reset();
    CHECK(copy.found() && !null.found());
    CHECK(!cache.get_or_build(1, builder(1)));
    CHECK(!cache.get(2).found());
    CHECK(cache.put(2, value(2)) && cache.get(2)->number() == 2);
}

TEST(a_waiter_gets_the_builders_own_exception_inside_a_canon_error)
{
    Cache cache;
    int waiters_code = 0, own_code = 0;
    std::thread waiter;
    try {
        cache.get_or_build(1, [&](canon::build_options &build) -> Value {
            waiter =
                std::thread([&] { waiters_code = refusal_of([&] { cache.get_or_build(1, builder(1)); }); });
            until_wanted(build);
            throw Refusal{7};
        });
    } catch (const Refusal &refusal) {
        own_code = refusal.code;
    }
    waiter.join();
    CHECK(own_code == 7 && waiters_code == 7);
    CHECK(cache.get_or_build(1, builder(2))->number() == 2);
}

TEST(a_builder_that_gives_up_leaves_the_build_to_a_waiter)
{
    Cache cache;
    std::thread waiter;
    int number = 0;
    auto give_up = [&](canon::build_options &build) -> Value {
        CHECK(!build.is_wanted());
        waiter = std::thread([&] { number = cache.get_or_build(1, builder(2))->number(); });
        until_wanted(build);
        throw canon::error(CANON_CANCELLED, "the client has gone");
    };
    CHECK(status_of([&] { cache.get_or_build(1, give_up); }) == CANON_CANCELLED);
    waiter.join();
    CHECK(number == 2);
}

TEST(failures_and_values_last_as_long_as_their_builders_say)
{
    auto now = 1s;
    canon::cache_options options;
    options.clock = [&] { return now; };
    Cache cache(options);
    try {
        cache.get_or_build(1, [](canon::build_options &build) -> Value {
            build.failure_ttl = 10s;
            throw Refusal{7};
        });
    } catch (const Refusal &) {
    }
    cache.get_or_build(2, [](canon::build_options &build) {
        build.ttl = 20s;
        return Value(2);
    });
    now += 9s;
    CHECK(refusal_of([&] { cache.get_or_build(1, builder(1)); }) == 7);
    CHECK(refusal_of([&] { cache.get(1); }) == 7);
    now += 2s;
    CHECK(cache.get_or_build(1, builder(1))->number() == 1 && cache.get(2));
    now += 10s;
    CHECK(!cache.get(2));
}

// An exception that counts among the live values.
struct Heavy : std::runtime_error {
    using runtime_error::runtime_error;
    std::shared_ptr<Value> held = value(0); // NOLINT(misc-non-private-member-variables-in-classes)
};

TEST(an_exception_lives_as_long_as_its_failure)
{
    Cache cache;
    for (int i = 0; i < 3000; i++)
        cache.get_or_claim(i).claim.fail(std::make_exception_ptr(Heavy("no registers")), 1h);
    CHECK(live_values == 3000);
    for (int i = 0; i < 3000; i++) {
        auto got = cache.try_get(i);
        CHECK(got.cause() && got.message() == std::string_view("no registers"));
    }
    cache.invalidate(7);
    CHECK(live_values == 2999);
    cache.clear();
    CHECK(live_values == 0);
}

TEST(an_exception_that_nobody_shares_is_gone_once_it_is_caught)
{
    Cache cache;
    cache.get_or_claim(1).claim.fail(std::make_exception_ptr(Heavy("no registers")));
    CHECK(live_values == 0);
    CHECK(!cache.try_get_or_build(1, []() -> Value { throw Heavy("no registers"); }));
    CHECK(live_values == 0);
}

TEST(the_payload_of_a_c_builder_is_not_taken_for_an_exception)
{
    Cache cache;
    const canon_key key = canon_key_named("k");
    canon_claim *claim = nullptr;
    canon::check(canon_cache_refresh(cache.get(), &key, &claim));
    const canon_payload payload = {value(1).release(), [](void *data) { delete static_cast<Value *>(data); }};
    canon_claim_fail_with(claim, CANON_BUILD_FAILED, nullptr, CANON_UNLIMITED, payload);
    CHECK(!cache.try_get("k") && !cache.try_get("k").cause());
}

TEST(a_request_that_a_builder_steals_is_served)
{
    CacheOf<int> cache;
    canon::ref<Value> stolen;
    auto outer = cache.get_or_build(1, [&]() -> Value {
        stolen = cache.get_or_build(1, builder(2));
        throw Refusal{7};
    });
    CHECK(outer == stolen && stolen->number() == 2);
}

TEST(lookups_find_the_old_value_during_a_refresh)
{
    CacheOf<int> cache;
    cache.put(1, value(1));
    auto tuning = cache.refresh(1);
    CHECK(tuning.key() == 1 && !cache.refresh(1) && cache.get_or_build(1, builder(9), 0s)->number() == 1);
    tuning.fail(std::make_exception_ptr(Refusal{7}), 1h);
    CHECK(cache.get(1)->number() == 1);
    cache.refresh(1).fulfil(value(2));
    CHECK(cache.get(1)->number() == 2);
    cache.close();
    CHECK(cache.try_refresh(1).status() == CANON_CLOSED);
}

TEST(a_value_goes_once_it_has_been_idle)
{
    auto now = 1s;
    canon::cache_options options;
    options.clock = [&] { return now; };
    CacheOf<int> cache(options);
    cache.get_or_build(1, [](canon::build_options &build) {
        build.idle = 10s;
        return Value(1);
    });
    for (int i = 0; i < 5; i++) {
        now += 9s;
        CHECK(cache.get(1));
    }
    now += 12s;
    CHECK(!cache.get(1));
}

TEST(a_wait_times_out_even_if_its_deadline_has_passed)
{
    Cache cache;
    auto claim = cache.get_or_claim(1).claim;
    CHECK(status_of([&] { cache.get_or_build(1, builder(1), 1ms); }) == CANON_TIMED_OUT);
    CHECK(status_of([&] { cache.get_or_claim(1, 0s); }) == CANON_TIMED_OUT);
    CHECK(status_of([&] { cache.wait(1, -1s); }) == CANON_TIMED_OUT);
    CHECK(!cache.get(1).found() && !cache.wait(2).found());
}

TEST(a_claim_moves_to_another_thread_and_ends_once)
{
    Cache cache;
    auto claim = cache.get_or_claim(1).claim;
    std::thread compiler([taken = std::move(claim)]() mutable {
        until_wanted(taken);
        taken.fulfil(value(5));
        CHECK(!taken && status_of([&] { taken.fulfil(value(6)); }) == CANON_INVALID_ARGUMENT);
    });
    CHECK(cache.wait(1)->number() == 5);
    compiler.join();
    auto [hit, none] = cache.get_or_claim(1);
    CHECK(hit && !none && live_values == 1);
}

TEST(a_claim_that_is_dropped_or_overwritten_is_abandoned)
{
    Cache cache;
    cache.get_or_claim(1);
    auto claim = cache.get_or_claim(1, 0s).claim;
    claim = cache.get_or_claim(2).claim;
    CHECK(canon::key_as<int>(claim.key()) == 2 && cache.get_or_claim(1, 0s).claim);
    CHECK(cache.trim().building == 1);
}

TEST(a_reservation_destroys_values_before_the_build)
{
    canon::context context = counted_context();
    canon::cache_options options;
    options.max_bytes = 1500000;
    Cache cache(context, options);
    auto held = cache.put(1, value(1), {1000000});
    cache.get_or_build(2, [&](canon::build_options &build) {
        CHECK(!build.reserve(1000000));
        CHECK(status_of([&] { return build.reserve(2000000); }) == CANON_LIMIT);
        held.reset();
        CHECK(build.reserve(1000000) && live_values == 0);
        build.bytes = 1000000;
        return Value(2);
    });
    CHECK(cache.stats().bytes >= 1000000);
    cache.resize_value(cache.get(2), 500);
    CHECK(cache.stats().bytes < 1000000);
    CHECK(cache.evict(500) && live_values == 0 && !cache.evict(500));
    cache.set_bounds(3, 4000);
    CHECK(cache.stats().max_entries == 3 && cache.stats().max_bytes == 4000);
}

TEST(each_invalidation_drops_what_it_names)
{
    Cache cache;
    canon_token token = canon_token_new();
    auto first = cache.put(1, value(1));
    cache.invalidate_value(first);
    CHECK(!cache.get(1));
    cache.put(1, value(2));
    cache.invalidate_value(first);
    cache.put("a", value(3));
    cache.put(canon::make_key("b", {canon_attr_token("stream", token)}), value(4));
    CHECK(cache.stats().entries == 3);
    cache.invalidate_name("a");
    CHECK(!cache.get("a"));
    cache.invalidate_token(token);
    CHECK(cache.get(1) && cache.stats().entries == 1);
    cache.invalidate_all();
    CHECK(!cache.get(1));
    cache.put(1, value(5));
    cache.clear();
    CHECK(!cache.get(1));
}

TEST(unloading_waits_for_the_last_holder_and_spares_other_owners)
{
    Cache cache;
    canon::owner model = cache.make_owner(), other = cache.make_owner();
    auto held = cache.get_or_build(1, builder(1), model);
    canon::value_options options;
    options.owner = &other;
    cache.put(2, value(2), options);
    CHECK(model.usage().entries == 1 && other.usage().entries == 1);
    CHECK(!model.unload(0s) && !model.unload(1ms));
    CHECK(status_of([&] { cache.get_or_build(3, builder(3), {model, 1s}); }) == CANON_CLOSED);
    held.reset();
    CHECK(model.unload() && live_values == 1 && cache.get(2));
    other = {};
    CHECK(live_values == 0);
}

// Their destructors are the model's code too, and one that holds a value would keep it from ever unloading.
TEST(unloading_destroys_the_exceptions_that_the_owners_builds_threw)
{
    Cache cache;
    canon::owner model = cache.make_owner(), other = cache.make_owner();
    auto throw_for = [&](int key, const canon::lookup_options &lookup, const canon::owner *in_result) {
        try {
            auto build = [&](canon::build_options &options) -> Value {
                options.owner = in_result;
                options.failure_ttl = 1h;
                throw Heavy("no registers");
            };
            cache.get_or_build(key, build, lookup);
        } catch (const Heavy &) {
        }
    };
    throw_for(1, model, nullptr);
    throw_for(2, {}, &model);
    auto own_value = std::make_exception_ptr(cache.get_or_build(3, builder(3), model));
    cache.get_or_claim(4, model).claim.fail(std::exchange(own_value, nullptr), 1h);
    cache.get_or_claim(5, other).claim.fail(std::make_exception_ptr(Refusal{7}), 1h);
    CHECK(live_values == 3);
    CHECK(model.unload(0s) && live_values == 0);
    CHECK(!cache.get(1) && !cache.get(2));
    CHECK(refusal_of([&] { cache.get(5); }) == 7);
}

TEST(an_exception_that_is_thrown_during_an_unload_does_not_hold_it_up)
{
    Cache cache;
    canon::owner model = cache.make_owner();
    auto own_value = std::make_exception_ptr(cache.get_or_build(1, builder(1), model));
    auto claim = cache.get_or_claim(2, model).claim;
    std::thread unloader([&] { CHECK(model.unload()); });
    while (cache.get(1))
        std::this_thread::yield();
    claim.fail(std::exchange(own_value, nullptr));
    unloader.join();
    CHECK(live_values == 0);
}

TEST(an_owner_that_goes_out_of_scope_takes_its_exceptions_along)
{
    Cache cache;
    canon::owner model = cache.make_owner();
    cache.get_or_claim(1, model).claim.fail(std::make_exception_ptr(Heavy("no registers")), 1h);
    CHECK(live_values == 1);
    model = {};
    CHECK(live_values == 0);
}

TEST(an_unload_inside_an_exceptions_destructor_does_not_wait_for_itself)
{
    Cache cache;
    canon::owner model = cache.make_owner();
    bool unloaded_inside = true;
    std::shared_ptr<void> guard(nullptr, [&](void *) { unloaded_inside = model.unload(1ms); });
    auto thrown = std::make_exception_ptr(std::move(guard));
    cache.get_or_claim(1, model).claim.fail(std::exchange(thrown, nullptr), 1h);
    CHECK(model.unload() && !unloaded_inside);
}

TEST(closing_wakes_a_waiter_and_refuses_a_put)
{
    Cache cache;
    auto claim = cache.get_or_claim(1).claim;
    std::thread waiter([&] { CHECK(status_of([&] { cache.get_or_build(1, builder(1)); }) == CANON_CLOSED); });
    until_wanted(claim);
    cache.close();
    waiter.join();
    CHECK(status_of([&] { cache.put(2, value(2)); }) == CANON_CLOSED && live_values == 0);
}

TEST(the_watch_sees_a_miss_and_no_hit)
{
    std::vector<canon_event_kind> kinds;
    canon::cache_options options;
    options.watch = [&](const canon_event &event) { kinds.push_back(event.kind); };
    Cache cache(options);
    cache.get_or_build(1, builder(1));
    cache.get_or_build(1, builder(1));
    CHECK(kinds ==
          std::vector<canon_event_kind>{CANON_EVENT_MISS, CANON_EVENT_BUILD_BEGUN, CANON_EVENT_BUILD_ENDED});
}

// The harness checks that nothing is left.
TEST(each_allocation_may_fail)
{
    for (int allowed = 0, left = -1; left < 0; allowed++) {
        allocations_left = allowed;
        try {
            canon::context context = counted_context();
            Cache cache(context);
            CHECK(cache.get_or_build(1, builder(1))->number() == 1);
            cache.put(2, value(2));
            auto claim = cache.get_or_claim(3).claim;
            auto future = cache.get_future(3);
            claim.fail(std::make_exception_ptr(Refusal{7}));
            CHECK(status_of([&] { future.get(); }) != CANON_OK);
            cache.get_or_claim(3).claim.fulfil(value(3));
        } catch (const std::bad_alloc &) {
        } catch (const canon::error &failure) {
            CHECK(failure.status() == CANON_NO_MEMORY);
        }
        left = std::exchange(allocations_left, -1);
        CHECK(live_values == 0 && live_blocks == 0);
    }
}

TEST(a_try_call_returns_what_its_builder_threw)
{
    CacheOf<int> cache;
    auto got = cache.try_get_or_build(1, [](canon::build_options &build) -> Value {
        build.failure_ttl = 1h;
        throw std::range_error("out of registers");
    });
    CHECK(got.status() == CANON_BUILD_FAILED && got.message() == std::string_view("out of registers"));
    CHECK(got.cause() && cache.try_get(1).cause() == got.cause());
    try {
        got.value();
        CHECK(false);
    } catch (const std::range_error &) {
    }
}

TEST(a_value_is_charged_what_its_build_reserved)
{
    CacheOf<int> cache;
    cache.get_or_build(1, [](canon::build_options &build) {
        CHECK(build.reserve(1000000));
        return Value(1);
    });
    auto claim = cache.get_or_claim(2).claim;
    CHECK(claim.reserve(1000000) && claim.reserve(1000000));
    canon::claim<Value>(std::move(claim)).fulfil(value(2));
    CHECK(cache.stats().bytes > 3000000 && cache.stats().bytes < 3010000);
}
