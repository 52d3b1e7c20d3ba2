// Nested keys are drawn at random, and the cache must agree with a std::map on which are equal. They are made
// of few letters and short ranges, so that many are equal and many more differ only in where a part ends.
#include <list>
#include <map>
#include <random>
#include <set>
#include <string>
#include <vector>

#include "support.hpp"

namespace
{

enum class Layout : uint8_t {
    rows,
    columns
};

struct Padded {
    Layout layout;
    int32_t size;
};

bool operator<(const Padded &a, const Padded &b)
{
    return std::tie(a.layout, a.size) < std::tie(b.layout, b.size);
}

struct Node {
    std::variant<std::monostate, uint8_t, std::string> label;
    std::vector<Node> inputs;
};

bool operator<(const Node &a, const Node &b)
{
    return std::tie(a.label, a.inputs) < std::tie(b.label, b.inputs);
}

class Draw
{
  public:
    template <class T> T next()
    {
        T made = {};
        fill(made);
        return made;
    }

  private:
    unsigned below(unsigned limit)
    {
        return static_cast<unsigned>(random_() % limit);
    }

    template <class T> void fill(T &made)
    {
        if constexpr (std::is_scalar_v<T>) {
            made = static_cast<T>(below(2));
        } else if constexpr (!std::is_empty_v<T>) {
            for (unsigned left = below(3); left; left--)
                made.insert(made.end(), next<typename T::value_type>());
        }
    }
    void fill(std::string &made)
    {
        // A long one takes two bytes for its length, and the longest leaves the stack.
        made.assign(below(50) ? 0 : 127 + 1000 * below(2), '\1');
        fill<std::string>(made);
    }
    void fill(Padded &made)
    {
        std::memset(&made, static_cast<int>(below(256)), sizeof made);
        fill(made.layout);
        fill(made.size);
    }
    void fill(Node &made)
    {
        fill(made.label);
        if (++depth_ < 4) // comparing equal trees takes a time that is exponential in their depth
            fill(made.inputs);
        depth_--;
    }
    template <class First, class Second> void fill(std::pair<First, Second> &made)
    {
        fill(made.first);
        fill(made.second);
    }
    template <class Key, class Mapped> void fill(std::map<Key, Mapped> &made)
    {
        for (const auto &each : next<std::vector<std::pair<Key, Mapped>>>())
            made.insert(each);
    }
    template <class... Fields> void fill(std::tuple<Fields...> &made)
    {
        std::apply([&](auto &...fields) { (fill(fields), ...); }, made);
    }
    template <class T> void fill(std::array<T, 2> &made)
    {
        fill(made[0]);
        fill(made[1]);
    }
    template <class T> void fill(std::optional<T> &made)
    {
        if (below(2))
            fill(made.emplace());
    }
    template <class A, class B, class C> void fill(std::variant<A, B, C> &made)
    {
        const unsigned index = below(3);
        if (index == 0)
            fill(made.template emplace<0>());
        else if (index == 1)
            fill(made.template emplace<1>());
        else
            fill(made.template emplace<2>());
    }

    int depth_ = 0;
    std::mt19937 random_{22}; // NOLINT(cert-msc32-c,cert-msc51-cpp): a failure must repeat
};

template <class Key> void agrees_with_a_map()
{
    constexpr int draws = 3000;
    Draw draw;
    std::map<Key, int> numbers;
    canon::cache<Key, int> cache;
    for (int number = 0; number < draws; number++) {
        const Key key = draw.next<Key>();
        const auto [entry, is_new] = numbers.emplace(key, number);
        auto answer = cache.get_or_claim(key);
        CHECK(bool(answer.claim) == is_new);
        if (is_new) {
            CHECK(numbers.find(answer.claim.key()) == entry);
            answer.value = answer.claim.fulfil(number);
        }
        CHECK(*answer.value == entry->second);
    }
    CHECK(numbers.size() > draws / 50 && numbers.size() < draws - draws / 50);
}

} // namespace

TEST(strings_side_by_side_are_equal_as_in_a_map)
{
    agrees_with_a_map<std::pair<std::array<std::string, 2>, std::list<std::u16string>>>();
}

TEST(choices_are_equal_as_in_a_map)
{
    using Choice = std::variant<std::optional<std::optional<uint8_t>>, std::vector<bool>, std::vector<bool>>;
    agrees_with_a_map<std::tuple<Choice, std::vector<Padded>, std::optional<double>>>();
}

TEST(sorted_containers_are_equal_as_in_a_map)
{
    agrees_with_a_map<std::map<std::string, std::set<std::vector<uint8_t>>>>();
}

TEST(trees_are_equal_as_in_a_map)
{
    agrees_with_a_map<Node>();
}
