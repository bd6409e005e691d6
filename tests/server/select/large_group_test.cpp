#include "diagnostics/validate.hpp"
#include "support/match.hpp"

#include <random>

namespace entangle::test {
namespace {

/// A client at 30 Hz, and entities that must reach it together.
struct Convoy {
    struct Settings {
        int size = 400;
        bool predicted = false;
        /// Health changes at random, which makes an update several times as large.
        bool noisy = false;
        std::size_t budget = 0;
        std::size_t datagram = 1200;
        Duration trip = 100ms;
    };

    explicit Convoy(const Settings& given) : settings{given} {
        match.camera(guest, 0, 10'000);
        for (int index = 0; index < settings.size; ++index) {
            const auto step = static_cast<float>(index);
            members.push_back(make(match.server, Kind::pawn, Position{{step, 0, 0}},
                                   Velocity{{1 + step / 50, 0, 3}}));
            if (settings.predicted) {
                match.registry.emplace<Owner>(members.back(), guest.id());
            } else if (index > 0) {
                match.registry.emplace<Group>(members.back(), members[0]);
            }
        }
        match.systems = [this](Step& step) {
            for (auto [entity, position, velocity, health] :
                 step.view<Position, Velocity, Health>().each()) {
                position.value += velocity.value * step.dt();
                health.points = settings.noisy ? static_cast<int>(random() % 1'000'000) : 0;
            }
        };
        guest.player.systems = [](Step&) {};
    }

    [[nodiscard]] std::optional<Tick> tick_of(entt::entity member) const {
        return guest.has(member) ? std::optional{guest.client.confirmed_tick(guest.copy_of(member))}
                                 : std::nullopt;
    }

    /// Counts the ticks that bring an update, which must be whole and within the budget.
    int updates_in(int ticks) {
        int updates = 0;
        for (int tick = 0; tick < ticks; ++tick) {
            const std::optional<Tick> before = tick_of(members[0]);
            const std::uint64_t bytes = match.bytes_over(guest, 1);
            EXPECT_TRUE(settings.budget == 0 || bytes <= settings.budget) << bytes;
            EXPECT_EQ(tick_of(members[0]), tick_of(members[members.size() / 2]));
            EXPECT_EQ(tick_of(members[0]), tick_of(members.back()));
            updates += tick_of(members[0]) != before ? 1 : 0;
        }
        diagnostics::validate(match.server, guest.client);
        EXPECT_EQ(guest.client.statistics().connection.datagrams_malformed, 0U);
        return updates;
    }

    void expect_the_full_rate_also_after_a_blackout() {
        updates_in(45);
        EXPECT_EQ(updates_in(15), 15);
        guest.set_loss(1);
        updates_in(30);
        guest.set_loss(0);
        updates_in(60);
        EXPECT_EQ(updates_in(15), 15);
    }

    Settings settings;
    Match match{{.ticks_per_send = 1, .budget = settings.budget},
                game_schema([](SchemaBuilder& types) { types.tick_rate(30); }),
                settings.datagram};
    Guest& guest = match.join(LinkFaults::symmetric(settings.trip));
    std::vector<entt::entity> members;
    std::mt19937 random{1};
};

TEST(LargeGroups, FlowAtTheSendRate) {
    Convoy{{}}.expect_the_full_rate_also_after_a_blackout();
}

TEST(LargeGroups, FlowAtTheSendRateWhenPredicted) {
    Convoy{{.predicted = true}}.expect_the_full_rate_also_after_a_blackout();
}

TEST(LargeGroups, FlowAtTheSendRateWhenEachUpdateNeedsSeveralDatagrams) {
    Convoy{{.size = 100, .noisy = true, .datagram = 128}}
        .expect_the_full_rate_also_after_a_blackout();
}

TEST(LargeGroups, FlowAtTheSendRateOnABudgetThatHoldsOnlyASteadyUpdate) {
    Convoy{{.size = 200, .budget = 300}}.expect_the_full_rate_also_after_a_blackout();
}

TEST(LargeGroups, FlowAtTheSendRateWhenTheRoundTripPassesTheHistory) {
    Convoy convoy{{.size = 50, .datagram = 256, .trip = 2400ms}};
    convoy.updates_in(200);
    EXPECT_EQ(convoy.updates_in(30), 30);
}

TEST(LargeGroups, LoseOnlyTheUpdatesThatLoseADatagram) {
    Convoy convoy{{.size = 80, .noisy = true, .datagram = 128}};
    convoy.guest.set_loss(0.05);
    convoy.updates_in(45);
    EXPECT_GT(convoy.updates_in(90), 60);
}

TEST(LargeGroups, GetThroughALinkThatLosesAPieceOfEveryUpdate) {
    Convoy convoy{{.size = 200, .noisy = true, .datagram = 128}};
    convoy.guest.downlink().loss = 0.4;
    EXPECT_GT(convoy.updates_in(200), 1);
}

TEST(LargeGroups, KeepArrivingOnABudgetSmallerThanAnUpdate) {
    Convoy convoy{{.size = 100, .noisy = true, .budget = 200}};
    convoy.updates_in(30);
    EXPECT_GT(convoy.updates_in(60), 6);
}

TEST(LargeValues, FlowAtTheSendRateWhenTheyKeepChanging) {
    Match match;
    const entt::entity book = match.crate();
    const Guest& guest = match.join(LinkFaults::symmetric(100ms));
    int updates = 0;
    for (int edition = 1; edition <= 60; ++edition) {
        const int before = guest.health(book);
        match.health(book) = edition;
        match.registry.emplace_or_replace<Label>(book,
                                                 noise(2500, static_cast<std::uint32_t>(edition)));
        match.run();
        updates += guest.health(book) != before ? 1 : 0;
    }
    EXPECT_GT(updates, 50);
    EXPECT_TRUE(match.catch_up());
}

} // namespace
} // namespace entangle::test
