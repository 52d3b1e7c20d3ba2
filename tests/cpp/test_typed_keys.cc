// The keys of a cache<Key, T>.
#include <bitset>
#include <complex>
#include <deque>
#include <string>
#include <vector>
#if __cplusplus >= 202002L
#include <span>
#endif

#include "support.hpp"

namespace
{

struct Shape {
    int32_t rows, columns;
};

struct Request {
    std::string op;
    std::vector<int64_t> dims;
};

// Calls `use` with the key that C sees.
template <class Key, class Use> auto with_c_key(const Key &key, Use use)
{
    CacheOf<Key> cache;
    const canon::claim<Value> claim = cache.get_or_claim(key).claim;
    return use(claim.key());
}

template <class Key> std::string bytes_of(const Key &key)
{
    return with_c_key(key,
                      [](const canon_key &whole) { return std::string(whole.bytes.data, whole.bytes.size); });
}

template <class Key> bool is_its_own_bytes(const Key &key)
{
    return bytes_of(key) == std::string(reinterpret_cast<const char *>(&key), sizeof key);
}

template <class Key> Key given_back(const Key &key)
{
    return CacheOf<Key>().get_or_claim(key).claim.key();
}

} // namespace

TEST(arguments_convert_to_the_key)
{
    CacheOf<size_t> plans;
    plans.put(size_t{64}, value(1));
    CHECK(plans.get(64) && plans.get('@'));
    plans.invalidate(64);
    CHECK(!plans.get(size_t{64}));

    CacheOf<Shape> kernels;
    kernels.get_or_build({8, 512}, builder(1));
    CHECK(kernels.get(Shape{8, 512}) && !kernels.get({512, 8}));
}

TEST(a_plain_struct_is_its_own_bytes)
{
    struct WithConstructor {
        WithConstructor(int64_t first, int64_t second) : rows_(first), columns_(second)
        {
        }

      private:
        [[maybe_unused]] int64_t rows_, columns_;
    };
    struct Derived : Shape {
        std::chrono::duration<int32_t> period;
    };
    struct Flags {
        uint32_t low : 16, high : 16;
        std::array<int16_t, 2> strides;
    };
    CHECK(is_its_own_bytes(Shape{2, 3}) && is_its_own_bytes(WithConstructor(2, 3)));
    CHECK(is_its_own_bytes(Derived{{2, 3}, 4s}) && is_its_own_bytes(Flags{2, 3, {4, 5}}));
    CHECK(is_its_own_bytes(std::complex<float>(2, 3)) && is_its_own_bytes(std::bitset<64>(5)));
    CHECK(given_back(Flags{2, 3, {4, 5}}).high == 3);
}

// Stores keep these bytes. The numbers have one byte, so that their order in memory plays no part.
TEST(the_encoding_is_fixed)
{
    using Bytes = std::vector<int8_t>;
    using Key = std::tuple<std::string, Bytes, std::optional<char>, std::variant<char, bool>, std::tuple<>>;
    CHECK(bytes_of(Key{"ab", {7}, {}, true, {}}) == std::string("\2ab\1\7\0\2\1\0", 9));
    CHECK(bytes_of(Key{std::string(200, 'x'), {}, 'y', 'z', {}}) ==
          "\xc8\1" + std::string(200, 'x') + std::string("\0\1y\1z\0", 6));
    CHECK(bytes_of(Bytes{1, 2}) == "\1\2");
    CHECK(with_c_key(std::string("relu"),
                     [](const canon_key &key) { return key.name.size == 4 && !key.bytes.size; }));
}

TEST(a_view_serves_for_a_string_or_a_vector_and_a_hit_allocates_nothing)
{
    const std::string text(3000, 'x');
    const std::vector<int64_t> many(3000, 7);
    const std::deque<int64_t> scattered = {8, 512};
    const int64_t dims[] = {8, 512};
    const Request request = {"a name too long for a short string", {8, 512}};
    CacheOf<std::string> by_text;
    CacheOf<std::vector<int64_t>> by_dims;
    CacheOf<Request> by_request;
    by_text.put(text, value(1));
    by_dims.put(many, value(2));
    by_dims.put({8, 512}, value(3));
    by_request.put(request, value(4));

    const int allocations = calls_of_new;
    CHECK(by_text.get(std::string_view(text)) && by_text.get(text.c_str()) && !by_text.get("x"));
    CHECK(by_dims.get(many) && by_dims.get(dims) && by_dims.get(scattered));
    CHECK(by_request.get_or_build(request, builder(5))->number() == 4);
    CHECK(by_request.get(std::tie("a name too long for a short string", dims)));
#if __cplusplus >= 202002L
    CHECK(by_dims.get(std::span(many)) && !by_dims.get(std::span(many).first(2)));
    CHECK(by_request.get(std::pair(std::string_view(request.op), std::span(dims))));
#endif
    CHECK(calls_of_new == allocations);
}

