#pragma once

#include "replication/store.hpp"

#include <entangle/executor.hpp>

namespace entangle::replication {

/// Writes an `update` or `wake` record up to its parcels, and returns whether it is a `wake`.
inline bool put_update(wire::BitCursor& out, std::span<const wire::LaneFormat> formats,
                       const Lane* row, const wire::Baselines& baselines,
                       const wire::Predictor& predictor, bool parcels_changed) {
    // The op comes first but depends on the lanes, which mostly fit in a register meanwhile.
    wire::WordWriter word;
    const bool woken =
        wire::put_moving_lanes(word, formats, row, baselines, predictor) || parcels_changed;
    put_op(out, woken ? Op::wake : Op::update);
    if (word.size <= wire::max_word_bits) {
        out.put(word.bits, word.size);
    } else {
        wire::put_moving_lanes(out, formats, row, baselines, predictor);
    }
    if (woken) {
        wire::put_still_lanes(out, formats, row, baselines);
    }
    return woken;
}

/// The most that `put_update` writes.
inline std::size_t max_update_bits(const Layout& layout) {
    return 2 + layout.lanes.size() * wire::max_lane_bits;
}

/// The frame's updates, coded once for all the clients that have the same baselines.
class SharedRecords {
public:
    /// A record's length is in the top byte of its entry, and the record in the rest. An entry of
    /// 0 means that there is none. One of length `spilled` locates a longer record instead.
    static constexpr unsigned length_shift = wire::max_word_bits;
    static constexpr std::uint64_t spilled = 255;

    struct Table {
        std::array<Frame, 3> frames{};
        /// How many slots could use it.
        std::size_t demand = 0;
        /// By `Store::ranks`.
        std::vector<std::uint64_t> entries;
        /// The longer records, a buffer for each batch of ranks.
        std::vector<wire::BitWriter> spills;

        /// Appends the record of a rank, if there is one.
        bool copy(std::uint32_t rank, wire::BitWriter& out) const;
    };

    explicit SharedRecords(const Store& store) : store_{&store} {}

    void begin_frame();
    void request(const std::array<Frame, 3>& frames, std::size_t slots);
    /// Fills the tables that are in enough demand to pay for themselves.
    void build(Executor& executor);
    [[nodiscard]] const Table* find(const std::array<Frame, 3>& frames) const;

private:
    static constexpr std::size_t batch_size = 512;
    static constexpr std::size_t max_tables = 64;

    void build_batch(Table& table, std::size_t batch) const;

    const Store* store_;
    /// Those in use come first. The rest keep their buffers.
    std::vector<Table> tables_;
    std::size_t used_ = 0;
};

} // namespace entangle::replication
