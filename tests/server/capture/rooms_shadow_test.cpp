#include "server/capture/rooms_shadow.hpp"

#include <gtest/gtest.h>

#include <map>
#include <random>

namespace entangle::test {
namespace {

TEST(RoomsShadow, ReportsEveryChangeAndNothingAtRest) {
    entt::registry registry;
    std::vector<entt::entity> entities(200);
    registry.create(entities.begin(), entities.end());
    server::RoomsShadow shadow{registry};
    std::map<entt::entity, std::vector<RoomId>> known;
    std::mt19937 random{1};
    // The last is the copy's escape.
    const std::array ids{RoomId{0}, RoomId{1}, RoomId{2}, RoomId{0xE5CA'9EE5}};
    for (int round = 0; round < 300; ++round) {
        for (auto count = random() % 12; count > 0; --count) {
            const entt::entity entity = entities[random() % entities.size()];
            std::vector<RoomId>& rooms = registry.get_or_emplace<Rooms>(entity).ids;
            rooms.resize(random() % 3);
            std::ranges::generate(rooms, [&] { return ids.at(random() % ids.size()); });
            if (random() % 3 == 0) {
                registry.remove<Rooms>(entity);
            }
        }
        std::vector<entt::entity> changed;
        shadow.take_changes(changed);
        for (const entt::entity entity : changed) {
            known.erase(entity);
            if (entity != entt::null && registry.all_of<Rooms>(entity)) {
                known[entity] = registry.get<Rooms>(entity).ids;
            }
        }
        ASSERT_EQ(known.size(), registry.storage<Rooms>().size());
        for (const auto [entity, rooms] : registry.view<Rooms>().each()) {
            ASSERT_EQ(known.at(entity), rooms.ids);
        }
        changed.clear();
        shadow.take_changes(changed);
        ASSERT_TRUE(changed.empty());
    }
}

} // namespace
} // namespace entangle::test
