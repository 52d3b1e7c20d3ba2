// Forks, and cancelled threads.
#include <pthread.h>
#include <sys/wait.h>
#include <unistd.h>

#include "support.hpp"

TEST(a_future_in_a_forked_child_gets_an_answer)
{
    CacheOf<int> cache;
    auto unfinished = cache.get_or_claim(1).claim, finished = cache.get_or_claim(2).claim;
    auto read = cache.get_future(1), polled = cache.get_future(1), told = cache.get_future(2);
    finished.fail(std::make_exception_ptr(Refusal{7}));
    const pid_t child = fork();
    if (child == 0) {
        alarm(60);
        CHECK(polled.wait_for(0s) == std::future_status::ready);
        read.get().claim.fulfil(value(5));
        CHECK(polled.get().value->number() == 5 && refusal_of([&] { told.get(); }) == 7);
        std::_Exit(0);
    }
    int status = -1;
    CHECK(waitpid(child, &status, 0) == child && status == 0);
    unfinished.fulfil(value(6));
    CHECK(read.get().value->number() == 6);
}

// Elsewhere a cancellation unwinds nothing.
#ifdef __GLIBC__
TEST(a_cancelled_thread_unwinds_through_its_builder)
{
    CacheOf<int> cache;
    std::thread waiter;
    int number = 0;
    std::thread([&] {
        cache.get_or_build(1, [&](canon::build_options &build) {
            const Value local(0);
            waiter = std::thread([&] { number = cache.get_or_build(1, builder(2))->number(); });
            until_wanted(build);
            pthread_cancel(pthread_self());
            pthread_testcancel();
            return Value(1);
        });
        CHECK(false);
    }).join();
    waiter.join();
    CHECK(number == 2 && live_values == 1 && cache.stats().failures == 0);
}
#endif
