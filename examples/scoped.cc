// canon from C++: a struct is a key, values are owned objects, references release themselves, and a builder
// may throw.
#include <iostream>
#include <string>
#include <vector>

#include <canon/canon.hpp>

struct Request {
    std::string op;
    std::vector<int64_t> dims;
};

struct Kernel {
    std::string code;
};

static void run()
{
    canon::cache<Request, Kernel> kernels;
    const Request key = {"matmul", {8, 512}};

    try {
        kernels.get_or_build(key, []() -> Kernel { throw std::length_error("out of registers"); });
    } catch (const std::length_error &failure) {
        std::cout << "the first build failed: " << failure.what() << '\n';
    }

    // The failure was not cached, so this builds again.
    canon::ref<Kernel> kernel = kernels.get_or_build(key, [&] { return Kernel{"code for " + key.op}; });
    kernels.clear();
    std::cout << "still held after a clear: " << kernel->code << '\n';
}

int main()
{
    try {
        run();
    } catch (const std::exception &failure) {
        std::cerr << failure.what() << '\n';
        return 1;
    }
}
