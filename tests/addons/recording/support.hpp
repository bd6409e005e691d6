#pragma once

#include "support/saves.hpp"

#include <entangle/recording.hpp>

#include <glm/gtc/quaternion.hpp>

#include <map>

namespace entangle::test {

/// A path in a folder of its own, which goes when this does.
class ScratchFile {
public:
    ScratchFile();
    ScratchFile(const ScratchFile&) = delete;
    ScratchFile& operator=(const ScratchFile&) = delete;
    ~ScratchFile() { remove_all(path.parent_path()); }

    [[nodiscard]] std::string read() const;
    void write(std::string_view bytes) const;

    std::filesystem::path path;
};

/// Each entity's owner and exact values: on a server as they would arrive, and on a client as they
/// last did. Of a component that is sent once, a server's has no value to go by.
using Picture = std::map<NetRef, std::string>;
Picture picture_of(const Server& server);
Picture picture_of(const Client& client, bool with_once = true);

/// A client that watches a recording, in virtual time.
struct PlaybackClient {
    explicit PlaybackClient(const std::filesystem::path& file,
                            const Schema& schema = game_schema());
    PlaybackClient(std::unique_ptr<Playback> opened, const Schema& schema);

    /// Lets this many ticks of real time pass.
    void run(int ticks = 1);
    /// Runs until the seek is over, and no further.
    void arrive();
    void seek(Tick tick);
    void run_to_end();
    [[nodiscard]] std::optional<float> shown_x(NetRef ref) const;

    std::unique_ptr<Playback> playback;
    entt::registry registry;
    Client client;
    Journal events;
    Time now{1000s};
    /// Called after each of the client's frames.
    std::function<void()> watch;
};

// A game with every kind of field. The kept recordings depend on it, so it must not change.

struct Blob {
    std::string bytes;
};
struct Nothing {};
struct Item {
    std::uint8_t count = 0;
    std::string name;
    entt::entity maker = entt::null;
};
struct Everything {
    bool flag = false;
    std::int8_t small = 0;
    std::int64_t wide = 0;
    float real = 0;
    double precise = 0;
    std::string text;
    glm::vec2 place{};
    float heading = 0;
    glm::quat turn{1, {0, 0, 0}};
    Nothing nothing;
    std::optional<int> maybe;
    std::array<Item, 2> hands;
    std::array<bool, 17> switches{};
    std::vector<Item> bag;
    Blob blob;
};

void describe_everything(SchemaBuilder& types);
/// Differs with the number in all fields. Its rotations lie at rounding ties.
Everything sample(int number, entt::entity maker);

} // namespace entangle::test
