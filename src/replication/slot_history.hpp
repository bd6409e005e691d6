#pragma once

#include "connection/receipts.hpp"
#include "replication/format.hpp"
#include "wire/trim.hpp"

namespace entangle::replication {

/// A place in the stream of packets: all received up to it are known to the server.
struct Horizon {
    Frame frame = 0;
    std::uint32_t sequence = 0;

    static Horizon of(const connection::Receipts::Receipt& receipt) {
        return {receipt.tag, static_cast<std::uint32_t>(receipt.sequence)};
    }
};

/// The rows that a client has received for one slot, oldest first: the baselines that the server
/// may code against. The wire never names them, as both ends know which packets got through.
class SlotHistory {
public:
    void reset(std::size_t lanes) {
        wire::trim(words_);
        stride_ = static_cast<std::uint32_t>(lanes + header);
        end_ = room() / stride_ * stride_;
        first_ = count_ = 0;
    }

    /// Starts loading what `find` and `add` read.
    void prefetch() const {
        base::prefetch(words_.data(), std::min<std::size_t>(end_ * sizeof(Lane), 512));
    }

    /// Finds the three newest rows within the horizon, and their frames; 0 for those missing.
    ///
    /// If the newest has been dropped for its age, the oldest kept stands in. The server codes
    /// against so old a baseline only if nothing has changed for longer still.
    ENTANGLE_INLINE void find(Horizon horizon, std::array<Frame, 3>& frames,
                              wire::Baselines& rows) const {
        std::uint32_t newest = 0;
        while (newest + 1 < count_ && is_within(newest + 1, horizon)) {
            ++newest;
        }
        for (std::uint32_t age = 0; age < frames.size(); ++age) {
            const Lane* entry = &words_[start_of(newest >= age ? newest - age : newest)];
            frames[age] = newest >= age ? entry[0] : 0;
            rows[age] = entry + header;
        }
    }

    /// `oldest` is the earliest horizon that any packet can still name.
    void add(Horizon place, const Lane* row, Horizon oldest, std::uint32_t max_rows) {
        for (; count_ > 3 && (is_within(3, oldest) || count_ >= max_rows); --count_) {
            first_ = start_of(1);
        }
        if (count_ * stride_ == end_) [[unlikely]] {
            grow();
        }
        std::uint32_t at = count_++;
        for (; at > 0 && words_[start_of(at - 1)] > place.frame; --at) {
            std::copy_n(&words_[start_of(at - 1)], stride_, &words_[start_of(at)]);
        }
        Lane* entry = &words_[start_of(at)];
        entry[0] = place.frame;
        entry[1] = place.sequence;
        wire::copy_lanes(row, stride_ - header, entry + header);
    }

private:
    /// Each row follows its frame and its packet's number.
    static constexpr std::uint32_t header = 2;

    [[nodiscard]] std::uint32_t room() const {
        return static_cast<std::uint32_t>(words_.size() -
                                          std::min(words_.size(), wire::pack_lanes));
    }

    [[nodiscard]] std::uint32_t start_of(std::uint32_t index) const {
        const std::uint32_t start = first_ + index * stride_;
        return start < end_ ? start : start - end_;
    }

    [[nodiscard]] bool is_within(std::uint32_t index, Horizon horizon) const {
        const Lane* entry = &words_[start_of(index)];
        return entry[0] < horizon.frame ||
               (entry[0] == horizon.frame &&
                static_cast<std::int32_t>(entry[1] - horizon.sequence) <= 0);
    }

    /// By little, since a client's speed goes by how many of its histories fit in the cache.
    ENTANGLE_OUT_OF_LINE void grow() {
        std::rotate(words_.begin(), words_.begin() + first_, words_.begin() + end_);
        first_ = 0;
        end_ += std::max(count_ / 4, count_ == 0 ? 4U : 2U) * stride_;
        words_.reserve(end_ + wire::pack_lanes);
        words_.resize(end_ + wire::pack_lanes);
    }

    /// A ring of rows up to `end_`, of which `count_` are held from `first_` on.
    std::vector<Lane> words_;
    std::uint32_t stride_ = header;
    std::uint32_t end_ = 0;
    std::uint32_t first_ = 0;
    std::uint32_t count_ = 0;
};

} // namespace entangle::replication
