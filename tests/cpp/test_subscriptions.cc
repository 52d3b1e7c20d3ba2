#include <vector>

#include "support.hpp"

namespace
{

struct Inbox {
    int calls = 0;
    Answer got;
    std::exception_ptr thrown;
};

auto into(Inbox &inbox)
{
    auto counted = std::make_shared<Value>(0);
    return [&inbox, counted](Answer got, std::exception_ptr thrown) {
        inbox = {inbox.calls + 1, std::move(got), std::move(thrown)};
    };
}

} // namespace

TEST(a_callback_runs_once_for_a_claim_a_wait_and_a_hit)
{
    Cache cache;
    Inbox first, second, third;
    cache.subscribe("k", into(first));
    auto subscription = cache.subscribe("k", into(second));
    CHECK(first.calls == 1 && first.got.claim && second.calls == 0);
    first.got.claim.fulfil(value(5));
    CHECK(second.calls == 1 && second.got.value->number() == 5 && !second.got.claim && !second.thrown);
    CHECK(live_values == 1); // the callback has gone, though its subscription has not
    CHECK(!subscription.cancel());
    CHECK(!cache.subscribe("k", into(third)).cancel() && third.calls == 1 && third.got.value);
}

TEST(dropping_a_subscription_does_not_cancel_it)
{
    Cache cache;
    Inbox inbox;
    auto claim = cache.get_or_claim(1).claim;
    cache.subscribe(1, into(inbox));
    claim.fail(std::make_exception_ptr(Refusal{7}), 1h);
    CHECK(inbox.calls == 1 && refusal_of([&] { std::rethrow_exception(inbox.thrown); }) == 7);
    cache.subscribe(1, into(inbox));
    CHECK(inbox.calls == 2 && refusal_of([&] { std::rethrow_exception(inbox.thrown); }) == 7);
}

TEST(a_cancelled_callback_is_destroyed_and_never_runs)
{
    Cache cache;
    Inbox inbox;
    auto claim = cache.get_or_claim(1).claim;
    auto subscription = cache.subscribe(1, into(inbox));
    CHECK(claim.is_wanted() && subscription.cancel() && !subscription.cancel());
    CHECK(!claim.is_wanted() && live_values == 0);
    claim.fulfil(value(1));
    CHECK(inbox.calls == 0);
}

TEST(cancelling_during_the_callback_says_that_it_runs)
{
    Cache cache;
    std::promise<void> entered, cancelled;
    auto claim = cache.get_or_claim(1).claim;
    auto subscription = cache.subscribe(1, [&, own = value(3)](Answer /*got*/, const std::exception_ptr &) {
        entered.set_value();
        cancelled.get_future().wait();
        CHECK(own->number() == 3);
    });
    std::thread compiler([&] { claim.fulfil(value(1)); });
    entered.get_future().wait();
    CHECK(!subscription.cancel());
    cancelled.set_value();
    compiler.join();
}

TEST(cancel_races_with_fulfil)
{
    Cache cache;
    for (int key = 0; key < 300; key++) {
        Inbox inbox;
        auto claim = cache.get_or_claim(key).claim;
        auto subscription = cache.subscribe(key, into(inbox));
        std::atomic<bool> started{false};
        std::thread compiler([&] {
            started = true;
            claim.fulfil(value(key));
        });
        while (!started)
            std::this_thread::yield();
        bool cancelled = subscription.cancel();
        compiler.join();
        CHECK(inbox.calls == (cancelled ? 0 : 1));
    }
}
