#include "server/encode/splice.hpp"
#include "server/server_host.hpp"
#include "support/match.hpp"

#include <random>

namespace entangle::test {
namespace {

using protocol::Addressing;
using protocol::SlotIndex;
using server::Bits;
using server::RecordBits;

TEST(Splice, WritesWhatPuttingEachRecordWould) {
    std::mt19937_64 random{3};
    for (unsigned round = 0; round < 800; ++round) {
        const Addressing addressing{round % 2 == 0, round / 2 % 4, round / 8 % 2 == 0};
        const Bits half = random();
        const Bits slots =
            (round % 3 == 0 ? half & random() & random() : half | random()) | 1U << 20U;
        server::LongRecords longer;
        std::array<RecordBits, 64> records{};
        wire::BitWriter expected;
        SlotIndex next = 0;
        server::each_slot(3, slots, [&](SlotIndex slot) {
            // The full form: any op, or that of a delta, and then bits with a 1 among them.
            const auto size = static_cast<unsigned>(2 + random() % (random() % 4 == 0 ? 54 : 18));
            wire::BitWriter full;
            full.put((random() & wire::low_bits(size - 1)) | std::uint64_t{1} << (size - 1), size);
            full.put(0, random() % 8 == 0 ? 40 : 0);
            records[slot % 64] = longer.make(
                [&](wire::BitWriter& out) { out.append(full.bytes(), 0, full.size()); });

            if (const SlotIndex from = std::exchange(next, slot + 1); expected.size() > 0) {
                addressing.put_address(expected, from, slot);
            }
            const int zeros =
                addressing.terse
                    ? protocol::zeros_to_terse_form(wire::BitReader{full.bytes()}.peek())
                    : 0;
            const std::size_t dropped = zeros < 0 ? 1U : 0U;
            expected.put(0, static_cast<unsigned>(std::max(zeros, 0)));
            expected.append(full.bytes(), dropped, full.size() - dropped);
        });
        wire::BitWriter out;
        server::Splice{addressing, records.data(), slots}.write(
            out, 3, [&](RecordBits record) { return longer[record]; });
        EXPECT_EQ(out.size(), expected.size()) << round;
        EXPECT_TRUE(std::ranges::equal(out.bytes(), expected.bytes())) << round;
    }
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

TEST(SharedRecords, AreThereForClientsWhoseDelayGoesBackAndForth) {
    Match match;
    std::vector<const Guest*> guests;
    while (guests.size() < 4) {
        guests.push_back(&match.join());
        match.camera(*guests.back(), 0, 1e6F);
    }
    for (int count = 0; count < 50; ++count) {
        match.set_speed(match.place(0), 5);
    }
    const detail::ServerHost& host = detail::host_of(match.server);
    for (int tick = 0; tick < 60; ++tick) {
        for (const Guest* guest : guests) {
            guest->uplink().loss = tick % 2;
        }
        match.run();
        const server::ClientScope& scope = host.scopes[host.scopes.viewer_of(guests[0]->id())];
        const wire::Ages ages =
            scope.acks().steady_ages(host.history.newest(), host.history.cadence().window);
        EXPECT_TRUE(tick < 20 || host.shared.find(ages)) << tick;
    }
}

TEST(SharedRecords, ServeClientsThatAreOverTheirBudget) {
    Match match{{.budget = 150}};
    std::vector<const Guest*> guests;
    while (guests.size() < 8) {
        guests.push_back(&match.join(LinkFaults::symmetric(50ms)));
        match.camera(*guests.back(), 0, 1e6F);
    }
    std::vector<entt::entity> movers(300);
    std::ranges::generate(movers, [&] { return match.place(0); });
    ASSERT_TRUE(match.catch_up());
    std::mt19937 random{4};
    std::size_t beat_tables = 0;
    for (int tick = 0; tick < 120; ++tick) {
        for (const entt::entity mover : movers) {
            match.x(mover) += static_cast<float>(random() % 100) / 100;
        }
        match.run();
        detail::host_of(match.server).shared.each_table([&](const auto&, server::Subset subset) {
            beat_tables += subset.by_beat ? 1U : 0U;
        });
    }
    EXPECT_GT(beat_tables, 100U);
    EXPECT_TRUE(match.catch_up());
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
