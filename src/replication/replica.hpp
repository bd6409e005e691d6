#pragma once

#include "connection/inbox.hpp"
#include "replication/decoder.hpp"
#include "replication/mirror.hpp"

#include <entangle/client.hpp>

#include <set>

namespace entangle::replication {

/// The client's side of replication: applies decoded records to the game's registry.
class Replica {
public:
    /// What prediction and interpolation need to hear.
    class Observer {
    public:
        /// The predicted entity that a spawn with this key stands for, if any.
        virtual entt::entity claim(const schema::Archetype& archetype, SpawnKey key) = 0;
        /// The entity's components, owner or slot are new. Its state does not follow on from the
        /// last if it `jumped`. This may change `Mirror::held`.
        virtual void shaped(Mirror& mirror, bool jumped) = 0;
        /// A state has arrived, in the mirror's layout. It may be older than the mirror's.
        virtual void sampled(const Mirror& mirror, Frame frame, const Lane* lanes) = 0;
        virtual void froze(Mirror& mirror) = 0;
        /// Returns true to dismiss the entity later, with this event.
        virtual bool ending(entt::entity entity, Frame frame, Event::Kind event) = 0;

    protected:
        ~Observer() = default;
    };

    /// The observer may not be called before the first `apply`.
    Replica(world::Lifecycle& lifecycle, const ClientLimits& limits, Observer& observer);
    Replica(const Replica&) = delete;
    Replica& operator=(const Replica&) = delete;
    ~Replica();

    /// Applies what the decoder last parsed, which is of this frame.
    Result<> apply(Decoder& decoder, Frame frame, Horizon oldest);
    /// Refreshes the references to entities that have come or gone.
    void relink();
    /// Forgets every replicated entity, to start afresh.
    void clear();

    [[nodiscard]] Mirror* find(entt::entity entity);
    [[nodiscard]] const Mirror* find(entt::entity entity) const;
    /// Overwrites a component with what was last received for it. Returns false if nothing was.
    bool read(entt::entity entity, entt::id_type type, void* value) const;
    /// Some have no entity, and are spare.
    [[nodiscard]] std::span<Mirror> mirrors() { return mirrors_; }
    [[nodiscard]] MirrorWriter& writer() { return writer_; }
    [[nodiscard]] const MirrorWriter& writer() const { return writer_; }

private:
    using MirrorIndex = std::uint32_t;
    static constexpr MirrorIndex no_mirror = ~MirrorIndex{0};

    void prefetch(SlotIndex slot, bool closely) const;
    void take(const Decoder::Record& record);
    void update(MirrorIndex index, const Decoder::Record& record);
    void arrive(const Decoder::Record& record);
    void create(const Decoder::Record& record);
    void reshape(MirrorIndex index, const Decoder::Record& record, bool jumped);
    void end(MirrorIndex index, world::Ending ending);

    MirrorIndex add_mirror(entt::entity entity, const Decoder::Record& record);
    void drop_mirror(entt::entity entity);
    void ended(entt::entity entity);
    void dismiss(entt::entity entity, Event::Kind event);
    void bind(MirrorIndex index, SlotIndex slot);
    bool make_room();
    ENTANGLE_OUT_OF_LINE void take_parcel(MirrorIndex index, const Decoder::Parcel& parcel);
    void list_references(MirrorIndex index, const schema::Value& value, bool adding);
    void set_owner(const Mirror& mirror);
    /// Components with references are written last, when all of the packet's entities are there.
    void write(MirrorIndex index, const Layout::Part& part);

    world::Lifecycle* lifecycle_;
    world::Population* population_;
    Observer* observer_;
    connection::Limit max_entities_;
    connection::Limit max_references_;
    MirrorWriter writer_;

    std::vector<Mirror> mirrors_;
    std::vector<MirrorIndex> spare_;
    std::vector<MirrorIndex> by_slot_;
    entt::dense_map<entt::entity, MirrorIndex> by_entity_;
    /// Who refers to which id.
    std::multiset<std::pair<NetId, MirrorIndex>> referrers_;
    std::vector<NetId> came_or_went_;
    std::vector<std::pair<MirrorIndex, const schema::Type*>> deferred_;

    /// The game has destroyed a copy that the server goes on updating.
    bool lost_copy_ = false;

    // Of the `apply` under way.
    Decoder* decoder_ = nullptr;
    Frame frame_ = 0;
    Tick tick_{};
    bool full_ = false;
};

} // namespace entangle::replication
