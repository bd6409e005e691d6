#pragma once

#include "connection/receipts.hpp"
#include "replication/format.hpp"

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
        stride_ = static_cast<std::uint32_t>(lanes + header);
        first_ = end_ = 0;
    }

    /// Starts loading what `find` and `add` read.
    void prefetch() const {
        wire::prefetch(words_.data() + first_, 4 * sizeof(Lane) * stride_);
        wire::prefetch(words_.data() + end_ - std::min(end_, stride_),
                       2 * sizeof(Lane) * stride_ + 32);
    }

    /// Finds the three newest rows within the horizon, and their frames; 0 for those missing.
    ///
    /// If the newest has been dropped for its age, the oldest kept stands in. The server codes
    /// against so old a baseline only if nothing has changed for longer still.
    ENTANGLE_INLINE void find(Horizon horizon, std::array<Frame, 3>& frames,
                              wire::Baselines& rows) const {
        std::uint32_t at = first_;
        while (at + stride_ < end_ && is_within(at + stride_, horizon)) {
            at += stride_;
        }
        for (std::size_t index = 0; index < frames.size(); ++index) {
            const bool held = at >= first_ + index * stride_;
            const Lane* entry = &words_[held ? at - index * stride_ : at];
            frames[index] = held ? entry[0] : 0;
            rows[index] = entry + header;
        }
    }

    /// `oldest` is the earliest horizon that any packet can still name.
    void add(Horizon place, const Lane* row, Horizon oldest, std::uint32_t max_rows) {
        while (end_ - first_ > 3 * stride_ &&
               (is_within(first_ + 3 * stride_, oldest) || end_ - first_ >= max_rows * stride_)) {
            first_ += stride_;
        }
        if (end_ + stride_ + wire::pack_lanes > words_.size()) {
            make_room();
        }
        std::uint32_t at = end_;
        while (at > first_ && words_[at - stride_] > place.frame) {
            at -= stride_;
        }
        if (at != end_) [[unlikely]] {
            std::copy_backward(words_.begin() + at, words_.begin() + end_,
                               words_.begin() + end_ + stride_);
        }
        end_ += stride_;
        Lane* entry = &words_[at];
        entry[0] = place.frame;
        entry[1] = place.sequence;
        wire::copy_lanes(row, stride_ - header, entry + header);
    }

private:
    /// Each row follows its frame and its packet's number.
    static constexpr std::uint32_t header = 2;

    [[nodiscard]] bool is_within(std::uint32_t at, Horizon horizon) const {
        return words_[at] < horizon.frame ||
               (words_[at] == horizon.frame &&
                static_cast<std::int32_t>(words_[at + 1] - horizon.sequence) <= 0);
    }

    void make_room() {
        if (first_ > 0) {
            std::copy(words_.begin() + first_, words_.begin() + end_, words_.begin());
        }
        end_ -= std::exchange(first_, 0);
        words_.resize(std::max<std::size_t>(words_.size(),
                                            std::size_t{2} * (end_ + stride_) + wire::pack_lanes));
    }

    std::vector<Lane> words_;
    std::uint32_t stride_ = header;
    std::uint32_t first_ = 0;
    std::uint32_t end_ = 0;
};

} // namespace entangle::replication
