#include "diagnostics/validate.hpp"
#include "support/match.hpp"

namespace entangle::test {
namespace {

/// Notes what a client's copy holds at its `despawned` event, with two ticks to a send.
struct Deathbed {
    explicit Deathbed(LinkFaults faults = {}, InterestSettings interest = {})
        : match{{.ticks_per_send = 2, .interest = std::move(interest)}},
          guest{match.join(std::move(faults))} {
        match.camera(guest, 0, 100);
        guest.watch = [this] {
            diagnostics::validate(match.server);
            diagnostics::validate(guest.client);
            for (const Event& event : guest.client.events()) {
                if (event.kind == On::despawned) {
                    look_at({guest.registry, event.entity});
                }
            }
        };
    }

    void look_at(entt::handle copy) {
        points.push_back(copy.get<Health>().points);
        x = copy.all_of<Position>() ? copy.get<Position>().value.x : 0;
        text = copy.all_of<Label>() ? copy.get<Label>().text : "";
        has_shield = copy.all_of<Shield>();
        has_ammo = copy.all_of<Ammo>();
    }

    /// Runs until the client has acknowledged all, and a snapshot has just been sent.
    void settle() {
        EXPECT_TRUE(match.catch_up());
        const std::uint64_t sends = match.server.statistics().sends;
        EXPECT_TRUE(match.run_until([&] { return match.server.statistics().sends > sends; }));
    }

