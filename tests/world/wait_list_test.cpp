#include "support/heap.hpp"
#include "world/changes/wait_list.hpp"

#include <gtest/gtest.h>

namespace entangle::test {
namespace {

TEST(WaitList, KeepsThoseThatWaitAndGivesBackTheRestAfterABurst) {
    world::WaitList list;
    std::uint64_t waiters = 10'000;
    const auto add_all = [&] {
        for (std::uint64_t waiter = 0; waiter < waiters; ++waiter) {
            list.add(NetId{1}, waiter);
        }
    };
    const std::int64_t before = heap_in_use();
    add_all();
    list.renew_if_stale(10'000, add_all);
    waiters = 3;
    list.renew_if_stale(3, add_all);
    EXPECT_LT(heap_in_use() - before, 50'000);
    std::vector<std::uint64_t> found;
    list.each(NetId{1}, [&](std::uint64_t waiter) { found.push_back(waiter); });
    EXPECT_EQ(found, (std::vector<std::uint64_t>{0, 1, 2}));
}

} // namespace
} // namespace entangle::test
