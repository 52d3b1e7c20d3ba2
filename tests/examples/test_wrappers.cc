// A builder that throws, with a thread waiting for it, leaves the cache sound. cmocka is not used here,
// because its longjmp would skip destructors.
#include <atomic>
#include <cstdlib>
#include <future>
#include <iostream>
#include <thread>

#include <canon/canon.hpp>

#define CHECK(condition) \
    ((condition) ? void() : (std::cerr << __LINE__ << ": " #condition "\n", std::exit(1)))

namespace
{

std::atomic<int> live{0};

struct Value {
    Value()
    {
        live++;
    }
    ~Value()
    {
        live--;
    }
};

std::unique_ptr<Value> build(const canon_key & /*key*/, canon_result & /*result*/)
{
    return std::make_unique<Value>();
}

uint64_t waits_of(const canon::cache<Value> &cache)
{
    canon_cache_stats stats = {};
    stats.size = sizeof stats;
    canon::check(canon_cache_get_stats(cache.get(), &stats));
    return stats.waits;
}

void test(const canon::context &context)
{
    canon::cache<Value> cache(context);
    canon_key key = {};
    key.name = canon::bytes("k");
    std::future<canon::ref<Value>> waiter;
    try {
        cache.get_or_build(
            key, [&](const canon_key & /*key*/, canon_result & /*result*/) -> std::unique_ptr<Value> {
                waiter = std::async(std::launch::async, [&] { return cache.get_or_build(key, build); });
                while (waits_of(cache) == 0)
                    std::this_thread::yield();
                throw std::domain_error("no such kernel");
            });
        CHECK(false);
    } catch (const std::domain_error &) {
    }
    try {
        waiter.get();
        CHECK(false);
    } catch (const canon::error &error) {
        CHECK(error.status() == CANON_BUILD_FAILED && std::string_view(error.what()) == "no such kernel");
    }

    canon::string interned = canon::intern(context, key);
    canon_key prepared = {};
    prepared.interned = interned.get();
    canon::ref<Value> copy;
    {
        canon::ref<Value> first = cache.get_or_build(key, build);
        CHECK(&*cache.get_or_build(prepared, build) == &*first);
        copy = first;
    }
    canon::check(canon_cache_clear(cache.get()));
    CHECK(live == 1);
}

} // namespace

int main() // NOLINT(bugprone-exception-escape): that fails the test
{
    canon::context context = canon::make_context();
    test(context);
    CHECK(live == 0 && canon_context_destroy(context.release()) == CANON_OK);
}
