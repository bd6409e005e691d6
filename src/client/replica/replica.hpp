#pragma once

#include "client/replica/client_lifecycle.hpp"
#include "client/replica/decoder.hpp"
#include "client/replica/deferred_writes.hpp"
#include "client/replica/mirror_writer.hpp"
#include "client/replica/standby.hpp"
#include "client/replica/translator.hpp"
#include "connection/inbox.hpp"

#include <entangle/client.hpp>

namespace entangle::client {

/// The receiving end of replication: decodes a server's records, keeps a mirror of each entity, and
/// makes the registry follow the mirrors. It needs neither a session nor prediction.
class Replica {
public:
    /// What prediction and interpolation need to hear. The replica calls these only from `apply`.
    class Listener {
    public:
        /// The predicted entity that a spawn with this key confirms, or null.
        virtual entt::entity match_predicted_spawn(const schema::Archetype& archetype,
                                                   SpawnKey key) = 0;
        /// The entity's components, owner or slot are new. The listener may change `predicted`.
        virtual void mirror_reshaped(Mirror& mirror, Motion motion) = 0;
        /// A state has arrived, in the mirror's layout. It may be older than the mirror's own.
        virtual void state_received(const Mirror& mirror, SnapshotNumber snapshot,
                                    const Lane* lanes) = 0;
        /// The entity ended at `tick`. Returns true if the listener will dismiss it, with `event`.
        virtual bool postpone_end(entt::entity entity, Tick tick, Event::Kind event) = 0;

    protected:
        ~Listener() = default;
    };

    Replica(world::EntityTable& entities, ClientLifecycle& lifecycle, world::EventLog& events,
            world::Warnings& warnings, const ClientSettings& settings, Listener& listener)
        : entities_{&entities},
          lifecycle_{&lifecycle},
          events_{&events},
          warnings_{&warnings},
          listener_{&listener},
          max_entities_{settings.limits.max_entities, "ClientLimits::max_entities"},
          max_references_{settings.limits.max_references, "ClientLimits::max_references"},
          max_foreign_{settings.limits.max_foreign_bytes, "ClientLimits::max_foreign_bytes"},
          writer_{entities, events, settings.signal_updates} {}

    /// Forgets every entity of the server's.
    void stop();
    /// Starts on a server, with no entity of any earlier one. If its schema is another, the table
    /// must have the adapted one, and the adaptation must last until the next start.
    void start(const Cadence& cadence, mapping::Adaptation* adaptation = nullptr);
    /// Goes on with another server of the same world, as of its `newest` snapshot. Each copy that
    /// both show stays as it is. It takes the standby's decoder, and fails as `apply` does.
    Result<> take_over(Standby& standby, SnapshotNumber newest);

    /// Reads a list of records, and changes no entity.
    Decoder::Parsed parse(wire::BitReader& in, const Decoder::Source& source);
    /// Applies the records that `parse` has just found sound. `oldest` is the earliest horizon that
    /// a packet can still name. Fails if a limit is passed.
    Result<> apply(Horizon oldest);
    /// Writes the components whose references have changed, or whose targets have come or gone. A
    /// reference that arrived before its target is filled in here, and one that outlives it nulled.
    void fill_in_references();

    [[nodiscard]] Mirror* find(entt::entity entity);
    [[nodiscard]] const Mirror* find(entt::entity entity) const;
    /// Overwrites a component with what was last received for it. Returns false if nothing was.
    bool read(entt::entity entity, entt::id_type type, void* value) const;
    /// Includes the spare mirrors, which have no entity.
    [[nodiscard]] std::span<Mirror> mirrors() { return mirrors_.all(); }
    [[nodiscard]] std::span<const Mirror> mirrors() const { return mirrors_.all(); }
    [[nodiscard]] MirrorWriter& writer() { return writer_; }
    /// Null before the first `start`.
    [[nodiscard]] const Decoder* decoder() const { return decoder_ ? &*decoder_ : nullptr; }

    /// Asserts that the mirrors, the registry and the decoder agree. Call it between updates.
    void validate() const;

private:
    /// Why a record states the shape of an entity that has a mirror.
    enum class Restating : std::uint8_t { in_its_slot, back_in_view, on_another_server };

    [[nodiscard]] Decoder::FindMirror finder();
    Result<> finish_applying();
    void forget_old_tombstones();
    void apply_record(const Decoder::Record& record);
    ENTANGLE_OUT_OF_LINE void apply_foreign(const Decoder::Record& record);
    void apply_state(MirrorIndex index, const Decoder::Record& record);
    void apply_spawn(const Decoder::Record& record);
    void apply_shape(MirrorIndex index, const Decoder::Record& record, Restating why);
    void apply_removal(MirrorIndex index, world::Ending ending);
    /// Whether the registry holds this client's own value of the component, which is to stay.
    [[nodiscard]] bool is_set_here(const Mirror& mirror, const Layout::Part& part) const {
        return mirror.predicts(part) || (mirror.owned && part.type->is_written_by_owner() &&
                                         entities_->column(*part.type).has(mirror.entity));
    }
    void write(MirrorIndex index, const Layout::Part& part);
    void write_last_state(MirrorIndex index);
    void write_owner(const Mirror& mirror);

    void create(const Decoder::Record& record);
    Result<> make_room();
    MirrorIndex add_mirror(entt::entity entity, const Decoder::Record& record, bool predicted);
    void drop_mirror(entt::entity entity);
    void dismiss(entt::entity entity, Event::Kind event);
    void entity_unindexed(entt::entity entity);
    void sweep_layouts(bool at_once);
    [[nodiscard]] Tick tick() const { return decoder_->cadence().tick_of(snapshot_); }

    world::EntityTable* entities_;
    ClientLifecycle* lifecycle_;
    world::EventLog* events_;
    world::Warnings* warnings_;
    Listener* listener_;
    connection::Limit max_entities_;
    connection::Limit max_references_;
    connection::Limit max_foreign_;
    MirrorWriter writer_;
    MirrorTable mirrors_;
    /// The work of the next `fill_in_references`.
    DeferredWrites deferred_{mirrors_};

    /// The game has destroyed a copy that the server goes on updating.
    bool lost_copy_ = false;

    // Of the records last parsed.
    SnapshotNumber snapshot_ = 0;
    /// Why an entity of theirs could not be made.
    Result<> room_;

    std::optional<Decoder> decoder_;
    std::unique_ptr<Translator> translator_;
    std::array<entt::scoped_connection, 2> signals_{
        lifecycle_->safe_points().on_end().connect<&Replica::drop_mirror>(*this),
        entities_->on_unindex().connect<&Replica::entity_unindexed>(*this)};
};

} // namespace entangle::client