    Match match;
    Guest& guest;
    std::vector<int> points;
    float x = 0;
    std::string text;
    bool has_shield = false;
    bool has_ammo = false;
};

TEST(LastState, IsThereAtDespawnedHoweverAndWheneverTheEntityEnds) {
    Deathbed bed;
    Match& match = bed.match;
    const std::array<std::function<void(entt::entity)>, 4> endings{
        [&](entt::entity entity) { match.server.despawn(entity); },
        [&](entt::entity entity) { match.registry.destroy(entity); },
        [&](entt::entity entity) { match.registry.remove<Replicated>(entity); },
        [&](entt::entity entity) { match.registry.emplace<Expiry>(entity, match.server.tick()); }};
    for (std::size_t round = 0; round < 2 * endings.size(); ++round) {
        const entt::entity rocket = match.place(0);
        bed.settle();
        match.run(round % 2);
        match.x(rocket) = static_cast<float>(round + 1);
        endings[round / 2](rocket);
        match.run(30);
        EXPECT_EQ(bed.x, static_cast<float>(round + 1));
    }
}

TEST(LastState, HasTheLastParcelsAndComponentsOfTheClientsShare) {
    for (const bool destroy : {false, true}) {
        Deathbed bed;
        const entt::entity crate = make(bed.match.server, Kind::crate, Shield{}, Ammo{1});
        bed.settle();
        bed.match.registry.remove<Shield>(crate);
        bed.match.run();
        bed.match.registry.emplace<Label>(crate, noise(3000));
        destroy ? void(bed.match.registry.destroy(crate)) : bed.match.server.despawn(crate);
        bed.match.run(30);
        EXPECT_TRUE(bed.text == noise(3000));
        EXPECT_FALSE(bed.has_shield);
        EXPECT_FALSE(bed.has_ammo);
    }
}

TEST(LastState, SurvivesLossAndATightBudget) {
    Deathbed bed{terrible_link()};
    const std::vector<entt::entity> crates = bed.match.crates(60);
    bed.match.registry.insert<Group>(crates.begin() + 1, crates.begin() + 5, {crates[0]});
    bed.settle();
    ASSERT_TRUE(bed.match.server.set_budget(bed.guest.id(), 128));
    for (int tick = 0; tick < 60; ++tick) {
        for (const entt::entity crate : std::span{crates}.subspan(static_cast<std::size_t>(tick))) {
            bed.match.health(crate) = tick * tick * 100;
        }
        bed.match.health(crates[static_cast<std::size_t>(tick)]) = -7;
        bed.match.server.despawn(crates[static_cast<std::size_t>(tick)]);
        bed.match.run();
    }
    ASSERT_TRUE(bed.match.catch_up());
    EXPECT_EQ(bed.points, std::vector<int>(60, -7));
    EXPECT_EQ(bed.guest.client.statistics().connection.datagrams_malformed, 0U);
}

TEST(LastState, IsNotSentToAClientFromWhichItIsHidden) {
    Deathbed bed;
    entt::registry& registry = bed.match.registry;
    const std::array<std::function<void(entt::entity)>, 4> hidings{
        [&](entt::entity entity) { registry.emplace<OwnerOnly>(entity); },
        [&](entt::entity entity) { registry.emplace<Rooms>(entity).ids = {RoomId{5}}; },
        [&](entt::entity entity) { registry.emplace<Parent>(entity, bed.match.place(900)); },
        [&](entt::entity entity) { bed.match.x(entity) = 900; }};
    for (std::size_t round = 0; round < 2 * hidings.size(); ++round) {
        const entt::entity spy = bed.match.place(0);
        bed.settle();
        hidings[round / 2](spy);
        bed.match.health(spy) = 77;
        round % 2 == 0 ? void(registry.destroy(spy)) : bed.match.server.despawn(spy);
        bed.match.run(30);
    }
    EXPECT_EQ(bed.points, std::vector<int>(2 * hidings.size(), 0));
}

TEST(LastState, IsSentOnlyIfThePredicateAllowsIt) {
    Deathbed bed{
        {},
        {.predicate = [](ClientId,
                         entt::const_handle entity) { return entity.get<Health>().points != 77; },
         .ask_about_ended = true}};
    const std::vector<entt::entity> crates = bed.match.crates(3);
    bed.settle();
    bed.match.health(crates[0]) = bed.match.health(crates[1]) = 77;
    bed.match.health(crates[2]) = 5;
    bed.match.registry.destroy(crates[0]);
    bed.match.server.despawn(crates[1]);
    bed.match.server.despawn(crates[2]);
    bed.match.run(30);
    EXPECT_THAT(bed.points, UnorderedElementsAre(0, 1, 5));
}

TEST(LastState, IsThatOfTheLastSendUnlessThePredicateMayBeAsked) {
    Deathbed bed{{}, {.predicate = [](ClientId, entt::const_handle entity) {
                     EXPECT_TRUE(entity.all_of<Health>());
                     return true;
                 }}};
    const std::vector<entt::entity> crates = bed.match.crates(2);
    bed.settle();
    bed.match.registry.remove<Replicated, Health>(crates[0]);
    bed.match.health(crates[1]) = 5;
    bed.match.server.despawn(crates[1]);
    bed.match.run(30);
    EXPECT_THAT(bed.points, UnorderedElementsAre(0, 1));
}

TEST(LastState, CostsNothingOnceAcknowledged) {
    Deathbed bed;
    const std::vector<entt::entity> crates = bed.match.crates(100);
    bed.settle();
    const std::uint64_t idle = bed.match.bytes_over(bed.guest, 20);
    bed.match.registry.destroy(crates.begin(), crates.end());
    EXPECT_LE(bed.match.bytes_over(bed.guest, 20), idle + crates.size());
}

TEST(LastState, IsWithheldIfTheEntityOutlivedTheLeaderThatShowedIt) {
    Deathbed bed;
    const entt::entity top = make(bed.match.server, Kind::crate);
    const entt::entity far =
        make(bed.match.server, Kind::mover, Position{{500, 0, 0}}, Health{1}, Parent{top});
    bed.settle();
    bed.match.server.despawn(top);
    bed.match.run();
    bed.match.health(far) = 2;
    bed.match.server.despawn(far);
    bed.match.run(30);
    EXPECT_THAT(bed.points, ::testing::UnorderedElementsAre(0, 1));
}

TEST(LastState, IsWithheldIfAnyLeaderAboveHasLostWhatShowedIt) {
    Deathbed bed;
    const entt::entity top =
        make(bed.match.server, Kind::crate, Owner{bed.guest.id()}, OwnerOnly{});
    const entt::entity middle = make(bed.match.server, Kind::crate, Parent{top});
    const entt::entity crate = make(bed.match.server, Kind::crate, Health{1}, Parent{middle});
    bed.settle();
    bed.match.registry.remove<Owner>(top);
    bed.match.health(crate) = 2;
    bed.match.server.despawn(crate);
    bed.match.run(30);
    EXPECT_THAT(bed.points, ElementsAre(1));
}

} // namespace
} // namespace entangle::test
