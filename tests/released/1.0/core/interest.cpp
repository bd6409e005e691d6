// Who sees what, the budget, and the explanations of both.
#include "../support/game.hpp"

#include <entangle/explanation.hpp>

namespace released {
namespace {

/// A viewpoint at the origin that is not replicated.
template <typename Eye>
entt::entity add_eye(Match& game, const Eye& eye) {
    const entt::entity entity = game.registry.create();
    game.registry.emplace<Position>(entity);
    game.registry.emplace<Eye>(entity, eye);
    return entity;
}

TEST(distance_hides_and_shows) {
    Match game{{.interest = {.hysteresis = 0.02F}}, game_schema(Sight::by_distance)};
    Player& player = game.join();
    const ClientId id = player.client.id();
    const entt::entity pawn = game.server.spawn_now(Kind::pawn, at(10)).value();
    const entt::entity sun = game.server.spawn_now(Kind::pawn, at(900), AlwaysRelevant{}).value();
    game.settle();
    CHECK(game.why(player, pawn).reason == Reason::no_viewpoint && game.has(player, sun));
    CHECK(player.client.explain(game.server.ref(pawn)).reason == Reason::not_received);

    add_eye(game, Viewpoint{.client = id, .radius = 100});
    game.settle();
    CHECK(game.server.sees(id, pawn) && game.has(player, pawn));
    CHECK(game.why(player, pawn).reason == Reason::up_to_date && game.why(player, pawn).in_view);

    // The default hysteresis could keep this in view.
    game.registry.get<Position>(pawn) = at(103);
    game.settle();
    CHECK(!game.server.sees(id, pawn) && !game.has(player, pawn));
    CHECK(game.journal_of(player).count(Event::Kind::left_view) == 1);
    const Explanation why = game.why(player, pawn);
    CHECK(why.reason == Reason::outside_radius && !why.in_view && !why.text().empty());
    CHECK(about(why.distance, 103, 0.5) && about(why.radius, 100));
    CHECK(to_string(why.reason) == "outside_radius");
}

TEST(only_the_chosen_axes_count) {
    for (const Axes axes : {Axes::xyz, Axes::xy, Axes::xz}) {
        Match game{{.interest = {.axes = axes}}, game_schema(Sight::by_distance)};
        Player& player = game.join();
        add_eye(game, Viewpoint{player.client.id(), 10});
        const entt::entity high = game.server.spawn_now(Kind::pawn, at(0, 50, 0)).value();
        const entt::entity deep = game.server.spawn_now(Kind::pawn, at(0, 0, 50)).value();
        game.settle();
        CHECK(game.has(player, high) == (axes == Axes::xz));
        CHECK(game.has(player, deep) == (axes == Axes::xy));
    }
}

TEST(a_room_shares_entities_and_vision) {
    constexpr RoomId team{7};
    Match game{{}, game_schema(Sight::by_distance)};
    Player& player = game.join();
    const entt::entity orders = game.server.spawn_now(Kind::note, Rooms{.ids = {team}}).value();
    const entt::entity child = game.server.spawn_now(Kind::note, Parent{orders}).value();
    const entt::entity enemy = game.server.spawn_now(Kind::pawn, at(5)).value();
    add_eye(game, RoomViewpoint{.room = team, .radius = 20});
    game.settle();
    CHECK(game.why(player, orders).reason == Reason::no_shared_room && !game.has(player, enemy));
    CHECK(!game.has(player, child) && game.why(player, child).other == game.server.ref(orders));

    CHECK(game.server.join_room(player.client.id(), team));
    game.settle();
    CHECK(game.has(player, orders) && game.has(player, child) && game.has(player, enemy));
    CHECK(game.server.leave_room(player.client.id(), team));
    game.settle();
    CHECK(!game.has(player, orders) && !game.has(player, enemy));
    CHECK(fails_with(game.server.join_room(ClientId{999}, team), Cause::unknown_client));
}

TEST(the_predicate_and_the_owner_rule_hide) {
    const InterestSettings interest{
        .hysteresis = 0.1F,
        .axes = Axes::xyz,
        .predicate = [](ClientId /*client*/, entt::const_handle entity) {
            return entity.get<Health>().points > 0;
        }};
    Match game{{.interest = interest}};
    Player& owner = game.join();
    Player& other = game.join();
    const entt::entity ghost = game.server.spawn_now(Kind::note, Health{0}).value();
    const entt::entity diary =
        game.server.spawn_now(Kind::note, Owner{owner.client.id()}, OwnerOnly{}).value();
    game.settle();
    CHECK(!game.has(other, ghost) && game.why(other, ghost).reason == Reason::hidden_by_predicate);
    CHECK(!game.has(other, diary) && game.why(other, diary).reason == Reason::owner_only);
    CHECK(game.has(owner, diary));

    // The predicate is asked again without being told to.
    game.registry.get<Health>(ghost).points = 1;
    CHECK(game.why(other, ghost).reason == Reason::before_first_send);
    game.settle();
    CHECK(game.has(other, ghost));
}

TEST(a_frozen_copy_returns_or_is_forgotten) {
    Match game{{}, game_schema(Sight::by_distance)};
    Player& player = game.join();
    const Journal& journal = game.journal_of(player);
    const entt::entity eye = add_eye(game, Viewpoint{player.client.id(), 10});
    const entt::entity tower = game.server.spawn_now(Kind::tower).value();
    const auto look_from = [&](float x) {
        game.registry.get<Position>(eye) = at(x);
        game.settle();
    };
    look_from(0);
    const entt::entity copy = game.copy(player, tower);
    look_from(100);
    CHECK(player.registry.all_of<OutOfView>(copy));
    CHECK(player.client.explain(game.server.ref(tower)).reason == Reason::frozen);
    look_from(0);
    CHECK(journal.last(Event::Kind::returned).entity == copy);
    CHECK(!player.registry.all_of<OutOfView>(copy));
    look_from(100);
    player.client.despawn(copy);
    game.settle();
    CHECK(journal.last(Event::Kind::forgotten).entity == copy && !player.registry.valid(copy));
}

TEST(explanations_follow_an_entity_through_its_life) {
    Match game;
    Player& player = game.join(LinkFaults::symmetric(200ms));
    game.settle();
    CHECK(game.why(player, game.registry.create()).reason == Reason::not_replicated);
    const auto comes_to = [&](entt::entity entity, Reason reason) {
        return game.run_until([&] { return game.why(player, entity).reason == reason; });
    };

    const Tick spawned = game.server.tick();
    const entt::entity note = game.server.spawn_now(Kind::note).value();
    CHECK(comes_to(note, Reason::spawn_unacknowledged) && game.why(player, note).since >= spawned);
    CHECK(comes_to(note, Reason::up_to_date) && game.why(player, note).ticks_behind == 0);
    game.registry.get<Health>(note).points = 1;
    game.run(5);
    CHECK(game.why(player, note).reason == Reason::in_flight);
    CHECK(game.why(player, note).ticks_behind > 0);

    const entt::entity large = game.server.spawn_now(Kind::note, Cargo{noise(40'000)}).value();
    CHECK(comes_to(large, Reason::in_transfer) && comes_to(large, Reason::up_to_date));
    CHECK(player.registry.get<Cargo>(game.copy(player, large)).bytes == noise(40'000));
    game.server.despawn(large);
    game.run(2);
    CHECK(game.why(player, large).reason == Reason::despawned);

    player.frozen = true;
    game.registry.get<Health>(note).points = 2;
    CHECK(comes_to(note, Reason::client_silent));
}

TEST(the_budget_bounds_each_send_and_favours_what_is_important) {
    constexpr std::size_t budget = 200;
    Match game{{.budget = budget}};
    Player& player = game.join();
    const ClientId id = player.client.id();
    std::vector<entt::entity> pawns(200);
    std::ranges::generate(pawns, [&] { return game.server.spawn_now(Kind::pawn).value(); });
    game.registry.emplace<Importance>(pawns[0], Importance{.weight = 16});
    game.registry.emplace<Importance>(pawns[1], Importance{.weight = 1.0F / 16});
    CHECK(game.converge());

    std::uint32_t seed = 0;
    game.systems = [&](Step& step) {
        const Buffer jumps = noise(pawns.size(), ++seed);
        for (std::size_t i = 0; i < pawns.size(); ++i) {
            step.registry().get<Position>(pawns[i]) = at(static_cast<float>(jumps[i]) * 1.37F);
        }
    };
    const auto age = [&](entt::entity pawn) {
        return game.server.tick() - player.client.confirmed_tick(game.copy(player, pawn)).value();
    };
    std::int64_t favoured = 0;
    std::int64_t slighted = 0;
    for (int tick = 0; tick < 120; ++tick) {
        const std::uint64_t before = game.server.statistics(id)->connection.bytes_sent;
        game.run();
        CHECK(game.server.statistics(id)->connection.bytes_sent - before <= budget);
        favoured += age(pawns[0]);
        slighted += age(pawns[1]);
    }
    CHECK(favoured < slighted);
    const SessionStatistics session = game.server.statistics(id).value();
    CHECK(session.visible_entities >= pawns.size() && session.waiting_entities > 0);
    CHECK(session.connection.budget > 0 && session.connection.budget <= budget);
    CHECK(std::ranges::any_of(pawns, [&](entt::entity pawn) {
        const Explanation why = game.why(player, pawn);
        return why.reason == Reason::waiting_for_budget && why.budget > 0 && why.budget <= budget;
    }));

    CHECK(game.server.set_budget(id, 0));
    game.settle();
    CHECK(game.server.statistics(id)->connection.budget > budget);
}

} // namespace
} // namespace released
