#pragma once

#include "addons/mesh/cells/locator.hpp"
#include "addons/mesh/clients/absent_owners.hpp"
#include "addons/mesh/ghosts/extras.hpp"
#include "addons/mesh/ghosts/seats.hpp"

namespace entangle::mesh {

/// Sends this server's entities to the servers that are near them.
class GhostSender {
public:
    GhostSender(const Context& context, const CellMap& cells, const Locator& locator,
                Extras& extras, Seats& seats, const AbsentOwners& owners)
        : context_{context},
          cells_{&cells},
          locator_{&locator},
          extras_{&extras},
          seats_{&seats},
          owners_{&owners} {}

    /// After each capture.
    void send_snapshot();

    /// Has the entity's holders ask their predicates about it again.
    void reconsider(server::EntityIndex index) {
        for (Seats::Seat& seat :
             seats_->any(index) ? seats_->of(index) : std::span<Seats::Seat>{}) {
            seat.wants_whole = true;
        }
    }
    /// Gives the run a ghost of the entity for the next second, wherever that is.
    void escort(entt::entity entity, RunId run);
    /// For an entity that has just been handed to this server: these runs have ghosts of it.
    void arrived(entt::entity entity, std::vector<RunId> holders);
    /// Tells the entity's holders where it is going, and returns them.
    std::vector<RunId> hand_off(entt::entity entity, RunId to);

private:
    /// Why an entity's extras are to be read.
    enum Mark : std::uint8_t { has_extras = 1, is_due = 2 };

    void end(server::EntityIndex index);
    void seat_arrivals();
    /// Reviews the entity's seats, unless it goes by a leader that is here.
    void place(server::EntityIndex index);
    void seat_around(server::EntityIndex index, entt::entity root);
    void seat_like_root(entt::entity follower);
    void place_due();
    void write_all();
    void write(server::EntityIndex index, bool is_last);
    void review_extras(server::EntityIndex index);
    /// Returns whether they differ from those last sent.
    bool read_extras(server::EntityIndex index);
    /// A seat outlasts its reason, so that an entity at the edge does not come and go.
    [[nodiscard]] Time seat_end() const {
        return context_.now + std::max<Duration>(std::chrono::seconds{1},
                                                 4 * context_.settings.checkpoint_interval);
    }

    Context context_;
    const CellMap* cells_;
    const Locator* locator_;
    Extras* extras_;
    Seats* seats_;
    const AbsentOwners* owners_;
    const server::SnapshotHistory* history_ = &context_.host.history;
    /// Until the next snapshot: the entities that have arrived, and who has their ghosts.
    std::map<NetRef, std::vector<RunId>> arrivals_;
    // By entity.
    std::vector<std::uint8_t> marks_;
    std::vector<Buffer> sent_extras_;
    std::vector<server::EntityIndex> listed_;
};

} // namespace entangle::mesh
