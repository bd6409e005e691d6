#pragma once

#include "mesh/realm.hpp"

#include <entangle/mesh_testing.hpp>

#include <gmock/gmock.h>

namespace entangle::test {

using namespace sim::realm;
using namespace std::chrono_literals;
using ::testing::Contains;
using ::testing::ElementsAre;
using ::testing::HasSubstr;
using ::testing::IsEmpty;
using ::testing::Not;
using Node = testing::MeshHarness::Node;
using Player = testing::MeshHarness::Player;

inline constexpr RoomId dungeon{100};

/// Two servers that meet at x = 100, and have ghosts up to 30 beyond that. The east one has the
/// dungeon.
class TwoServers : public ::testing::Test, public testing::MeshHarness {
protected:
    /// An event of any server.
    struct Heard {
        std::string server;
        Event::Kind kind{};
        NetRef target;
        /// That of a gift.
        std::uint32_t number = 0;
    };

    explicit TwoServers(const Schema& schema = make_schema(), const ServerSettings& of_both = {},
                        void (*systems)(Step&) = sim::realm::move);

    [[nodiscard]] MeshSettings settings_of(const std::string& name,
                                           std::vector<CellId> cells = {}) const;
    Node& start(MeshSettings settings, ServerSettings of_server = {},
                const std::optional<Schema>& schema = {});
    void run_for(Duration span) { run(static_cast<std::size_t>(span * 60 / 1s)); }

    static NetRef drifter_on(Node& node, float x, float speed = 0, int coins = 0);
    /// A player at 60 ms, whose pawn is settled there.
    Player& join(Node& node, float x);
    static NetRef pawn_of(const Player& player) {
        return player.client.ref(player.client.find_own<Presses>());
    }
    static void steer(Player& player, float direction);
    static void give(Node& from, NetRef to, std::uint32_t number);

    static entt::handle on(Node& node, NetRef ref) {
        return {node.registry, node.server.resolve(ref)};
    }
    [[nodiscard]] bool has(Node& node, NetRef ref) { return server_of(ref) == &node; }
    [[nodiscard]] std::vector<std::uint32_t> gifts(Event::Kind kind = Event::Kind::message) const;
    [[nodiscard]] std::ptrdiff_t count(Event::Kind kind) const {
        return std::ranges::count(heard, kind, &Heard::kind);
    }

    /// Of servers and players, and for catching up.
    void (*game_systems)(Step&);
    std::vector<Heard> heard;
    std::vector<std::string> warnings;
    /// Those of all players, but for changes of values.
    std::vector<Event::Kind> client_events;
    Node& west;
    Node& east;
};

} // namespace entangle::test
