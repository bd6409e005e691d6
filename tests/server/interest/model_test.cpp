#include "diagnostics/validate.hpp"
#include "support/match.hpp"

#include <glm/geometric.hpp>

#include <random>

namespace entangle::test {
namespace {

/// More clients, rooms and radii than the simulator can afford, against the rules by brute force.
class CrowdedRooms : public ::testing::TestWithParam<unsigned> {
protected:
    static constexpr std::uint32_t room_count = 14;

    struct Member {
        ClientId id = ClientId::none;
        std::set<RoomId> rooms;
        std::vector<entt::entity> eyes;
    };

    CrowdedRooms() {
        for (Member& member : members) {
            member.id = match.join().id();
            // Some have enough viewpoints to count as an army.
            for (std::size_t count = below(8) == 0 ? 10 : 1 + below(2); count > 0; --count) {
                const entt::entity eye = member.eyes.emplace_back(match.registry.create());
                match.registry.emplace<Position>(eye, anywhere());
                match.registry.emplace<Viewpoint>(eye, member.id, any_radius());
            }
        }
        for (entt::entity& entity : entities) {
            entity = make(match.server, Kind::mover, Position{anywhere()});
            give_rules(entity);
        }
    }

    std::size_t below(std::size_t count) { return random() % count; }
    float around(std::size_t side) {
        return static_cast<float>(below(side)) - static_cast<float>(side) / 2;
    }
    glm::vec3 anywhere() { return {around(400), around(400), around(20)}; }
    float any_radius() {
        return std::array{20.0F, 20.0F, 20.0F, 20.0F, 20.0F, 2.0F, 55.0F, 200.0F, 1e9F}.at(
            below(9));
    }
    /// Half of all are the first.
    RoomId any_room() { return RoomId{static_cast<std::uint32_t>(below(2) * below(room_count))}; }

    void give_rules(entt::entity entity) {
        match.registry.remove<Rooms, VisibleRange>(entity);
        if (below(4) > 0) {
            match.registry.emplace<Rooms>(entity, below(3) == 0
                                                      ? std::vector{any_room(), any_room()}
                                                      : std::vector{any_room()});
        }
        if (below(5) == 0) {
            match.registry.emplace<VisibleRange>(entity, any_radius());
        }
    }

    void stir() {
        for (auto [entity, position] : match.registry.view<Position>().each()) {
            position.value = below(60) == 0
                                 ? anywhere()
                                 : position.value + glm::vec3{around(9), around(9), 0} / 4.0F;
        }
        give_rules(entities.at(below(entities.size())));
        for (int count = 0; count < 6; ++count) {
            Member& member = members.at(below(members.size()));
            const RoomId room = any_room();
            const bool joins = member.rooms.insert(room).second || below(6) > 0;
            ASSERT_TRUE(joins ? match.server.join_room(member.id, room)
                              : match.server.leave_room(member.id, room));
            member.rooms.erase(joins ? RoomId{room_count} : room);
        }
        const Member& member = members.at(below(members.size()));
        match.registry.get<Viewpoint>(member.eyes[0]).radius = any_radius();
    }

    [[nodiscard]] bool is_within(const Member& member, entt::entity entity, float radii) const {
        const auto [rooms, range] = match.registry.try_get<Rooms, VisibleRange>(entity);
        const auto is_in = [&](RoomId room) { return member.rooms.contains(room); };
        const auto reaches = [&, own = range](entt::entity eye) {
            return glm::distance(match.registry.get<Position>(eye).value,
                                 match.registry.get<Position>(entity).value) <=
                   radii *
                       (own != nullptr ? own->distance : match.registry.get<Viewpoint>(eye).radius);
        };
        return (rooms == nullptr || std::ranges::any_of(rooms->ids, is_in)) &&
               std::ranges::any_of(member.eyes, reaches);
    }

    std::minstd_rand random{GetParam()};
    Match match;
    std::array<Member, 20> members;
    std::array<entt::entity, 250> entities{};
};

TEST_P(CrowdedRooms, ShowEachClientWhatTheRulesAllow) {
    for (int tick = 0; tick < 120; ++tick) {
        stir();
        match.run();
        diagnostics::validate(match.server);
        for (const Member& member : members) {
            for (const entt::entity entity : entities) {
                const bool sees = match.server.sees(member.id, entity);
                ASSERT_EQ(sees, is_within(member, entity, sees ? 1.101F : 0.999F)) << tick;
            }
        }
    }
}

INSTANTIATE_TEST_SUITE_P(Seeds, CrowdedRooms, ::testing::Values(1U, 2U, 3U));

} // namespace
} // namespace entangle::test
