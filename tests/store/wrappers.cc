// canon::store. Each `program` stands for a process: a cache and a store of its own, on the one folder.
#include <cstdlib>
#include <filesystem>
#include <iostream>
#include <thread>

#include <canon/store.hpp>

#define CHECK(condition) check_that(condition, __LINE__, #condition)

namespace
{

using namespace std::chrono_literals;

int failures;
char folder[] = "/tmp/canon-store-XXXXXX";

void check_that(bool holds, int line, const char *condition)
{
    if (!holds)
        std::cerr << "line " << line << ": " << condition << '\n';
    failures += !holds;
}

std::string dump(const std::string &code)
{
    if (code == "private")
        throw canon::error(CANON_UNSUPPORTED, "not for others");
    if (code == "undumpable")
        throw std::runtime_error("cannot dump");
    return code;
}

struct program {
    canon_result loaded = {};
    canon::cache<std::string> cache;
    canon::store<std::string> store{cache,
                                    {"compiler 1", {folder}},
                                    dump,
                                    [this](std::string_view bytes, const canon_key &, canon_result &result) {
                                        loaded = result;
                                        if (bytes == "unloadable")
                                            throw std::runtime_error("cannot load");
                                        return bytes == "stale" ? nullptr
                                                                : std::make_unique<std::string>(bytes);
                                    }};

    std::string get(int key, const char *built) const
    {
        return *cache.get_or_build(key, store.around([&] { return std::string(built); }));
    }
};

void test_a_second_program_loads_until_the_key_is_invalidated()
{
    CHECK(program().get(1, "first") == "first");
    program second;
    CHECK(second.get(1, "second") == "first");
    CHECK(second.loaded.bytes == sizeof(std::string));
    second.store.invalidate(1);
    CHECK(second.get(1, "second") == "first");
    CHECK(second.store.stats().loads == 1);
    CHECK(program().get(1, "third") == "third");
}

void test_a_builders_options_are_stored_and_a_claim_loads_them()
{
    auto build = [](canon::build_options &options) {
        options.bytes = 5000;
        options.cost = 7;
        options.ttl = 1h;
        return std::make_unique<std::string>("dear");
    };
    program first;
    auto claimed = first.cache.get_or_claim(2).claim;
    CHECK(*first.store.fulfil(claimed, build) == "dear");

    program second;
    auto subscribed =
        second.cache.subscribe(2, [&](canon::answer<std::string> got, const std::exception_ptr &) {
            claimed = std::move(got.claim);
        });
    second.store.fulfil(claimed, [] { return std::string("built again"); });
    CHECK(*second.cache.get(2) == "dear");
    CHECK(second.loaded.cost == 7 && second.loaded.ttl_ns > 0 && second.cache.stats().bytes >= 5000);
}

void test_a_builder_that_throws_frees_the_lease_and_keeps_its_exception()
{
    program first;
    int builds = 0;
    auto fail = [&](canon::build_options &options) -> std::string {
        builds++;
        options.failure_ttl = 1h;
        throw std::range_error("out of registers");
    };
    int caught = 0;
    for (int i = 0; i < 2; i++) {
        try {
            first.cache.get_or_build(3, first.store.around(fail));
        } catch (const std::range_error &) {
            caught += i == 0;
        } catch (const canon::build_error &) {
            caught += i == 1;
        }
    }
    CHECK(caught == 2 && builds == 1);
    program second;
    CHECK(second.get(3, "second") == "second" && second.store.stats().waits == 0);
}

void test_what_dump_and_load_throw_never_reaches_a_lookup()
{
    program first, second;
    int key = 10;
    for (const char *code : {"private", "undumpable", "unloadable", "stale"}) {
        CHECK(first.get(++key, code) == code);
        CHECK(second.get(key, "fresh") == "fresh");
    }
    canon_store_stats stats = first.store.stats();
    CHECK(stats.skips == 1 && stats.errors == 1 && second.store.stats().rejections == 2);
    CHECK(std::string(stats.last_error.message).find("cannot dump") != std::string::npos);
}

template <class T> T get_stored(T built)
{
    canon::cache<T> cache;
    canon::store<T> store(
        cache, {"compiler 1", {folder}}, [](const T &value) { return std::vector<T>{value}; },
        [](std::string_view bytes) { return *reinterpret_cast<const T *>(bytes.data()); });
    return *cache.get_or_build("matmul", store.around([&] { return built; }));
}

void test_each_type_of_value_has_its_own_entries()
{
    CHECK(get_stored(0.5F) == 0.5F && get_stored(64) == 64 && get_stored(7U) == 7);
    CHECK(get_stored(1.5F) == 0.5F && get_stored(65) == 64);
}

void test_what_the_cache_forgets_is_not_loaded()
{
    program first;
    CHECK(first.get(4, "old") == "old");
    first.cache.invalidate(4);
    CHECK(first.get(4, "new") == "new");
}

void test_a_lookups_timeout_ends_its_wait_for_another_program()
{
    program first, second;
    canon_status status = CANON_OK;
    auto ask_second = [&] {
        try {
            second.cache.get_or_build(5, second.store.around([] { return std::string("second"); }), {1ms});
        } catch (const canon::error &failure) {
            status = failure.status();
        }
    };
    first.cache.get_or_build(5, first.store.around([&] {
        std::thread(ask_second).join();
        return std::string("first");
    }));
    CHECK(status == CANON_TIMED_OUT && second.cache.stats().failures == 0 &&
          second.get(5, "second") == "first");
}

void test_a_store_of_vectors_moves_and_needs_a_salt()
{
    using numbers = std::vector<int>;
    canon::cache<const numbers> cache;
    auto as_is = [](const numbers &value) -> const numbers & { return value; };
    auto load = [](std::string_view bytes) {
        const auto *first = reinterpret_cast<const int *>(bytes.data());
        return numbers(first, first + bytes.size() / sizeof(int));
    };
    canon::store<const numbers> made(cache, {"vectors", {folder}}, as_is, load), store = std::move(made);
    cache.get_or_build(1, store.around([](const canon_key &, canon_result &) { return numbers{1, 2, 3}; }));
    cache.clear();
    CHECK(cache.get_or_build(1, store.around([] { return numbers(); }))->at(2) == 3);
    try {
        canon::store<const numbers> unsalted(cache, {""}, as_is, load);
        CHECK(!unsalted.get());
    } catch (const canon::error &failure) {
        CHECK(failure.status() == CANON_INVALID_ARGUMENT);
    }
}

} // namespace

int main()
try {
    if (!mkdtemp(folder))
        return EXIT_FAILURE;
    test_a_second_program_loads_until_the_key_is_invalidated();
    test_a_builders_options_are_stored_and_a_claim_loads_them();
    test_a_builder_that_throws_frees_the_lease_and_keeps_its_exception();
    test_what_dump_and_load_throw_never_reaches_a_lookup();
    test_each_type_of_value_has_its_own_entries();
    test_what_the_cache_forgets_is_not_loaded();
    test_a_lookups_timeout_ends_its_wait_for_another_program();
    test_a_store_of_vectors_moves_and_needs_a_salt();
    std::filesystem::remove_all(folder);
    return failures ? EXIT_FAILURE : EXIT_SUCCESS;
} catch (const std::exception &failure) {
    std::cerr << failure.what() << '\n';
    return EXIT_FAILURE;
}
