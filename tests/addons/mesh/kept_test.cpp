// Never change the files in kept/. Each folder holds the keys of a bucket, in that format version.

#include "addons/mesh/store/store.hpp"
#include "addons/mesh/support.hpp"

#include <fstream>

namespace entangle::test {
namespace {

/// Both servers of this world have crashed. West had a player, and was cut off from east with a
/// hand-off and a gift for it. The three drifters have 1, 20 and 300 coins.
class KeptWorld : public ::testing::Test {
protected:
    KeptWorld() {
        for (const auto& file : std::filesystem::directory_iterator{KEPT_WORLDS "/1"}) {
            base::Buffer& value = values[file.path().filename().string()];
            value.resize(file.file_size());
            std::ifstream{file.path(), std::ios::binary}.read(reinterpret_cast<char*>(value.data()),
                                                              std::ssize(value));
        }
    }

    /// Starts a server on the bucket, and runs it for ten seconds.
    void open() {
        std::unique_ptr<Coordinator> coordinator = coordination.connect();
        for (const auto& [key, value] : values) {
            static_cast<mesh::Store&>(*coordinator)
                .submit(
                    [write = mesh::Store::Write{key, value}] {
                        return mesh::Store::Request{.writes = {write}};
                    },
                    [](auto&) {});
        }
        mesh.emplace(
            server, std::move(coordinator), peers.server(),
            MeshSettings{.name = "new",
                         .secret = "the secret of a harness",
                         .address = "new",
                         .peer_address = "new for servers",
                         .grid = {.columns = 2, .rows = 1, .room_cells = 1, .first_room = dungeon},
                         .wall_clock = [this] { return 2h + now.time_since_epoch(); }});
        for (; now < Time{10s}; now += 10ms) {
            server.update(now);
            for (const Event& event : server.events()) {
                gifts += event.message<Gift>().value_or(Gift{}).number;
            }
        }
    }

    std::map<std::string, base::Buffer> values;
    LocalCoordination coordination;
    MemoryNetwork clients;
    MemoryNetwork peers;
    entt::registry registry;
    std::vector<std::string> warnings;
    Server server{registry,
                  make_schema(),
                  clients.server(),
                  {.on_warning = [this](std::string_view text) { warnings.emplace_back(text); }}};
    std::optional<Mesh> mesh;
    Time now{};
    std::uint32_t gifts = 0;
};

TEST_F(KeptWorld, OpensWhole) {
    open();
    int coins = 0;
    for (const Purse& purse : registry.storage<Purse>()) {
        coins += purse.coins;
    }
    EXPECT_EQ(coins, 321);
    EXPECT_EQ(gifts, 7U);
    ASSERT_EQ(server.clients().size(), 1U);
    EXPECT_EQ(server.owned_by(server.clients().front()).size(), 1U);
}

TEST_F(KeptWorld, SaysSoIfACheckpointIsDamaged) {
    for (auto& [key, value] : values) {
        if (key.starts_with("data.") && !value.empty()) {
            value.back() ^= std::byte{1};
        }
    }
    open();
    EXPECT_THAT(warnings, Contains(HasSubstr("its checkpoint in NATS is damaged")));
    EXPECT_TRUE(registry.storage<Purse>().empty());
}

} // namespace
} // namespace entangle::test
