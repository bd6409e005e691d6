#include "server/encode/splice.hpp"
#include "support/match.hpp"

#include <random>

namespace entangle::test {
namespace {

using protocol::Addressing;
using protocol::SlotIndex;
using server::Bits;
using server::RecordBits;

TEST(Splice, BothWaysWriteWhatPuttingEachRecordWould) {
    std::mt19937_64 random{3};
    int paired = 0;
    for (unsigned round = 0; round < 400; ++round) {
        const Addressing addressing{round % 2 == 0, round / 2 % 4};
        const Bits half = random();
        const Bits slots = (round % 3 == 0 ? half & random() : half | random()) | 1U << 20U;
        std::array<RecordBits, 64> records{};
        wire::BitWriter expected;
        SlotIndex next = 0;
        server::each_slot(0, slots, [&](SlotIndex slot) {
            const auto size = static_cast<unsigned>(1 + random() % 20);
            records[slot] = {random() & wire::low_bits(size), size};
            addressing.put_address(expected, std::exchange(next, slot + 1), slot);
            expected.put(records[slot].bits(), size);
        });
        server::Splice splice{addressing, records.data(), slots, {}, expected.size()};
        addressing.put_address(splice.first_address, 0, server::lowest_slot(0, slots));

        wire::BitWriter singly;
        ASSERT_EQ(splice.one_by_one(singly), slots);
        EXPECT_TRUE(std::ranges::equal(singly.bytes(), expected.bytes())) << round;
        if (wire::BitWriter in_pairs; splice.in_pairs(in_pairs)) {
            ++paired;
            EXPECT_TRUE(std::ranges::equal(in_pairs.bytes(), expected.bytes())) << round;
        }
        --splice.max_bits;
        EXPECT_FALSE(splice.in_pairs(singly));
        EXPECT_EQ(splice.one_by_one(singly), slots & ~std::bit_floor(slots));
    }
    EXPECT_GT(paired, 200);
}

TEST(Sharing, ClientsWithOtherEntitiesInTheSameSlotsEachGetTheirOwn) {
    Match match;
    std::vector<const Guest*> guests;
    for (const float x : {0.0F, 500.0F, 0.0F, 500.0F}) {
        guests.push_back(&match.join());
        match.camera(*guests.back(), x, 200);
    }
    std::vector<entt::entity> movers(300);
    for (std::size_t index = 0; index < movers.size(); ++index) {
        movers[index] = match.place(index % 2 == 0 ? 0 : 500);
    }
    for (int tick = 0; tick < 60; ++tick) {
        for (std::size_t index = 0; index < movers.size(); ++index) {
            match.set_speed(
                movers[index],
                static_cast<float>(5 + (index * 7 + static_cast<std::size_t>(tick)) % 11));
        }
        match.run();
    }
    for (const entt::entity mover : movers) {
        match.set_speed(mover, 0);
    }
    EXPECT_TRUE(match.catch_up());
    // Another's records would mostly be refused as nonsense, and then be sent again.
    for (const Guest* guest : guests) {
        EXPECT_EQ(match.statistics(*guest).connection.datagrams_lost, 0U);
    }
}

TEST(SharedRecords, ThatAreLongerThanAWordReachEveryClient) {
    Match match;
    for (int count = 0; count < 12; ++count) {
        match.camera(match.join(), 0, 1e6F);
    }
    const std::array movers{match.place(0), match.place(1), match.place(2)};
    std::mt19937 random{1};
    const auto anywhere = [&] { return static_cast<float>(random() % 100'000); };
    for (int tick = 0; tick < 30; ++tick) {
        for (const entt::entity mover : movers) {
            match.registry.get<Position>(mover).value = {anywhere(), anywhere(), anywhere()};
        }
        match.run();
    }
    EXPECT_TRUE(match.catch_up());
    for (const testing::Harness::Player& player : match.players) {
        EXPECT_EQ(player.client.statistics().connection.datagrams_malformed, 0U);
    }
}

} // namespace
} // namespace entangle::test
