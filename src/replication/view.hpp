#pragma once

#include "base/ring.hpp"
#include "replication/store.hpp"

#include <memory_resource>

namespace entangle::replication {

/// Some slots out of 64 in a row.
using Bits = std::uint64_t;

constexpr Bits bit_of(SlotIndex slot) {
    return Bits{1} << (slot % 64);
}

constexpr SlotIndex lowest_slot(std::size_t block, Bits bits) {
    return static_cast<SlotIndex>(block * 64 + static_cast<std::size_t>(std::countr_zero(bits)));
}

/// Calls `visit(slot)` for each bit of a block, lowest first.
template <typename Visit>
ENTANGLE_INLINE void each_slot(std::size_t block, Bits bits, const Visit& visit) {
    for (; bits != 0; bits &= bits - 1) {
        visit(lowest_slot(block, bits));
    }
}

/// The slots of one block that a packet carried.
struct Mark {
    std::uint32_t block = 0;
    Bits slots = 0;
};

/// What the server knows of one client's copy of the world.
///
/// The common case, an entity that changes in every frame and whose packets arrive, is kept in
/// bit sets alone: acknowledging it takes one operation for 64 slots.
class View {
public:
    enum class Status : std::uint8_t { free, unknown, spawning, spawned, despawning };

    /// Three baselines, and one more while the newest frame is still being acknowledged.
    static constexpr std::size_t recent_count = 4;

    /// A bit for each of 64 slots.
    struct Block {
        Bits used = 0;
        /// Its entity may have changed since the last frame, without that being `owed` yet.
        Bits awake = 0;
        /// It must be sent, changed or not.
        Bits owed = 0;
        /// It cannot take a shared record, for a reason kept in its `Slot`.
        Bits special = 0;
        /// It travels together with others.
        Bits bound = 0;
        /// It is in a large transfer, and nothing else is sent for it meanwhile.
        Bits in_transit = 0;
        /// It has not been acknowledged yet.
        Bits fresh = 0;
        /// It has been passed over for lack of room, since `Slot::waiting_since`.
        Bits waiting = 0;
        /// A reference in it was sent as hidden.
        Bits masked = 0;
        /// It was acknowledged in each of `recent_frames`.
        std::array<Bits, recent_count> acked{};

        [[nodiscard]] Bits steady() const { return acked[0] & acked[1] & acked[2] & ~special; }
        /// Those that may be due, and travel alone.
        [[nodiscard]] Bits singles() const { return (awake | owed) & ~bound; }
        /// Those whose oldest recent frame is a baseline, and must be saved when it drops out.
        [[nodiscard]] Bits ageing() const { return acked[3] & ~(acked[0] & acked[1] & acked[2]); }
    };

    struct Slot {
        Status status = Status::free;
        /// The client may have heard of it, so its end must be sent too.
        bool announced = false;
        bool owned = false;
        bool predicted = false;
        bool destroyed = false;
        /// It was in view when the client joined.
        bool initial = false;
        Frame opened = 0;
        /// When a hidden entity that it refers to came into view.
        Frame relinked = 0;
        NetId group{};
    };

    /// What ranking keeps for a slot.
    struct Claim {
        Frame waiting_since = 0;
        /// The low bits of its entity's `Standing::travel` by then.
        std::uint32_t travel : 24 = 0;
        std::uint32_t closeness : 8 = 0;
    };

    struct Transit {
        /// The transfer's number in its channel.
        std::uint32_t message = 0;
        Frame frame = 0;
        SlotIndex slot = 0;
        NetId id{};
        bool removal = false;
    };

    /// Slots that are cheap to address, kept for predicted entities since every packet names those.
    static constexpr Bits front_slots = 0xF;

    explicit View(std::pmr::memory_resource* memory)
        : blocks_{memory}, entities_{memory}, older_{memory}, slots_{memory}, claims_{memory} {}

    /// Takes the lowest free slot, passing over those of the first block that are `reserved`.
    SlotIndex open(EntityIndex entity, Frame frame, Bits reserved);
    void close(SlotIndex slot, bool destroyed);
    void classify(SlotIndex slot, bool owned, bool predicted, NetId group);
    void wake(SlotIndex slot) { block_of(slot).awake |= bit_of(slot); }
    void owe(SlotIndex slot) { block_of(slot).owed |= bit_of(slot); }
    void relink(SlotIndex slot, Frame frame);

    /// Those of a block's slots that must be sent in this frame. It forgets entities that have
    /// stopped changing.
    Bits check_due(std::size_t block, Bits slots, const Store& store);
    /// Those that are due, and have nothing else of their entity in the way.
    Bits check_ready(std::size_t block, Bits slots, const Store& store);

