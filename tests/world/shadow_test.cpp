#include "support/heap.hpp"
#include "world/changes/shadow.hpp"

#include <gtest/gtest.h>

namespace entangle::test {
namespace {

struct Status {
    std::string text;
    std::size_t turn = 0;
};

TEST(Shadow, DoesNotGrowWhileASmallValueKeepsChangingBesideALargeOne) {
    schema::Node text{.kind = schema::Node::Kind::text, .count = 1'000'000};
    text.measure();
    entt::registry registry;
    registry.emplace<Status>(registry.create(), std::string(500'000, 'x'));
    Status& small = registry.emplace<Status>(registry.create(), std::string(40, 'x'));
    world::Shadow shadow{registry.storage<Status>(), detail::storage_access<Status>, sizeof(Status),
                         &text};
    std::vector<entt::entity> changed;
    shadow.take_changes(changed);

    std::int64_t before = 0;
    for (small.turn = 1; small.turn < 3000; ++small.turn) {
        before = small.turn == 100 ? heap_in_use() : before;
        small.text.resize(small.turn % 2);
        changed.clear();
        shadow.take_changes(changed);
        ASSERT_EQ(changed.size(), 1U);
    }
    EXPECT_LT(heap_in_use() - before, 10'000);
}

} // namespace
} // namespace entangle::test
