// What the C++ tests share. They do not use cmocka, because its longjmp would skip destructors.
#ifndef TESTS_CPP_SUPPORT_HPP
#define TESTS_CPP_SUPPORT_HPP

#include <atomic>
#include <thread>

#include <canon/canon.hpp>

using namespace std::chrono_literals;

[[noreturn]] void fail(const char *file, int line, const char *condition);
bool add_test(const char *name, void (*run)()) noexcept;

#define CHECK(...) ((__VA_ARGS__) ? void() : fail(__FILE__, __LINE__, #__VA_ARGS__))

// After each test, no Value may be alive, and no context of counted_context() may have memory left.
#define TEST(name)                                          \
    static void name();                                     \
    static const bool name##_added = add_test(#name, name); \
    static void name()

extern std::atomic<int> live_values, live_blocks;
extern thread_local int calls_of_new;
// The allocations of this thread that succeed before one fails, by `new` or in a counted context.
extern thread_local int allocations_left;

canon::context counted_context();

class Value
{
  public:
    explicit Value(int given) : number_(given)
    {
        live_values++;
    }
    Value(const Value &) = delete;
    ~Value()
    {
        live_values--;
    }

    int number() const
    {
        return number_;
    }

  private:
    int number_;
};

using Cache = canon::cache<Value>;
using Answer = canon::answer<Value>;
template <class Key> using CacheOf = canon::cache<Key, Value>;

inline std::unique_ptr<Value> value(int number)
{
    return std::make_unique<Value>(number);
}

inline auto builder(int number)
{
    return [number] { return Value(number); };
}

// An exception that has nothing to do with std::exception.
struct Refusal {
    int code;
};

#ifdef __cpp_exceptions
template <class Call> canon_status status_of(Call call)
{
    try {
        call();
    } catch (const canon::error &failure) {
        return failure.status();
    }
    return CANON_OK;
}

// The code of the Refusal that is nested in what `call` throws, or 0.
template <class Call> int refusal_of(Call call)
{
    try {
        call();
    } catch (const canon::error &failure) {
        try {
            std::rethrow_if_nested(failure);
        } catch (const Refusal &refusal) {
            return failure.status() == CANON_BUILD_FAILED ? refusal.code : 0;
        }
    }
    return 0;
}
#endif

// The gate: returns once another thread or a subscription is waiting for the build.
template <class Claim> void until_wanted(const Claim &claim)
{
    while (!claim.is_wanted())
        std::this_thread::yield();
}

#endif
