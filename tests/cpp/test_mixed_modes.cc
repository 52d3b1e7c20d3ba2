// It is linked after code without exceptions, which has used the same templates.
#include <string>
#include <vector>

#include "support.hpp"

TEST(a_call_still_throws_beside_code_without_exceptions)
{
    using Key = std::pair<std::string, std::vector<int>>;
    CacheOf<Key> cache;
    auto claim = cache.get_or_claim(Key()).claim;
    CHECK(status_of([&] { cache.get_or_claim(Key(), 0s); }) == CANON_TIMED_OUT);
    claim.abandon();
    CHECK(status_of([&] { claim.key(); }) == CANON_INVALID_ARGUMENT);
    CHECK(status_of([&] { claim.fail(canon::error(CANON_LIMIT, "")); }) == CANON_INVALID_ARGUMENT);
    CHECK(status_of([&] {
              cache.get_or_build(Key(), []() -> Value { throw canon::error(CANON_LIMIT, ""); });
          }) == CANON_LIMIT);
}
