#include <vector>

#include "support.hpp"

namespace
{

using Future = canon::future<int, Value>;

bool is_ready(const Future &future)
{
    return future.wait_for(0s) == std::future_status::ready;
}

} // namespace

TEST(a_future_gives_a_claim_a_value_or_the_failure)
{
    CacheOf<int> cache;
    auto claim = cache.get_future(1).get().claim;
    Future failed = cache.get_future(1);
    CHECK(claim.key() == 1 && claim.is_wanted() && !is_ready(failed));
    claim.fail(std::make_exception_ptr(Refusal{7}));
    CHECK(is_ready(failed) && refusal_of([&] { failed.get(); }) == 7);
    CHECK(!failed.valid() && status_of([&] { failed.get(); }) == CANON_INVALID_ARGUMENT);

    claim = cache.get_future(1).get().claim;
    Future waited = cache.get_future(1), cancelled = cache.get_future(1);
    std::future<canon::answer<int, Value>> plain = cache.get_future(1);
    auto shared = cache.get_future(1).share();
    CHECK(cancelled.cancel() && is_ready(cancelled) && cancelled.try_get().status() == CANON_CANCELLED);
    std::thread compiler([&] { claim.fulfil(value(5)); });
    waited.wait();
    CHECK(waited.get().value->number() == 5 && plain.get().value && shared.get().value);
    compiler.join();
    CHECK(is_ready(cache.get_future(1)));
}

TEST(an_unread_future_holds_up_nobody)
{
    CacheOf<int> cache;
    Future ahead = cache.get_future(1);
    CHECK(is_ready(ahead) && cache.trim().building == 0);
    CHECK(cache.get_or_build(1, builder(1), 0s)->number() == 1);
    CHECK(ahead.get().value->number() == 1);

    auto claim = cache.get_or_claim(2).claim;
    Future subscribed = cache.get_future(2);
    claim.abandon();
    CHECK(cache.trim().building == 0 && subscribed.get().claim);
}

TEST(a_future_that_found_no_build_shares_a_later_one)
{
    CacheOf<int> cache;
    Future first = cache.get_future(1), second = cache.get_future(1);
    auto claim = first.get().claim;
    CHECK(claim && second.wait_until(std::chrono::steady_clock::now()) == std::future_status::timeout);
    canon::value_options once;
    once.keep = CANON_KEEP_NEVER;
    claim.fulfil(value(5), once);
    CHECK(is_ready(second) && second.get().value->number() == 5);
}

TEST(dropping_futures_hands_no_claim_from_one_to_the_next)
{
    constexpr int count = 2000;
    int claims = 0;
    canon::cache_options options;
    options.watch = [&](const canon_event &event) { claims += event.kind == CANON_EVENT_BUILD_BEGUN; };
    CacheOf<int> cache(options);
    auto claim = cache.get_or_claim(1).claim;
    std::vector<Future> batch(count);
    for (Future &each : batch)
        each = cache.get_future(1);
    batch.clear();
    CHECK(!claim.is_wanted() && claims == 1);

    batch.resize(count);
    for (Future &each : batch)
        each = cache.get_future(1);
    claim.abandon();
    CHECK(claims <= 1 + count && cache.trim().building == 0);
    const int before = claims;
    batch.clear();
    CHECK(claims == before);
}

TEST(a_future_claims_for_its_owner_and_may_outlive_it_and_its_cache)
{
    auto cache = std::make_unique<CacheOf<int>>(counted_context());
    canon::owner model = cache->make_owner();
    Future read = cache->get_future(1, model), after_owner = cache->get_future(2, model);
    Future after_cache = cache->get_future(3);
    read.get().claim.fulfil(value(1));
    CHECK(model.usage().entries == 1);
    model = {};
    CHECK(after_owner.try_get().status() == CANON_CLOSED);
    cache->put(3, value(3));
    cache.reset();
    CHECK(live_values == 0 && is_ready(after_cache) && after_cache.try_get().status() == CANON_CLOSED);
}

TEST(a_future_may_be_read_inside_a_subscriber)
{
    CacheOf<int> cache;
    auto outer = cache.get_or_claim(0).claim, fulfilled = cache.get_or_claim(1).claim;
    auto abandoned = cache.get_or_claim(2).claim;
    cache.subscribe(2,
                    [](canon::result<canon::answer<int, Value>> got) { got.value().claim.fulfil(value(2)); });
    Future first = cache.get_future(1), second = cache.get_future(2);
    int sum = 0;
    cache.subscribe(0, [&](const canon::result<canon::answer<int, Value>> & /*got*/) {
        fulfilled.fulfil(value(1));
        sum = first.get().value->number();
        abandoned.abandon();
        second.wait();
        sum += second.get().value->number();
    });
    outer.fulfil(value(0));
    CHECK(sum == 3);
}
