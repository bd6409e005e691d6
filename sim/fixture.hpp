#pragma once

#include "deferring_executor.hpp"
#include "oracle/play/rewind_check.hpp"
#include "participant.hpp"

namespace sim {

/// Exported entities that the server will adopt again at `arrival`.
struct Migration {
    Tick arrival{};
    std::vector<std::byte> exported;
    /// Each entity's reference and state when it left.
    std::map<entangle::NetId, std::pair<NetRef, State>> departed;
};

/// The server and players that the script acts on, and the oracle's checks of them.
struct Fixture {
    Fixture(Plan chosen, Tally& counts, bool traced);

    /// Adds a player behind a random link.
    void add_player();
    [[nodiscard]] entangle::Schema next_players_schema();
    /// Gives the player's link new faults, or none.
    void draw_link(Participant& participant);
    /// What the game has set for the player's session; 0 is no cap.
    [[nodiscard]] std::size_t budget_of(const Participant& participant) const {
        const auto session = sessions.find(participant.player.client.id());
        return session == sessions.end() ? 0 : session->second.budget;
    }
    /// The tick whose state will show what is done now.
    [[nodiscard]] Tick coming_tick() const { return server.tick() + (step != nullptr ? 0 : 1); }

    /// Tells what the script did, if the run is traced.
    template <typename... Arguments>
    void trace(fmt::format_string<Arguments...> format, Arguments&&... arguments) const {
        if (tracing) {
            fmt::print(stderr, "{} tick {}: {}\n", step ? "   in" : "after", number(server.tick()),
                       fmt::format(format, std::forward<Arguments>(arguments)...));
        }
    }

    const Plan plan;
    Findings findings;
    const bool tracing;
    Random random;
    const entangle::Schema schema;
    DeferringExecutor executor;
    entangle::testing::Harness harness;
    entangle::Server& server = harness.server;
    entt::registry& registry = harness.registry;
    /// Set while the server is in its step.
    entangle::Step* step = nullptr;

    Sessions sessions;
    History history;
    MessageCheck messages;
    InputCheck inputs{history, findings};
    RewindCheck rewinds{plan, history, findings};
    /// In the order of the harness's players.
    std::deque<Participant> participants;
    std::vector<Migration> migrations;
    /// The entities that a save has left out, each with the tick of that.
    std::vector<std::pair<NetRef, Tick>> unsaved;
    /// Kicked with patience: the server takes no more messages for these.
    std::set<ClientId> draining;
    /// The last number given to an input or to a component's insertion.
    std::uint32_t stamp = 0;
    /// The last one given out.
    Watermark watermark{};
    /// When the server's stall ends.
    Time hitch_until{};
    /// In this stall the server goes on, but every second update is late, and its send is still
    /// under way when the next begins.
    bool hitch_is_slow_sends = false;
    /// What the simulation does in each step of a client's, and after each frame.
    std::function<void(Participant&, entangle::Step&)> on_step;
    std::function<void(Participant&)> on_frame;
    /// See `Meddler::Scope`.
    bool listeners_act = false;
    std::optional<Meddler> meddler;

private:
    [[nodiscard]] entangle::testing::HarnessSettings settings();

    std::uint64_t players_added_ = 0;
};

} // namespace sim
