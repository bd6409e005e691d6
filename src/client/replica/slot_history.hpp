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
        last_ = {};
    }

    /// Starts loading what `find` and `add` read, if the slot is in every snapshot.
    ENTANGLE_INLINE void prefetch(Horizon horizon, SnapshotNumber now) const {
        const std::uint32_t newest = place_at(horizon);
        const std::uint32_t second = second_gap(now - horizon.snapshot);
        for (const std::uint32_t back : {0U, second, second + third_gap}) {
            const Lane* entry = words_.data() + start_of(newest - std::min(newest, back));
            base::prefetch(entry);
            base::prefetch(entry + (count_ > 0 ? header + wire::pack_lanes - 1 : 0));
        }
        base::prefetch(words_.data() + start_of(count_));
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
        std::uint32_t newest = place_at(horizon);
        newest -= newest > 0 && !is_within(newest, horizon) ? 1U : 0U;
        while (newest + 1 < count_ && words_[start_of(newest)] < horizon.snapshot &&
               is_within(newest + 1, horizon)) {
            ++newest;
        }
        const Lane* entry = &words_[start_of(newest)];
        const AckedSnapshots acked{entry[0], entry[2]};
        const wire::Ages ages = choose_baselines(acked, range);
        rows[0] = acked.newest < range.now ? entry + header : nullptr;
        for (std::size_t index = 1; index < rows.size(); ++index) {
            const auto back = static_cast<std::uint32_t>(
                std::popcount(acked.bits & wire::low_bits(ages[index] - ages[0])));
            rows[index] = &words_[start_of(newest - std::min(newest, back)) + header];
        }
        return ages;
    }

    /// Inserts a row in snapshot order. `oldest` is the earliest horizon that any packet can still
    /// echo: only the newest few rows within it can be baselines again, so older ones make room.
    void add(Horizon place, const Lane* row, Horizon oldest, std::uint32_t max_rows) {
        if (count_ * stride_ == end_) {
            if (count_ >= max_rows ||
                (count_ > max_baseline_rows && is_within(max_baseline_rows, oldest))) {
                first_ = start_of(1);
                --count_;
            } else {
                grow();
            }
        }
        std::uint32_t at = count_++;
        const bool is_late = place.snapshot < last_.newest;
        for (; is_late && at > 0 && words_[start_of(at - 1)] > place.snapshot; --at) {
            std::copy_n(&words_[start_of(at - 1)], stride_, &words_[start_of(at)]);
        }
        Lane* entry = &words_[start_of(at)];
        entry[0] = place.snapshot;
        entry[1] = place.sequence;
        wire::copy_lanes(row, stride_ - header, entry + header);
        if (!is_late) [[likely]] {
            last_ = last_.with(place.snapshot);
            entry[2] = last_.bits;
            return;
        }
        for (; at < count_; ++at) {
            link(at);
        }
        find_last();
    }

    void drop_beyond(Horizon horizon) {
        while (count_ > 0 && !is_within(count_ - 1, horizon)) {
            --count_;
        }
        find_last();
    }

private:
    /// The words before each row: its snapshot, its packet's number, and the `AckedSnapshots::bits`
    /// of the rows up to it.
    static constexpr std::uint32_t header = 3;

    /// The earliest place that the last row up to the horizon's snapshot can have, since each row
    /// has a snapshot of its own.
    [[nodiscard]] std::uint32_t place_at(Horizon horizon) const {
        const std::uint32_t last = count_ - std::min(count_, 1U);
        return last - std::min(last, last_.newest - std::min(last_.newest, horizon.snapshot));
    }

    void link(std::uint32_t index) {
        Lane* entry = &words_[start_of(index)];
        const Lane* before = &words_[start_of(index - (index > 0 ? 1 : 0))];
        entry[2] = index > 0 ? AckedSnapshots{before[0], before[2]}.with(entry[0]).bits : 1;
    }

    void find_last() {
        const Lane* entry = words_.data() + start_of(count_ - std::min(count_, 1U));
        last_ = count_ > 0 ? AckedSnapshots{entry[0], entry[2]} : AckedSnapshots{};
    }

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
    /// As the last row has it, which is then seldom read.
    AckedSnapshots last_;
};

} // namespace entangle::client
