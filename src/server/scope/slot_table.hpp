#pragma once

#include "server/scope/block.hpp"

#include <memory_resource>

namespace entangle::server {

/// After losing this many pieces with no list arriving whole, slots go as a transfer.
inline constexpr std::uint8_t max_lost_pieces = 16;

/// What is rarely needed of a slot.
struct alignas(32) Slot {
    /// `unsent` also follows the loss of a spawn.
    enum class Status : std::uint8_t { free, unsent, spawning, spawned, despawning };

    Status status = Status::free;
    /// A record has been sent, so the slot's removal must be too.
    bool announced = false;
    bool owned = false;
    /// The client predicts the entity because it owns it, or because it has asked to.
    bool predicted_as_owner = false;
    bool predicted_on_request = false;
    /// The removal is a despawn, and not an exit from view.
    bool destroyed = false;
    /// The client needs the entity to count as synced, and it has not arrived yet.
    bool initial = false;
    /// The entity began, or was reshaped, in the snapshot in which the slot opened.
    bool opened_at_reshape = false;
    /// How many pieces of the slot's lists were lost since one last arrived whole.
    std::uint8_t lost_pieces = 0;
    /// The snapshots from one turn to be sent to the next, and what the client is told that is.
    std::uint8_t interval = 1;
    std::uint8_t told_interval = 1;
    SnapshotNumber opened = 0;
    /// When the target of a hidden reference came into view, or the told interval changed; 0 once
    /// that is acknowledged.
    SnapshotNumber relinked = 0;
    /// While the slot is despawning: the row with the entity's last state, if the client may have
    /// it.
    EntityIndex last_state = none;
    NetId group{};

    [[nodiscard]] bool is_predicted() const { return predicted_as_owner || predicted_on_request; }
};

/// Gives each entity that one client sees a slot, and knows which slots need a record.
class SlotTable {
public:
    /// The slots that are cheapest to address. Predicted entities get them, being in every packet.
    static constexpr Bits front_slots = 0xF;

    explicit SlotTable(std::pmr::memory_resource* memory)
        : blocks_{memory}, entities_{memory}, slots_{memory}, predicted_{memory} {}

    /// Takes the lowest free slot, passing over those of the first block that are `reserved`.
    /// `is_reshaped` is `Slot::opened_at_reshape`.
    SlotIndex open(EntityIndex entity, SnapshotNumber snapshot, bool is_reshaped, Bits reserved);
    /// The slot becomes free once the client has acknowledged its removal.
    void close(SlotIndex slot, bool destroyed, EntityIndex last_state);
    void classify(SlotIndex slot, bool owned, bool predicted, NetId group);
    void set_predicted_on_request(SlotIndex slot, bool predicted);
    /// The predicted ones among a block's grouped slots.
    [[nodiscard]] Bits predicted(std::size_t block) const {
        return blocks_[block].grouped != 0 ? blocks_[block].grouped & predicted_[block] : 0;
    }
    /// Has the slot's references sent again, as the target of one has come into view.
    void relink(SlotIndex slot, SnapshotNumber snapshot);
    void set_interval(SlotIndex slot, std::uint8_t interval);
    /// Has the client told of an interval, unless it has been already.
    void announce(SlotIndex slot, std::uint8_t interval, SnapshotNumber snapshot);
    void set(Bits Block::* bits, SlotIndex slot, bool value) {
        Bits& word = blocks_[slot / 64].*bits;
        word = value ? word | bit_of(slot) : word & ~bit_of(slot);
    }

    /// Returns those of `slots` that need a record in the newest snapshot. Each that has changed
    /// becomes `must_send`, and each that has come to rest stops being `maybe_changed`.
    Bits find_due(std::size_t block, Bits slots, const SnapshotHistory& history);

    /// The client is not synced until it has every entity that it lacks now, and those that open
    /// until `end_openings`.
    void begin_sync();
    void end_openings() { is_filling_ = false; }
    [[nodiscard]] bool is_filling() const { return is_filling_; }
    void end_snapshot(SnapshotNumber snapshot) { last_snapshot_ = snapshot; }
    /// Returns those of the slots whose records are removals.
    Bits sent(SlotMask mask);
    void delivered(const SentSlots& sent, SnapshotNumber snapshot);
    void lost(SlotMask mask);
    /// Tells how many pieces were lost of a list with these slots; 0 if it arrived whole.
    void count_lost_pieces(SlotMask mask, std::size_t count);
    void begin_transfer(SlotIndex slot);
    void end_transfer(SlotIndex slot, bool removal);

    [[nodiscard]] std::span<Block> blocks() { return blocks_; }
    [[nodiscard]] std::span<const Block> blocks() const { return blocks_; }
    [[nodiscard]] bool is(Bits Block::* bits, SlotIndex slot) const {
        return (blocks_[slot / 64].*bits & bit_of(slot)) != 0;
    }
    [[nodiscard]] const Slot& operator[](SlotIndex slot) const { return slots_[slot]; }
    /// Mostly answers without loading the `Slot`.
    [[nodiscard]] bool is_owned(SlotIndex slot) const {
        return is(&Block::unshareable, slot) && slots_[slot].owned;
    }
    /// By slot; `none` where the slot is free or despawning.
    [[nodiscard]] std::span<const EntityIndex> entities() const { return entities_; }
    /// The row that the slot's records are written from: its entity, or that one's last state.
    [[nodiscard]] EntityIndex source_of(SlotIndex slot) const {
        return entities_[slot] != none ? entities_[slot] : slots_[slot].last_state;
    }
    [[nodiscard]] std::size_t visible() const { return visible_; }
    /// The last snapshot that the client was sent records of, and the last in which a slot opened.
    [[nodiscard]] SnapshotNumber last_snapshot() const { return last_snapshot_; }
    [[nodiscard]] SnapshotNumber last_opening() const { return last_opening_; }
    /// Of the entities that the client needs to be synced: how many there were, and have yet to
    /// arrive.
    [[nodiscard]] std::uint32_t initial_total() const { return initial_total_; }
    [[nodiscard]] std::uint32_t initial_remaining() const { return initial_remaining_; }

    /// Starts loading what `likely_vacancy` reads.
    void prefetch_vacancy() const;
    /// The slot that `open` would most likely take. It may be one past the end.
    [[nodiscard]] SlotIndex likely_vacancy() const;
    void prefetch_slot(SlotIndex slot) const;

    void validate() const;

private:
    /// The first block with a free slot, which may be one past the end.
    [[nodiscard]] std::size_t find_vacancy(Bits reserved) const;
    void release(SlotIndex slot);
    void refresh_bits(SlotIndex slot);
    Bits find_slow_due(std::size_t block, Bits slots, const SnapshotHistory& history);
    void confirm_spawn(SlotIndex slot);

    std::pmr::vector<Block> blocks_;
    std::pmr::vector<EntityIndex> entities_;
    std::pmr::vector<Slot> slots_;
    /// By block, as far as any has had a grouped slot.
    std::pmr::vector<Bits> predicted_;
    /// No block before this one has a free slot, apart from block 0.
    std::size_t first_vacancy_ = 0;
    std::size_t visible_ = 0;
    SnapshotNumber last_snapshot_ = 0;
    SnapshotNumber last_opening_ = 0;
    std::uint32_t initial_total_ = 0;
    std::uint32_t initial_remaining_ = 0;
    bool is_filling_ = true;
};

} // namespace entangle::server
