#include <cstdlib>
#include <vector>

#include "support.hpp"

std::atomic<int> live_values{0}, live_blocks{0};
thread_local int calls_of_new = 0;
thread_local int allocations_left = -1;

namespace
{

auto &tests()
{
    static std::vector<std::pair<const char *, void (*)()>> all;
    return all;
}

bool may_allocate()
{
    return allocations_left < 0 || allocations_left-- > 0;
}

} // namespace

// Clang's ThreadSanitizer runtime has its own, which cannot be replaced.
#ifndef CANON_THREAD_SANITIZER
void *operator new(size_t size, const std::nothrow_t & /*tag*/) noexcept
{
    calls_of_new++;
    return may_allocate() ? std::malloc(size) : nullptr;
}

void *operator new(size_t size)
{
    if (void *memory = operator new(size, std::nothrow))
        return memory;
    throw std::bad_alloc();
}

[[gnu::noinline]] void operator delete(void *memory) noexcept
{
    std::free(memory);
}

[[gnu::noinline]] void operator delete(void *memory, size_t /*size*/) noexcept
{
    std::free(memory);
}
#endif

void fail(const char *file, int line, const char *condition)
{
    std::fprintf(stderr, "%s:%d: %s\n", file, line, condition);
    std::_Exit(1);
}

bool add_test(const char *name, void (*run)()) noexcept
{
    tests().emplace_back(name, run);
    return true;
}

canon::context counted_context()
{
    canon_context_options options = {};
    options.size = sizeof options;
    options.allocator.allocate = [](void * /*user*/, size_t size, size_t /*alignment*/) -> void * {
        if (!may_allocate())
            return nullptr;
        live_blocks++;
        return operator new (size, std::align_val_t{64});
    };
    options.allocator.free = [](void * /*user*/, void *memory, size_t /*size*/, size_t /*alignment*/) {
        live_blocks--;
        operator delete (memory, std::align_val_t{64});
    };
    return canon::make_context(&options);
}

int main()
{
    for (auto [name, run] : tests()) {
        std::fprintf(stderr, "[ RUN      ] %s\n", name);
        run();
        CHECK(live_values == 0);
        CHECK(live_blocks == 0);
        std::fprintf(stderr, "[       OK ] %s\n", name);
    }
}
