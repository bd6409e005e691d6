#pragma once

#include "addons/mesh/cells/claims.hpp"
#include "addons/mesh/cluster/admission.hpp"
#include "addons/mesh/cluster/checkpointer.hpp"
#include "addons/mesh/cluster/clock.hpp"
#include "addons/mesh/cluster/recovery.hpp"
#include "addons/mesh/settings.hpp"
#include "addons/mesh/transfer/handoffs.hpp"
#include "addons/mesh/transfer/post.hpp"

namespace entangle::mesh {

/// The parts behind a `Mesh`. node.cpp shows an update from top to bottom.
class Node final : public server::Partner, Links::Listener {
public:
    Node(Server& server, std::unique_ptr<Store> store, Transport& peers, MeshSettings settings);
    Node(const Node&) = delete;
    Node& operator=(const Node&) = delete;
    ~Node();

    void drain();
    [[nodiscard]] MeshState state() const { return state_; }
    [[nodiscard]] const Error& error() const { return error_; }
    [[nodiscard]] MeshStatus status() const override;
    [[nodiscard]] Whereabouts whereabouts(NetRef ref) const override;
    [[nodiscard]] bool owns(glm::vec2 position) const {
        return is_stepping() && cells_.is_own(cells_.at(position));
    }

private:
    bool begin_update(Time now) override;
    void before_step() override;
    void after_capture() override;
    void end_update(Time now) override;

    void joined(ClientId client) override { travellers_.joined(client); }
    Result<> accepted(Session& session, protocol::InputPacket& inputs) override {
        return travellers_.accepted(session, inputs);
    }
    void left(const Session& session) override { travellers_.left(session); }
    std::optional<std::string> locate(const protocol::Join& join) override {
        return travellers_.locate(join);
    }
    void kick_elsewhere(ClientId client, const Error& reason, Duration patience) override {
        travellers_.kicks.send(
            {client, reason.message, std::clamp<Duration>(patience, {}, std::chrono::hours{24})});
    }
    void reconsider(server::EntityIndex index) override { sender_.reconsider(index); }

    void received(RunId from, Bytes message) override;
    void link_to_broken(RunId to) override;
    void link_from_broken(RunId from) override { receiver_.link_broken(from); }

    [[nodiscard]] bool is_stepping() const {
        return state_ == MeshState::active || state_ == MeshState::draining;
    }
    [[nodiscard]] bool is_at_snapshot() const {
        return host_->history.cadence().is_snapshot_tick(context_.tick());
    }
    [[nodiscard]] bool may_checkpoint() const;
    /// Returns whether the server has been admitted.
    bool join();
    void follow_lease();
    /// Hands off what should go, and notes the rest in `head_`.
    void survey();
    void checkpoint();
    Result<> merge(const Head& dead, Checkpoint& checkpoint);
    void forget_old();
    void end(const Error& why);

    MeshSettings settings_;
    Time now_{};
    MeshState state_ = MeshState::joining;
    Error error_;
    /// Whether a step has had all that clients have sent. Only then are they handed off or put in
    /// a checkpoint, or an event could be parted from its effect.
    bool has_stepped_ = true;
    /// Set while it is draining and has nothing more to hand off.
    std::optional<Time> drained_since_;
    /// It has then taken its last step. That is a snapshot's, which sends the game's messages.
    bool has_finished_ = false;
    /// As the next checkpoint is to have it.
    Head head_;
    Forwards forwards_;

    detail::ServerHost* host_;
    Signer signer_{settings_.secret};
    Roster roster_{signer_, host_->warnings};
    Context context_;
    std::unique_ptr<Store> store_;
    Extras extras_{host_->entities};
    Admission admission_{context_, *store_, signer_, extras_.signature()};
    Clock clock_{context_};
    Checkpointer checkpointer_{context_, *store_, signer_};
    Recovery recovery_{context_, *store_, signer_, std::bind_front(&Node::merge, this)};
    CellMap cells_{is_sound(settings_.grid) ? settings_.grid : CellGrid{}, roster_};
    Claims claims_{context_, cells_};
    Locator locator_{context_, cells_};
    Parties parties_{context_, locator_};
    Links links_;
    Channels channels_{context_, links_};
    Seats seats_{context_, links_};
    GhostTable ghosts_{context_, locator_, extras_};
    GhostReceiver receiver_{context_, ghosts_};
    ClientRelay relay_{context_, links_, seats_, receiver_};
    Travellers travellers_{context_, links_, relay_, forwards_};
    GhostSender sender_{context_, cells_, locator_, extras_, seats_, travellers_.absent_owners};
    Handoffs handoffs_{context_, {channels_, sender_, ghosts_, travellers_, forwards_}};
    Post post_{context_, links_, channels_, ghosts_, forwards_};
};

} // namespace entangle::mesh
