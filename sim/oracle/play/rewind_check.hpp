#pragma once

#include "oracle/play/input_check.hpp"
#include "oracle/play/timeline_check.hpp"

namespace sim {

/// Checks that `Step::as_seen_by` gives what a player had drawn when it set the tick's input.
class RewindCheck {
public:
    RewindCheck(const Plan& plan, const History& history, Findings& findings)
        : plan_{plan}, history_{history}, findings_{findings} {}

    /// Notes one thing that the player was looking at.
    void note_given(const Command& command, const Sighting& sighting);
    /// Call when a client starts or stops predicting an entity.
    void forget(NetRef target);
    /// Call before a frame's inputs. An input of an earlier frame that
    /// no tick has taken yet goes with the new frame's view.
    void note_frame(ClientId client);
    /// Call each at the start of a step.
    void check_server(entangle::Step& step, const InputCheck& inputs);
    void check_client(entangle::Step& step, const entangle::Client& client);

private:
    struct Aim {
        ClientId author{};
        /// Once a tick has taken the input: how often the client's prediction had started over.
        std::optional<std::uint64_t> taken;
        Sighting sighting;
        /// The server's tick at the time.
        Tick noted{};
    };

    [[nodiscard]] const Aim* find(const Command& command, Tick tick) const;
    void compare(entangle::Step& step, entt::entity pawn, entt::entity target,
                 const Sighting& sighting);

    const Plan& plan_;
    const History& history_;
    Findings& findings_;
    /// By the input's stamp.
    std::map<std::uint32_t, Aim> aims_;
    /// `InputStatistics::missing` of each client, as of the last tick.
    std::map<ClientId, std::uint64_t> missing_;
};

} // namespace sim