    /// The newest acknowledged frames of the slot; 0 where there are fewer.
    [[nodiscard]] ENTANGLE_INLINE std::array<Frame, 3> baselines(SlotIndex slot) const {
        // By table, without branches: under a tight budget, no two slots were acknowledged alike.
        static constexpr auto picks = [] {
            std::array<std::array<std::uint8_t, 4>, 1U << recent_count> table{};
            for (unsigned acked = 0; acked < table.size(); ++acked) {
                unsigned known = acked | 7U << recent_count;
                for (std::size_t age = 0; age < 3; ++age, known &= known - 1) {
                    table[acked][age] = static_cast<std::uint8_t>(std::countr_zero(known));
                }
            }
            return table;
        }();
        std::size_t acked = 0;
        for (std::size_t age = recent_count; age-- > 0;) {
            acked = acked * 2 + (block_of(slot).acked[age] >> (slot % 64) & 1U);
        }
        std::array<Frame, recent_count + 3> frames; // NOLINT(*-member-init)
        std::memcpy(&frames[0], recent_frames_.data(), sizeof recent_frames_);
        std::memcpy(&frames[recent_count], older_[slot].data(), sizeof older_[slot]);
        return {frames[picks[acked][0]], frames[picks[acked][1]], frames[picks[acked][2]]};
    }
    /// The ages of the baselines of the slots that are `steady`.
    [[nodiscard]] wire::Ages recent_ages(Frame now) const {
        return {now - recent_frames_[0], now - recent_frames_[1], now - recent_frames_[2]};
    }

    /// Each of the three starts loading what the next one reads, and the last what a frame does.
    void prefetch_blocks() const;
    void prefetch_slots() const;
    void prefetch_entities(const Store& store) const;
    /// What `open` or `close` reads.
    void prefetch_opening() const;
    void prefetch_closing(SlotIndex slot) const;

    void begin_frame();
    /// Records the next packet. Every packet is recorded, in order, even one with no marks.
    void sent(Frame frame, std::span<const Mark> marks);
    void end_frame(Frame frame, bool trimmed);
    /// Takes the fate of the oldest packet.
    void settle(bool delivered);
    /// The frame of the last packet settled, which the client acknowledged.
    [[nodiscard]] Frame settled_frame() const { return settled_frame_; }

    void begin_transit(const Transit& transit);
    template <typename HasArrived>
    void end_transits(const HasArrived& has_arrived) {
        std::erase_if(transits_, [&](const Transit& transit) {
            return has_arrived(transit.message) && (arrive(transit), true);
        });
    }
    /// Whether this slot, or an earlier one of its entity that it must not pass, is in transit.
    [[nodiscard]] bool is_held_back(SlotIndex slot, const Store& store) const;

    [[nodiscard]] std::span<Block> blocks() { return blocks_; }
    [[nodiscard]] std::span<const Block> blocks() const { return blocks_; }
    [[nodiscard]] Block& block_of(SlotIndex slot) { return blocks_[slot / 64]; }
    [[nodiscard]] const Block& block_of(SlotIndex slot) const { return blocks_[slot / 64]; }
    [[nodiscard]] const Slot& slot(SlotIndex index) const { return slots_[index]; }
    [[nodiscard]] Claim& claim(SlotIndex index) { return claims_[index]; }
    [[nodiscard]] const Claim& claim(SlotIndex index) const { return claims_[index]; }
    /// By slot; `none` where it is free or despawning.
    [[nodiscard]] std::span<const EntityIndex> entities() const { return entities_; }

    /// The slots that could use shared records.
    [[nodiscard]] std::size_t count_steady() const;
    [[nodiscard]] std::size_t visible() const { return visible_; }
    /// A level a little below where its rankings run out of room.
    [[nodiscard]] std::uint16_t& cut() { return cut_; }
    [[nodiscard]] bool trimmed() const { return trimmed_; }
    [[nodiscard]] bool has_transits() const { return !transits_.empty(); }
    [[nodiscard]] std::span<const Transit> transits() const { return transits_; }
    [[nodiscard]] Frame last_frame() const { return last_frame_; }
    [[nodiscard]] Frame last_opening() const { return last_opening_; }
    /// Of the entities in view at the first send: how many, and how many have yet to arrive.
    [[nodiscard]] std::uint32_t initial_total() const { return initial_total_; }
    [[nodiscard]] std::uint32_t initial_remaining() const { return initial_remaining_; }

private:
    struct Packet {
        Frame frame = 0;
        std::uint32_t marks = 0;
    };

    struct Carried {
        std::uint32_t block = 0;
        Bits states = 0;
        Bits removals = 0;
    };

    void grow();
    void release(SlotIndex slot);
    void forget_acks(SlotIndex slot);
    void refresh_bits(SlotIndex slot);
    void confirm_spawn(SlotIndex slot);
    void rotate(Frame frame);
    void acknowledge(const Carried& mark, Frame frame);
    void lose(const Carried& mark, std::size_t later_marks);
    void arrive(const Transit& transit);

    std::pmr::vector<Block> blocks_;
    std::pmr::vector<EntityIndex> entities_;
    /// By slot: acknowledged frames from before `recent_frames_`, newest first.
    std::pmr::vector<std::array<Frame, 3>> older_;
    std::pmr::vector<Slot> slots_;
    std::pmr::vector<Claim> claims_;
    std::array<Frame, recent_count> recent_frames_{};
    base::Ring<Packet> packets_{32};
    base::Ring<Carried> marks_{128};
    std::vector<Transit> transits_;

    /// No block before this has a free slot, but for the first.
    std::size_t first_vacancy_ = 0;
    std::size_t visible_ = 0;
    Frame settled_frame_ = 0;
    Frame last_frame_ = 0;
    Frame last_opening_ = 0;
    std::uint32_t initial_total_ = 0;
    std::uint32_t initial_remaining_ = 0;
    std::uint16_t cut_ = 0;
    bool trimmed_ = false;
};

} // namespace entangle::replication
