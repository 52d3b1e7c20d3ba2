#include <vector>

#include "support.hpp"

namespace
{

// A coroutine that starts at once, and is destroyed with this object.
class Task
{
  public:
    // NOLINTBEGIN(readability-convert-member-functions-to-static): the compiler calls them on an object
    struct promise_type {
        Task get_return_object()
        {
            return Task(std::coroutine_handle<promise_type>::from_promise(*this));
        }
        std::suspend_never initial_suspend() noexcept
        {
            return {};
        }
        std::suspend_always final_suspend() noexcept
        {
            return {};
        }
        void return_void() noexcept
        {
        }
        void unhandled_exception() noexcept
        {
            CHECK(false);
        }
    };
    // NOLINTEND(readability-convert-member-functions-to-static)

    explicit Task(std::coroutine_handle<> coroutine) : frame_(coroutine.address())
    {
    }

  private:
    struct Destroy {
        void operator()(void *frame) const
        {
            std::coroutine_handle<>::from_address(frame).destroy();
        }
    };
    std::unique_ptr<void, Destroy> frame_;
};

// Sets `out` to the value's number, having built 9 if it had to, or to minus the code of a Refusal.
Task fetch(canon::awaitable<Value> pending, int &out)
{
    try {
        Answer got = co_await pending;
        out = (got.claim ? got.claim.fulfil(value(9)) : got.value)->number();
    } catch (const canon::error &) {
        out = -refusal_of([] { throw; });
    }
}

} // namespace

TEST(a_claim_and_a_hit_do_not_suspend)
{
    Cache cache;
    int built = 0, hit = 0;
    fetch(cache.get_async(1), built);
    fetch(cache.get_async(1), hit);
    CHECK(built == 9 && hit == 9 && cache.stats().builds == 1);
}

TEST(the_end_of_a_build_resumes_with_its_value_failure_or_claim)
{
    Cache cache;
    int out[3] = {};
    canon::claim<Value> claims[3];
    std::vector<Task> tasks;
    for (int key = 0; key < 3; key++) {
        claims[key] = cache.get_or_claim(key).claim;
        tasks.push_back(fetch(cache.get_async(key), out[key]));
        CHECK(out[key] == 0);
    }
    claims[0].fulfil(value(5));
    claims[1].fail(std::make_exception_ptr(Refusal{7}));
    claims[2].abandon();
    CHECK(out[0] == 5 && out[1] == -7 && out[2] == 9);
}

TEST(a_coroutine_resumes_on_its_executor)
{
    Cache cache;
    int out = 0;
    std::coroutine_handle<> posted;
    auto claim = cache.get_or_claim(1).claim;
    Task task = fetch(cache.get_async(1, {}, [&](std::coroutine_handle<> ready) { posted = ready; }), out);
    std::thread([&] { claim.fulfil(value(5)); }).join();
    CHECK(posted && out == 0);
    posted.resume();
    CHECK(out == 5);
}

TEST(destroying_a_suspended_coroutine_cancels_it)
{
    Cache cache;
    int out = 0;
    auto claim = cache.get_or_claim(1).claim;
    fetch(cache.get_async(1), out);
    CHECK(!claim.is_wanted());
    claim.fulfil(value(5));
    CHECK(out == 0);
}

TEST(an_earlier_subscriber_may_destroy_a_suspended_coroutine)
{
    Cache cache;
    int out = 0, out_when_destroyed = -1;
    std::optional<Task> task;
    auto claim = cache.get_or_claim(1).claim;
    cache.subscribe(1, [&](Answer /*got*/, const std::exception_ptr & /*none*/) {
        out_when_destroyed = out;
        task.reset();
    });
    task = fetch(cache.get_async(1), out);
    claim.fulfil(value(5));
    CHECK(out == out_when_destroyed);
}

TEST(suspending_races_with_fulfil)
{
    Cache cache;
    for (int key = 1; key <= 300; key++) {
        int out = 0;
        auto claim = cache.get_or_claim(key).claim;
        std::atomic<bool> started{false};
        std::thread compiler([&] {
            started = true;
            until_wanted(claim);
            claim.fulfil(value(key));
        });
        while (!started)
            std::this_thread::yield();
        Task task = fetch(cache.get_async(key), out);
        compiler.join();
        CHECK(out == key);
    }
}

TEST(a_coroutine_may_await_a_result)
{
    CacheOf<int> cache;
    canon_status status = CANON_OK;
    auto await = [](canon::try_awaitable<int, Value> pending, canon_status &out) -> Task {
        out = (co_await pending).status();
    };
    auto claim = cache.get_or_claim(1).claim;
    Task task = await(cache.try_get_async(1), status);
    claim.fail(canon::error(CANON_UNSUPPORTED, "no kernel"));
    CHECK(status == CANON_UNSUPPORTED);
}

TEST(a_chain_of_resumptions_does_not_nest)
{
    constexpr int length = 1000;
    static int depth, deepest;
    auto compile = [](CacheOf<int> &nodes, int node) -> Task {
        auto own = co_await nodes.get_async(node);
        auto input = co_await nodes.get_async(node - 1);
        deepest = (std::max)(deepest, ++depth);
        own.claim.fulfil(value(input.value->number() + 1));
        depth--;
    };
    CacheOf<int> nodes;
    auto first = nodes.get_or_claim(0).claim;
    std::vector<Task> tasks;
    for (int node = 1; node <= length; node++)
        tasks.push_back(compile(nodes, node));
    first.fulfil(value(0));
    CHECK(deepest == 1 && nodes.get(length)->number() == length);
}
