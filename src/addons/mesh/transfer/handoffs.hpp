#pragma once

#include "addons/mesh/clients/travellers.hpp"
#include "addons/mesh/ghosts/ghost_sender.hpp"
#include "addons/mesh/transfer/channels.hpp"
#include "addons/mesh/transfer/survey.hpp"

namespace entangle::mesh {

/// Gives entities and clients to other servers, and takes theirs.
class Handoffs {
public:
    struct Parts {
        Channels& channels;
        GhostSender& sender;
        GhostTable& ghosts;
        Travellers& travellers;
        Forwards& forwards;
    };

    Handoffs(const Context& context, const Parts& parts) : context_{context}, parts_{parts} {}

    /// Just before a checkpoint, which then has each party that goes as an item, and not as
    /// entities. A party waits until its clients are ready.
    void send(std::span<const Survey::Move> moves, bool is_draining);
    /// Before a step.
    Channels::Verdict take(const Handoff& handoff);
    /// Takes the entities and clients of a dead server's checkpoint.
    Result<> recover(const Checkpoint& checkpoint);

    /// Adds the counts.
    void describe(MeshStatus& status) const;

private:
    void send(RunId to, const Party& going);
    void catch_up(std::span<const entt::entity> entities, Tick first);

    Context context_;
    Parts parts_;
    std::uint64_t entities_out_ = 0;
    std::uint64_t entities_in_ = 0;
    std::uint64_t clients_out_ = 0;
    std::uint64_t clients_in_ = 0;
};

} // namespace entangle::mesh
