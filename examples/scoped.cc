// canon from C++: values are owned objects, references release themselves, and a builder may throw.
#include <iostream>
#include <string>

#include <canon/canon.hpp>

struct Kernel {
    std::string code;
};

static void run()
{
    canon::context context = canon::make_context();
    canon::cache<Kernel> kernels(context, 100);
    canon_key key = {};
    key.name = canon::bytes("matmul");

    try {
        kernels.get_or_build(
            key, [](const canon_key & /*key*/, canon_result & /*result*/) -> std::unique_ptr<Kernel> {
                throw std::length_error("out of registers");
            });
    } catch (const std::length_error &failure) {
        std::cout << "the first build failed: " << failure.what() << '\n';
    }

    // The failure was not cached, and left nothing behind.
    canon::ref<Kernel> kernel = kernels.get_or_build(key, [](const canon_key &asked,
                                                             canon_result & /*result*/) {
        return std::make_unique<Kernel>(Kernel{"code for " + std::string(asked.name.data, asked.name.size)});
    });
    canon::check(canon_cache_clear(kernels.get()));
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
