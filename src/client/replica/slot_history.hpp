#pragma once

#include "client/types.hpp"
#include "connection/receipts.hpp"
#include "wire/trim.hpp"

namespace entangle::client {

/// A place in the server's stream of packets. The server knows which packets up to it arrived.
struct Horizon {
    SnapshotNumber snapshot = 0;
    std::uint32_t sequence = 0;

    static Horizon of(const connection::Receipts::Receipt& receipt) {
        return {receipt.user_data, static_cast<std::uint32_t>(receipt.sequence)};
    }
};

/// A ring of the rows that a client has received for one slot, oldest first. They are the baselines
/// that the server may code against.
class SlotHistory {
public:
    void reset(std::size_t lanes) {
        wire::trim(words_);
        stride_ = static_cast<std::uint32_t>(lanes + header);
        end_ = capacity() / stride_ * stride_;
        first_ = count_ = 0;
    }

    /// Starts loading what `find` and `add` read.
    void prefetch() const {
        base::prefetch(words_.data(), std::min<std::size_t>(end_ * sizeof(Lane), 512));
    }

    /// Finds the baselines of a packet that echoes `horizon`, and returns their ages: the client's
    /// half of `choose_baselines`. The first row is null if the ring has none from before the
    /// packet.
    ///
    /// If the server's baseline has been dropped here for its age, the oldest row kept stands in.
    /// The server uses so old a baseline only if the entity did not change between the two.
    ENTANGLE_INLINE wire::Ages find(Horizon horizon, const BaselineRange& range,
                                    wire::Baselines& rows) const {
        ENTANGLE_ASSERT(count_ > 0, "a slot that has a layout has a row");
        ENTANGLE_ASSERT(words_.size() >= end_ + wire::pack_lanes,
                        "a pack of readable lanes follows every row");
        std::uint32_t newest = 0;
        while (newest + 1 < count_ && is_within(newest + 1, horizon)) {
            ++newest;
        }
        AckedSnapshots acked{};
        for (std::uint32_t age = 0; age < acked.size(); ++age) {
            const Lane* entry = &words_[start_of(newest >= age ? newest - age : newest)];
            acked[age] = newest >= age ? entry[0] : 0;
            rows[age] = entry + header;
        }
        const wire::Ages ages = choose_baselines(acked, range);
        rows[1] = ages[1] == ages[0] ? rows[0] : rows[1];
        rows[2] = ages[2] == ages[1] ? rows[1] : rows[2];
        rows[0] = acked[0] < range.now ? rows[0] : nullptr;
        return ages;
    }

    /// Inserts a row in snapshot order. `oldest` is the earliest horizon that any packet can still
    /// echo: only the three newest rows within it can be baselines again, so older ones are
    /// dropped.
    void add(Horizon place, const Lane* row, Horizon oldest, std::uint32_t max_rows) {
        for (; count_ > 3 && (is_within(3, oldest) || count_ >= max_rows); --count_) {
            first_ = start_of(1);
        }
        if (count_ * stride_ == end_) [[unlikely]] {
            grow();
        }
        std::uint32_t at = count_++;
        for (; at > 0 && words_[start_of(at - 1)] > place.snapshot; --at) {
            std::copy_n(&words_[start_of(at - 1)], stride_, &words_[start_of(at)]);
        }
        Lane* entry = &words_[start_of(at)];
        entry[0] = place.snapshot;
        entry[1] = place.sequence;
        wire::copy_lanes(row, stride_ - header, entry + header);
    }

    void drop_beyond(Horizon horizon) {
        while (count_ > 0 && !is_within(count_ - 1, horizon)) {
            --count_;
        }
    }

private:
    /// The words before each row: its snapshot, and its packet's number.
    static constexpr std::uint32_t header = 2;

    [[nodiscard]] std::uint32_t capacity() const {
        return static_cast<std::uint32_t>(words_.size() -
                                          std::min(words_.size(), wire::pack_lanes));
    }

    [[nodiscard]] std::uint32_t start_of(std::uint32_t index) const {
        const std::uint32_t start = first_ + index * stride_;
        return start < end_ ? start : start - end_;
    }

    [[nodiscard]] bool is_within(std::uint32_t index, Horizon horizon) const {
        const Lane* entry = &words_[start_of(index)];
        return entry[0] < horizon.snapshot ||
               (entry[0] == horizon.snapshot &&
                static_cast<std::int32_t>(entry[1] - horizon.sequence) <= 0);
    }

    /// Grows by little, since a client's speed goes by how many of its histories fit in the cache.
    ENTANGLE_OUT_OF_LINE void grow() {
        std::rotate(words_.data(), words_.data() + first_, words_.data() + end_);
        first_ = 0;
        end_ += std::max(count_ / 4, count_ == 0 ? 4U : 2U) * stride_;
        words_.reserve(end_ + wire::pack_lanes);
        words_.resize(end_ + wire::pack_lanes);
    }

    /// The ring takes the words up to `end_`, and holds `count_` rows from the word `first_` on.
    std::vector<Lane> words_;
    std::uint32_t stride_ = header;
    std::uint32_t end_ = 0;
    std::uint32_t first_ = 0;
    std::uint32_t count_ = 0;
};

} // namespace entangle::client
