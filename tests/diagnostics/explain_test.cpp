#include "support/match.hpp"

namespace entangle::test {
namespace {

class Explain : public ::testing::Test {
protected:
    [[nodiscard]] Explanation why(entt::entity entity) const {
        return *match.server.explain(guest.id(), entity);
    }
    [[nodiscard]] Explanation clients_why(entt::entity entity) const {
        return guest.client.explain(match.server.ref(entity));
    }
    [[nodiscard]] std::string id_of(entt::entity entity) const {
        return std::to_string(static_cast<std::uint64_t>(match.server.ref(entity).id));
    }

    entt::entity fogged = nobody;
    Match match{
        {.interest = {.predicate = [this](ClientId, entt::entity e) { return e != fogged; }}}};
    Guest& guest = match.join();
};

TEST_F(Explain, NamesTheRuleThatHidesAnEntity) {
    const entt::entity far = match.place(70);
    const entt::entity indoors = make(match.server, Kind::crate, Rooms{{RoomId{1}}});
    const entt::entity secret = make(match.server, Kind::crate, OwnerOnly{});
    fogged = match.crate();
    match.run();
    EXPECT_EQ(why(far).reason, Reason::no_viewpoint);
    EXPECT_EQ(why(indoors).reason, Reason::no_shared_room);
    EXPECT_EQ(why(secret).reason, Reason::owner_only);
    EXPECT_EQ(why(fogged).text(), "It is hidden by InterestSettings::predicate.");
    EXPECT_EQ(clients_why(fogged).reason, Reason::not_received);

    match.camera(guest, 50, 5);
    match.camera(guest, 9.5F, 50);
    match.run();
    EXPECT_FALSE(why(far).in_view);
    EXPECT_EQ(to_string(why(far).reason), "outside_radius");
    EXPECT_EQ(why(far).text(),
              "It is outside the client's view: 60.5 from a viewpoint whose radius is 50.");
    ASSERT_TRUE(match.server.join_room(guest.id(), RoomId{1}));
    EXPECT_EQ(why(indoors).reason, Reason::before_first_send);
}

TEST_F(Explain, NamesTheParentWhoseRulesHideAChild) {
    const entt::entity parent = make(match.server, Kind::crate, Rooms{{RoomId{1}}});
    const entt::entity child = make(match.server, Kind::crate, Parent{parent});
    const entt::entity secret = make(match.server, Kind::crate, Parent{parent}, OwnerOnly{});
    match.run();
    EXPECT_EQ(why(child).other, match.server.ref(parent));
    EXPECT_EQ(why(child).text(), "It follows entity " + id_of(parent) +
                                     ", which is in no room that the client has joined.");
    EXPECT_EQ(why(secret).reason, Reason::owner_only);
    EXPECT_FALSE(why(secret).other);
}

TEST_F(Explain, TellsWhatIsNotReplicatedAtAll) {
    EXPECT_EQ(why(match.registry.create()).reason, Reason::not_replicated);
    EXPECT_EQ(why(make(match.server, Kind::decal)).reason, Reason::not_replicated);
    EXPECT_EQ(guest.client.explain(guest.client.ref(make(guest.client, Kind::decal))).reason,
              Reason::not_replicated);
    const entt::entity crate = match.crate();
    EXPECT_EQ(why(crate).reason, Reason::before_first_send);
    match.run();
    match.registry.destroy(crate);
    EXPECT_EQ(why(crate).reason, Reason::despawned);
    EXPECT_EQ(why(nobody).reason, Reason::despawned);
    EXPECT_TRUE(fails(match.server.explain(ClientId{99}, crate), Cause::unknown_client));
}

TEST_F(Explain, FollowsASpawnAndAChangeUntilTheyAreAcknowledged) {
    guest.uplink().loss = 1;
    const entt::entity crate = match.crate();
    const Tick spawned = match.server.tick() + 1;
    match.run(5);
    EXPECT_EQ(why(crate).reason, Reason::spawn_unacknowledged);
    EXPECT_EQ(why(crate).since, spawned);
    EXPECT_EQ(why(crate).ticks_behind, 5);

    guest.uplink().loss = 0;
    match.run(100);
    EXPECT_EQ(why(crate).reason, Reason::up_to_date);
    EXPECT_EQ(why(crate).ticks_behind, 0);
    EXPECT_EQ(clients_why(crate).reason, Reason::up_to_date);

    // Its baseline is old, but its news is not.
    guest.uplink().loss = 1;
    ++match.health(crate);
    match.run(3);
    EXPECT_EQ(why(crate).reason, Reason::in_flight);
    EXPECT_EQ(why(crate).ticks_behind, 3);
    match.run(400);
    EXPECT_EQ(why(crate).reason, Reason::client_silent);
    EXPECT_EQ(why(crate).ticks_behind, 403);
}

TEST_F(Explain, SaysSinceWhenAnEntityHasWaitedForBudget) {
    ASSERT_TRUE(match.server.set_budget(guest.id(), 128));
    const std::vector<entt::entity> crates = match.crates(400);
    const Tick first = match.server.tick() + 1;
    match.run(4);
    std::size_t waiting = 0;
    for (const entt::entity crate : crates) {
        const Explanation explanation = why(crate);
        ASSERT_EQ(explanation.reason == Reason::waiting_for_budget, !guest.has(crate));
        if (!guest.has(crate)) {
            ++waiting;
            EXPECT_TRUE(explanation.in_view);
            ASSERT_EQ(explanation.text(), "It has been waiting for room since tick " +
                                              std::to_string(first - Tick{}) +
                                              ", in a budget of 128 bytes a send.");
        }
    }
    EXPECT_GT(waiting, 100U);
}

TEST_F(Explain, TellsOfALargeTransfer) {
    const entt::entity crate = make(match.server, Kind::crate, Label{noise(90'000)});
    const entt::entity member = make(match.server, Kind::crate, Group{crate});
    const Tick first = match.server.tick() + 1;
    match.run(2);
    EXPECT_EQ(why(crate).reason, Reason::in_transfer);
    EXPECT_EQ(why(member).reason, Reason::in_transfer);
    EXPECT_EQ(why(crate).since, first);
    ASSERT_TRUE(match.catch_up());
    EXPECT_EQ(why(crate).reason, Reason::up_to_date);
}

TEST_F(Explain, BothSidesTellOfAComponentThatWaitsOnAReference) {
    fogged = match.crate();
    const entt::entity post = fogged;
    const entt::entity dog = make(match.server, Kind::crate, Leash{post});
    const entt::entity hunter = make(match.server, Kind::crate, Target{post});
    match.run(10);
    ASSERT_FALSE(guest.holds<Leash>(dog));
    EXPECT_EQ(why(dog).text(),
              "Its Leash is withheld until the client has entity " + id_of(post) + ".");
    EXPECT_EQ(clients_why(dog).text(),
              "Its Leash is withheld until the client has an entity that it may not see.");
    EXPECT_EQ(why(hunter).reason, Reason::up_to_date);

    fogged = nobody;
    match.run(10);
    EXPECT_EQ(why(dog).reason, Reason::up_to_date);
    EXPECT_EQ(clients_why(dog).reason, Reason::up_to_date);

    fogged = post;
    match.run(10);
    ASSERT_FALSE(guest.holds<Leash>(dog));
    EXPECT_EQ(why(dog).reason, Reason::waiting_on_reference);
    EXPECT_EQ(clients_why(dog).other, match.server.ref(post));
}

TEST_F(Explain, AFrozenCopySatisfiesAReference) {
    match.camera(guest, 0, 10);
    const entt::entity statue = match.place(0, Kind::statue);
    const entt::entity dog = make(match.server, Kind::crate, Leash{statue});
    match.run(10);
    match.x(statue) = 100;
    match.run(10);
    ASSERT_TRUE(guest.holds<Leash>(dog));
    EXPECT_EQ(clients_why(statue).reason, Reason::frozen);
    EXPECT_EQ(why(dog).reason, Reason::up_to_date);
}

} // namespace
} // namespace entangle::test