TEST(a_view_in_a_key_stands_for_what_it_shows)
{
    struct Views {
        std::string_view names[2];
    };
    struct Nested {
        std::array<std::string_view, 1> names;
    };
    std::string buffer = "a";
    CacheOf<Views> in_array;
    CacheOf<Nested> in_std_array;
    CacheOf<std::pair<int, std::reference_wrapper<const std::string>>> by_reference;
    in_array.put({{"", buffer}}, value(1));
    in_std_array.put({{buffer}}, value(1));
    by_reference.put({1, buffer}, value(1));
    const std::string same = buffer;
    buffer[0] = 'b';
    CHECK(!in_array.get({{"", buffer}}) && in_array.get({{"", same}}));
    CHECK(!in_std_array.get({{buffer}}) && in_std_array.get({{same}}));
    CHECK(!by_reference.get({1, buffer}) && by_reference.get({1, same}));
    CHECK(in_array.get_or_claim({{"c", buffer}}).claim.key().names[1].size() == 1);
#if __cplusplus >= 202002L
    std::vector<int64_t> dims = {1, 512};
    CacheOf<std::span<const int64_t>> by_span;
    by_span.put(dims, value(1));
    dims[0] = 2;
    CHECK(!by_span.get(dims) && by_span.get(std::array<int64_t, 2>{1, 512}));
#endif
}

namespace
{

class Tensor
{
  public:
    Tensor(std::string dtype, int rank) : dtype_(std::move(dtype)), rank_(rank)
    {
    }
    auto canon_fields() const
    {
        return std::tie(dtype_, rank_);
    }

  private:
    std::string dtype_;
    int rank_;
};

struct Counted {
    int id, uses;
};

auto canon_fields(const Counted &key)
{
    return std::tie(key.id);
}

struct Wider : Counted {
    int more;
};

struct Shared {
    std::shared_ptr<const Shape> shape = std::make_shared<Shape>();

    auto canon_fields() const
    {
        return std::tie(*shape);
    }
};

} // namespace

TEST(a_type_counts_by_the_fields_that_it_names)
{
    CHECK(given_back(Tensor("f32", 2)).canon_fields() == Tensor("f32", 2).canon_fields());
    CHECK(bytes_of(Tensor("f32", 2)) != bytes_of(Tensor("f32", 3)));
    CHECK(bytes_of(Counted{1, 2}) == bytes_of(Counted{1, 3}) && given_back(Counted{1, 2}).uses == 0);

    struct Outer {
        Counted inner[1];
    };
    CHECK(bytes_of(Outer{{{1, 2}}}) == bytes_of(Outer{{{1, 3}}}));
    CHECK(bytes_of(Wider{{1, 2}, 3}) != bytes_of(Wider{{1, 2}, 4})); // a base's list is not inherited

    CHECK(bytes_of(Shared()) == bytes_of(Shape{0, 0}));
    CHECK(status_of([] { given_back(Shared()); }) == CANON_INVALID_ARGUMENT);
}

TEST(an_address_is_a_token)
{
    struct Compiled {
        canon::address<const Shape> graph;
        int batch;
    };
    const Shape first = {}, second = {};
    CacheOf<Compiled> cache;
    cache.put({&first, 8}, value(1));
    cache.put({&second, 8}, value(2));
    const int allocations = calls_of_new;
    CHECK(cache.get({&first, 8})->number() == 1 && calls_of_new == allocations && !cache.get({nullptr, 8}));
    cache.invalidate_token(canon::address(&first).token());
    CHECK(!cache.get({&first, 8}) && cache.get({&second, 8}));

    auto claim = cache.get_or_claim({&first, 8}).claim;
    CHECK(claim.key().graph == &first);
    canon_fingerprint fingerprint;
    CHECK(canon_key_fingerprint(cache.get_context(), canon_claim_key(claim.handle()), &fingerprint,
                                nullptr) == CANON_UNSUPPORTED);

    const std::vector<canon::address<const Shape>> many(100, &first);
    CHECK(given_back(many) == many);
}

TEST(bytes_that_are_not_of_the_type_are_refused)
{
    const std::string whole = bytes_of(Request{"conv", {1, 2}}) + "x";
    for (size_t size = 0; size <= whole.size(); size++) {
        canon_key key = {};
        key.bytes = {whole.data(), size};
        const canon_status status = status_of([&] { canon::key_as<Request>(key); });
        CHECK(status == (size == whole.size() - 1 ? CANON_OK : CANON_INVALID_ARGUMENT));
    }
}
