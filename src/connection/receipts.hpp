#pragma once

#include "base/ring.hpp"
#include "wire/codes.hpp"

#include <array>
#include <optional>

namespace entangle::connection {

/// Numbers the packets of one direction, from 1.
using Sequence = std::int64_t;

inline constexpr unsigned sequence_bits = 15;
/// The most packets whose outcome the sender may not know. It keeps truncated numbers unambiguous.
inline constexpr Sequence max_in_flight = 16'000;

/// The outcome of every packet up to `horizon`: received, unless in a gap. A packet in a gap will
/// never be accepted, so both ends come to know exactly the same history.
struct Acknowledgement {
    struct Gap {
        Sequence first = 0;
        Sequence last = 0;
    };
    /// As many as always fit in the smallest datagram.
    static constexpr std::size_t max_gaps = 20;

    Sequence horizon = 0;
    /// How long the packet at the horizon waited to be acknowledged.
    Duration held{};
    std::size_t gap_count = 0;
    /// Newest first. A gap is left out once the sender has echoed a horizon past it.
    std::array<Gap, max_gaps> gaps;
};

/// `near` is the newest horizon that the reader knows.
void read(wire::BitReader& in, Acknowledgement& ack, Sequence near);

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
    /// The receipt of packet `horizon`, if it was reported as a horizon and the sender may still
    /// echo it. Otherwise null.
    [[nodiscard]] const Receipt* reported(Sequence horizon) const;
    /// No packet that can still be accepted echoes a horizon older than this.
    [[nodiscard]] const Receipt& oldest_echo() const { return horizons_.front(); }
    [[nodiscard]] std::size_t unreported() const { return ahead_.size(); }

    void prefetch() const {
        ahead_.prefetch();
        horizons_.prefetch();
    }

    void add(const Receipt& receipt);
    /// Moves the horizon on as far as it can, and writes an acknowledgement.
    void write(wire::BitWriter& out, Time now);

private:
    [[nodiscard]] const Receipt& horizon() const { return horizons_.back(); }
    void advance(Time now);

    /// The packets received beyond the horizon, in order.
    base::Ring<Receipt> ahead_{32};
    /// The horizons that were acknowledged and may still be echoed, oldest first.
    base::Ring<Receipt> horizons_{8};
    base::Ring<Acknowledgement::Gap> gaps_{Acknowledgement::max_gaps};
    /// How long a gap is left open for a reordered packet. It grows each time one comes later.
    Duration patience_{};
};

} // namespace entangle::connection
