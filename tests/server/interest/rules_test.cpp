#include "support/match.hpp"

namespace entangle::test {
namespace {

constexpr RoomId hall{1};
constexpr RoomId cellar{2};

TEST(Rules, OnlyClientsInARoomSeeItsEntities) {
    Match match;
    const Guest& inside = match.join();
    const Guest& outside = match.join();
    const entt::entity crate = make(match.server, Kind::crate, Rooms{{hall}});
    ASSERT_TRUE(match.server.join_room(inside.id(), hall));
    ASSERT_TRUE(match.server.join_room(outside.id(), cellar));
    ASSERT_TRUE(match.catch_up());
    EXPECT_TRUE(inside.has(crate));
    EXPECT_FALSE(outside.has(crate));

    ASSERT_TRUE(match.server.leave_room(inside.id(), hall));
    ASSERT_TRUE(match.catch_up());
    EXPECT_THAT(inside.events.kinds(), ElementsAre(On::spawned, On::left_view));
    EXPECT_TRUE(fails(match.server.join_room(ClientId{99}, hall), Cause::unknown_client));
}

TEST(Rules, AnEntityThatLeavesOneOfTwoSharedRoomsStays) {
    Match match;
    const Guest& guest = match.join();
    const entt::entity crate = make(match.server, Kind::crate, Rooms{{hall, cellar}});
    ASSERT_TRUE(match.server.join_room(guest.id(), hall));
    ASSERT_TRUE(match.server.join_room(guest.id(), cellar));
    ASSERT_TRUE(match.catch_up());
    match.registry.get<Rooms>(crate).ids = {cellar};
    ASSERT_TRUE(match.catch_up());
    EXPECT_THAT(guest.events.kinds(), ElementsAre(On::spawned));

    match.registry.get<Rooms>(crate).ids = {RoomId{3}};
    ASSERT_TRUE(match.catch_up());
    EXPECT_FALSE(guest.has(crate));
}

TEST(Rules, RoomsDistanceAndThePredicateCombine) {
    entt::entity fogged = nobody;
    Match match{{.interest = {.predicate = [&](ClientId, entt::entity e) { return e != fogged; }}}};
    const Guest& guest = match.join();
    match.camera(guest, 0, 10);
    ASSERT_TRUE(match.server.join_room(guest.id(), hall));
    const auto put = [&](float x, RoomId room, auto... tags) {
        return make(match.server, Kind::mover, Position{{x, 0, 0}}, Rooms{{room}}, tags...);
    };
    const entt::entity near = put(0, hall);
    const entt::entity beacon = put(500, hall, AlwaysRelevant{});
    put(500, hall);
    put(0, cellar);
    put(500, cellar, AlwaysRelevant{});
    fogged = put(0, hall, AlwaysRelevant{});
    ASSERT_TRUE(match.catch_up());
    EXPECT_TRUE(guest.has(near) && guest.has(beacon));
    EXPECT_EQ(guest.count(Kind::mover), 2U);

    const entt::entity revealed = std::exchange(fogged, near);
    ASSERT_TRUE(match.catch_up());
    EXPECT_TRUE(guest.has(revealed));
    EXPECT_FALSE(guest.has(near));
}

TEST(Rules, ThePredicateDecidesForEachClient) {
    ClientId scout{};
    Match match{
        {.interest = {.predicate = [&](ClientId id, entt::entity) { return id == scout; }}}};
    const Guest& first = match.join();
    const Guest& second = match.join();
    const entt::entity crate = match.crate();
    for (const auto& [seeing, blind] : {std::pair{&first, &second}, {&second, &first}}) {
        scout = seeing->id();
        ASSERT_TRUE(match.catch_up());
        EXPECT_TRUE(seeing->has(crate) && !blind->has(crate));
    }
}

TEST(Rules, AnOwnerAlwaysSeesItsEntity) {
    Match match{{.interest = {.predicate = [](ClientId, entt::entity) { return false; }}}};
    const Guest& guest = match.join();
    const entt::entity own = make(match.server, Kind::mover, Owner{guest.id()}, Rooms{{cellar}});
    ASSERT_TRUE(match.catch_up());
    EXPECT_TRUE(guest.has(own));
}

TEST(Rules, AnOwnerOnlyEntityFollowsItsOwner) {
    Match match;
    const Guest& first = match.join();
    const Guest& second = match.join();
    const entt::entity bag = make(match.server, Kind::crate, Owner{first.id()}, OwnerOnly{});
    ASSERT_TRUE(match.catch_up());
    EXPECT_TRUE(first.has(bag) && !second.has(bag));
    match.registry.get<Owner>(bag).client = second.id();
    ASSERT_TRUE(match.catch_up());
    EXPECT_TRUE(!first.has(bag) && second.has(bag));
}

TEST(Audiences, ComponentsReachOnlyTheirAudienceAndFollowTheOwner) {
    Match match;
    const Guest& first = match.join();
    const Guest& second = match.join();
    const entt::entity crate = make(match.server, Kind::crate, Ammo{}, Bounty{}, Owner{});
    int value = 0;
    for (const auto& [owner, other] : {std::pair{&first, &second}, {&second, &first}}) {
        match.registry.get<Owner>(crate).client = owner->id();
        match.run(5);
        match.registry.get<Ammo>(crate).rounds = match.registry.get<Bounty>(crate).gold = ++value;
        ASSERT_TRUE(match.catch_up());
        EXPECT_EQ(owner->get<Ammo>(crate).rounds, value);
        EXPECT_EQ(other->get<Bounty>(crate).gold, value);
        EXPECT_FALSE(owner->holds<Bounty>(crate));
        EXPECT_FALSE(other->holds<Ammo>(crate));
    }
}

TEST(Audiences, AComponentSentOnceKeepsTheValueThatEachClientFirstGot) {
    Match match;
    const entt::entity crate = make(match.server, Kind::crate, Skin{1});
    const Guest& early = match.join();
    match.registry.get<Skin>(crate).number = 2;
    match.health(crate) = 5;
    const Guest& late = match.join();
    ASSERT_TRUE(match.catch_up());
    EXPECT_EQ(early.get<Skin>(crate).number, 1);
    EXPECT_EQ(late.get<Skin>(crate).number, 2);
}

} // namespace
} // namespace entangle::test
