#pragma once

#include "replication/lane_reader.hpp"
#include "replication/shadow.hpp"
#include "world/population.hpp"

namespace entangle::replication {

/// Brings the store up to date with the registry, once a frame.
class Capture {
public:
    Capture(world::Population& population, Store& store, interest::Interest& interest,
            Executor& executor);
    Capture(const Capture&) = delete;
    Capture& operator=(const Capture&) = delete;
    ~Capture();

    /// Starts following an entity, whose values the next `read_changes` takes.
    EntityIndex add(entt::entity entity, NetRef ref);
    void remove(EntityIndex index);
    void read_changes();

    /// Entities whose components came or went in the last `read_changes`.
    [[nodiscard]] std::span<const EntityIndex> reshaped() const { return reshaped_; }

private:
    /// One component's storage, and what has been heard from it.
    class Source final : public detail::StorageWatcher {
    public:
        Source(const world::Column& storage, const Store& store);

        void added_or_removed(entt::entity entity) override { note(restructured, entity); }
        void patched(entt::entity entity) override;

        const world::Column* column;
        /// Its bytes do not tell whether it changed: it owns memory or names entities.
        bool opaque;
        /// Entities that have it and are not tracked by signals alone.
        std::size_t compared = 0;
        Shadow shadow;
        std::vector<entt::entity> restructured;
        std::vector<entt::entity> signalled;

    private:
        void note(std::vector<entt::entity>& list, entt::entity entity) const;

        const Store* store_;
    };

    const Layout& layout_of(entt::entity entity, const schema::Archetype& archetype);
    void count_compared(const Layout& layout, bool adding);
    void restructure(EntityIndex index);
    void read_all(EntityIndex index);
    void compare(Source& source);
    void add_object(EntityIndex index, const std::byte* object);
    void take_pairs(LaneReader& reader);
    /// Reads the rest of the reader's objects, and acts on its findings.
    void finish(LaneReader& reader);
    void read_parcels(EntityIndex index, const Layout::Part& part, const std::byte* object);

    world::Population* population_;
    Store* store_;
    interest::Interest* interest_;
    /// For whole storages, and for single objects.
    base::Team<LaneReader> readers_;
    LaneReader reader_;
    std::vector<Source> sources_;
    std::vector<EntityIndex> added_;
    std::vector<EntityIndex> reshaped_;

    schema::Selection selection_;
    schema::Codec codec_;
    schema::Value value_;
};

} // namespace entangle::replication
