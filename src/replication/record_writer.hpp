#pragma once

#include "interest/interest.hpp"
#include "replication/shared_records.hpp"
#include "replication/view.hpp"
#include "world/directory.hpp"

namespace entangle::replication {

/// All that writing a frame reads. Nothing in it changes while clients are being written.
struct Scene {
    const Store* store = nullptr;
    const interest::Interest* interest = nullptr;
    const world::Directory* directory = nullptr;
    const SharedRecords* shared = nullptr;

    /// `none` if that life of the entity is not being replicated.
    [[nodiscard]] EntityIndex index_of(NetRef ref) const {
        const EntityIndex index = store->index_of(directory->resolve(ref));
        return index != none && store->details(index).ref == ref ? index : none;
    }

    [[nodiscard]] const interest::Watcher* watcher(interest::ViewerIndex viewer, NetRef ref) const {
        const EntityIndex index = index_of(ref);
        return index == none ? nullptr : interest->find_watcher(viewer, index);
    }
};

/// Codes the record that brings one slot of one client up to date.
class RecordWriter {
public:
    RecordWriter(const Scene& scene, View& view, interest::ViewerIndex viewer)
        : scene_{scene},
          view_{&view},
          viewer_{viewer},
          table_{scene.shared->find(view.recent_ages(scene.store->frame()))} {}

    /// Codes the records of at most 64 slots into `by_slot`. Long ones go with the coder's.
    void code(std::span<const SlotIndex> slots, UpdateCoder& coder, Coded* by_slot);
    /// Writes a record that needs no baseline to be read.
    void write_standalone(SlotIndex slot, wire::BitWriter& out) { write(slot, out, true); }
    /// Marks the slots whose hidden references can now be sent.
    void find_relinks();

    [[nodiscard]] const Scene& scene() const { return scene_; }
    [[nodiscard]] const Store& store() const { return *scene_.store; }
    [[nodiscard]] View& view() const { return *view_; }
    [[nodiscard]] interest::ViewerIndex viewer() const { return viewer_; }
    [[nodiscard]] SharedRecords::Table table() const { return table_; }

private:
    struct Subject {
        SlotIndex slot;
        EntityIndex entity;
        const Store::State* state;
        Layout::Share share;
        bool owned;
        Frame relinked;
        /// The newest frames that the client is known to have; 0 where there are fewer.
        std::array<Frame, 3> frames;

        [[nodiscard]] Frame baseline() const { return frames[0]; }
    };

    [[nodiscard]] Subject subject_of(SlotIndex slot) const;
    /// Returns false if the newest baseline has left the store's history.
    bool find_baselines(const Subject& subject, Update& update) const;
    /// Returns false if the record is more than an update. It starts loading what either reads.
    bool plan(SlotIndex slot, Update& update) const;
    void write(SlotIndex slot, wire::BitWriter& out, bool standalone);
    void write_whole(const Subject& subject, wire::BitWriter& out);
    static void write_lanes(const Subject& subject, wire::BitWriter& out);
    void write_parcels(const Subject& subject, wire::BitWriter& out);
    [[nodiscard]] bool is_outdated(const Subject& subject, std::size_t parcel) const;
    [[nodiscard]] ENTANGLE_OUT_OF_LINE bool has_outdated_parcels(const Subject& subject) const;

    Scene scene_;
    View* view_;
    interest::ViewerIndex viewer_;
    SharedRecords::Table table_;
};

} // namespace entangle::replication
