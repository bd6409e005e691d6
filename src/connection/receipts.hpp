#pragma once

#include "connection/acknowledgement.hpp"

namespace entangle::connection {

/// The receiving end's record of which packets it accepted.
class Receipts {
public:
    struct Receipt {
        Sequence sequence = 0;
        /// The newest horizon that the sender knew when it wrote the packet.
        Sequence echo = 0;
        /// Whatever `Connection::accept` was given. A client keeps the packet's snapshot number
        /// here.
        std::uint32_t user_data = 0;
        Time time{};
    };

    Receipts() { horizons_.push({}); }

    [[nodiscard]] Sequence newest() const {
        return ahead_.empty() ? horizon().sequence : ahead_.back().sequence;
    }
    /// False for a repeat, or for a packet already reported missing.
    [[nodiscard]] bool is_acceptable(Sequence sequence);
    /// The receipt of packet `horizon`, if a stretch may have ended there and the sender may
    /// still echo it. Otherwise null.
    [[nodiscard]] const Receipt* reported(Sequence horizon) const;
    /// No packet that can still be accepted echoes a horizon older than this.
    [[nodiscard]] const Receipt& oldest_echo() const { return horizons_.front(); }
    [[nodiscard]] std::size_t unreported() const { return ahead_.size(); }
    /// After `write`: when the gap that it left open for a reordered packet can be reported.
    [[nodiscard]] Time open_gap_due() const {
        return ahead_.empty() ? Time::max() : ahead_.front().time + patience_;
    }
    [[nodiscard]] bool is_behind() const { return gaps_.is_behind(); }

    void prefetch() const {
        ahead_.prefetch(0);
        horizons_.prefetch(1);
    }

    void add(const Receipt& receipt);
    /// Moves the horizon on as far as it can, and writes an acknowledgement that takes `out` to
    /// about `end` bits at most.
    void write(wire::BitWriter& out, std::size_t end, Time now);

private:
    [[nodiscard]] const Receipt& horizon() const { return horizons_.back(); }
    void advance(Time now);

    /// The packets received beyond the horizon, in order.
    base::Ring<Receipt> ahead_{32};
    /// The packets that may still be echoed, oldest first: each that was the horizon of an
    /// acknowledgement, and each before a gap.
    base::Ring<Receipt> horizons_{16};
    GapReport gaps_;
    /// How long a gap is left open for a reordered packet. It grows each time one comes later.
    Duration patience_{};
    /// One recent gap, and when it was passed. On a short trip, `gaps_` forgets a gap before its
    /// packet can come.
    Gap watched_;
    Time watched_since_ = Time::min();
};

} // namespace entangle::connection
