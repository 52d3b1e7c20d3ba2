// The calls that do not throw. This file is compiled without exceptions and RTTI.
#include <string>
#include <vector>

#include "support.hpp"

namespace
{

using Key = std::pair<std::string, std::vector<int>>;
using Outcome = canon::result<canon::answer<Key, Value>>;

Key conv()
{
    return {"conv", {3, 3}};
}

canon::error no_kernel()
{
    return {CANON_UNSUPPORTED, "no kernel"};
}

template <class Result> bool is_no_kernel(const Result &got)
{
    return !got && got.status() == CANON_UNSUPPORTED && got.message() == std::string_view("no kernel");
}

} // namespace

TEST(a_builder_returns_a_value_or_a_failure)
{
    CacheOf<Key> cache;
    auto build = [](int number) {
        return [number]() -> canon::result<std::unique_ptr<Value>> {
            if (!number)
                return no_kernel();
            return value(number);
        };
    };
    CHECK(is_no_kernel(cache.try_get_or_build(conv(), build(0))));
    CHECK(cache.try_get(conv()).value() == nullptr);
    auto built = cache.try_get_or_build(conv(), build(1));
    CHECK(built && built.status() == CANON_OK && !*built.message() && built.value()->number() == 1);
    CHECK(cache.get_or_build(conv(), build(0)) == built.value());
}

TEST(a_returned_failure_reaches_waiters_and_is_remembered)
{
    CacheOf<Key> cache;
    std::thread waiter;
    auto got = cache.try_get_or_build(
        conv(), [&](canon::build_options &build) -> canon::result<std::unique_ptr<Value>> {
            waiter = std::thread([&] { CHECK(is_no_kernel(cache.try_get_or_build(conv(), builder(1)))); });
            until_wanted(build);
            build.failure_ttl = 1h;
            return no_kernel();
        });
    waiter.join();
    CHECK(is_no_kernel(got) && !got.cause());
    CHECK(is_no_kernel(cache.try_get(conv())) && is_no_kernel(cache.try_wait(conv())));
    CHECK(is_no_kernel(cache.try_get_or_claim(conv())) && is_no_kernel(cache.get_future(conv()).try_get()));

    canon::cache<int, int> outer;
    CHECK(is_no_kernel(
        outer.try_get_or_build(1, [&]() -> canon::result<int> { return cache.try_get(conv()).failure(); })));
}

TEST(a_failure_is_never_taken_for_a_miss_or_a_success)
{
    CacheOf<Key> cache;
    auto claim = cache.get_or_claim(conv()).claim;
    std::thread waiter([&] { CHECK(cache.try_wait(conv()).status() == CANON_NOT_FOUND); });
    until_wanted(claim);
    claim.fail(canon::error(CANON_NOT_FOUND, "no such file"), 1h);
    waiter.join();
    CHECK(cache.try_get(conv()).status() == CANON_NOT_FOUND);
    CHECK(canon::result<int>(canon::error(CANON_OK, "")).status() == CANON_BUILD_FAILED);
}

TEST(the_librarys_own_failures_are_returned)
{
    canon::cache_options options;
    options.max_bytes = 1 << 20;
    CacheOf<Key> cache(options);
    auto claim = cache.try_get_or_claim(conv()).value().claim;
    CHECK(claim.key() == conv() && claim.try_reserve(1 << 21) == CANON_LIMIT &&
          claim.try_reserve(1) == CANON_OK);
    CHECK(cache.try_get_or_build(conv(), builder(1), 0s).status() == CANON_TIMED_OUT);
    CHECK(claim.try_fulfil(value(1)) && claim.try_fulfil(value(2)).status() == CANON_INVALID_ARGUMENT);
    cache.close();
    CHECK(cache.try_put(conv(), value(3)).status() == CANON_CLOSED && live_values == 0);

    Cache untyped;
    CHECK(untyped.try_put(1, value(1)) && untyped.try_get(1.0).status() == CANON_INVALID_ARGUMENT);
}

TEST(a_callback_may_take_a_result)
{
    CacheOf<Key> cache;
    std::vector<Outcome> told;
    told.reserve(3);
    auto tell = [&](Outcome got) { told.push_back(std::move(got)); };
    cache.subscribe(conv(), tell);
    cache.subscribe(conv(), tell);
    told[0].value().claim.fail(no_kernel());
    cache.put(conv(), value(1));
    cache.subscribe(conv(), tell);
    CHECK(told.size() == 3 && is_no_kernel(told[1]) && told[2].value().value->number() == 1);
}
