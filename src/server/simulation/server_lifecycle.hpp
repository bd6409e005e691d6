#pragma once

#include "server/capture/capture.hpp"
#include "world/lifecycle.hpp"

namespace entangle::server {

/// Spawns and despawns on the server. It hands out ids, takes in the entities that the game marks
/// `Replicated`, keeps the singletons alive, and tells capture which entities have come and gone.
class ServerLifecycle final : public world::Lifecycle {
public:
    ServerLifecycle(world::EntityTable& entities, world::EventLog& events,
                    world::Warnings& warnings, Capture& capture, NetId first_id, NetId last_id);
    ~ServerLifecycle();

    /// Marks the entity of each singleton, and makes any that the registry lacks.
    void ensure_singletons();
    /// The next id to hand out, before and after `reserve`.
    struct Reservation {
        std::uint64_t before = 0;
        std::uint64_t after = 0;
    };

    /// Keeps ids that came from another server from being handed out.
    Reservation reserve(std::span<const NetId> ids);
    /// Undoes a reservation, unless an id has been handed out since.
    void unreserve(Reservation reservation) {
        std::uint64_t expected = reservation.after;
        next_id_.compare_exchange_strong(expected, reservation.before);
    }
    /// For a mesh, between steps: the ids to hand out are those from `first` up to `end`.
    void set_ids(std::uint64_t first, std::uint64_t end) {
        next_id_ = first;
        last_id_ = end - 1;
        has_leased_ids_ = true;
    }
    [[nodiscard]] std::uint64_t ids_left() const { return last_id_ - to_number(last_given_id()); }
    /// The servers of a mesh count as one run, since no two of them give out one id.
    void set_run_number(std::uint64_t run) { run_number_ = run; }

    /// The random number of the run of a server that gave out the entity's id. This run's is not 0.
    [[nodiscard]] std::uint64_t run_of(entt::entity entity) const;
    /// Notes that another run gave out the id which the entity now has.
    void set_run_of(entt::entity entity, std::uint64_t run);

    /// It no longer holds if the entity is marked again under another id.
    struct AdoptedAs {
        NetId id{};
        std::uint64_t run = 0;
    };

    [[nodiscard]] std::uint64_t run_number() const { return run_number_; }
    [[nodiscard]] const entt::dense_map<entt::entity, AdoptedAs>& adopted() const {
        return adopted_;
    }
    /// One below the first id, if none has been given out.
    [[nodiscard]] NetId last_given_id() const { return NetId{std::min(next_id_ - 1, last_id_)}; }

private:
    Result<NetRef> allocate_shared(const schema::Archetype& archetype) override;
    void commit_spawns() override;
    bool begin_despawn(entt::entity entity) override;
    [[nodiscard]] bool is_ghost(entt::entity entity) const {
        return has_leased_ids_ && entities_->registry().all_of<Ghost>(entity);
    }
    Result<> replicate_marked(entt::entity entity);

    void marked(entt::entity entity) { marks_.push_back(entity); }
    void unmarked(entt::entity entity);
    void destroyed(entt::entity entity) { adopted_.erase(entity); }
    void activated(entt::entity entity, NetRef ref);
    void unindexed(entt::entity entity, NetRef ref);

    world::Warnings* warnings_;
    Capture* capture_;
    std::vector<world::Column> singletons_;
    std::vector<entt::entity> marks_;
    std::atomic<std::uint64_t> next_id_;
    std::uint64_t last_id_;
    std::uint64_t run_number_;
    bool has_leased_ids_ = false;
    /// Not a component, which `destroy` could remove before the game's listeners need it.
    entt::dense_map<entt::entity, AdoptedAs> adopted_;
    std::array<entt::scoped_connection, 3> signals_{
        entities_->on_activate().connect<&ServerLifecycle::activated>(*this),
        entities_->on_unindex().connect<&ServerLifecycle::unindexed>(*this),
        entities_->on_retire().connect<&Capture::note_departure>(*capture_)};
};

} // namespace entangle::server
