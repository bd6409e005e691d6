#pragma once

#include "base/ring.hpp"
#include "wire/codes.hpp"

#include <array>
#include <optional>

namespace entangle::connection {

/// Numbers the packets of one direction, from 1.
using Sequence = std::int64_t;

/// Only the low bits of a packet number are sent. That many do while the reader knows a number
/// within `max_short_distance` of it; otherwise `extra_sequence_bits` follow.
inline constexpr unsigned sequence_bits = 15;
inline constexpr unsigned extra_sequence_bits = 3;
inline constexpr Sequence max_short_distance = 16'380;
/// The most packets whose outcome the sender may not know.
inline constexpr Sequence max_in_flight = 65'000;

/// Packets that will never be accepted. Those just before and after were.
struct Gap {
    Sequence first = 0;
    Sequence last = 0;
};

/// The outcome of every packet in one or two stretches: received, unless in a gap. An outcome never
/// changes, so both ends come to know exactly the same history.
///
/// Usually one stretch covers all that the sender may not know. When that has too many gaps, the
/// first stretch has the newest, and the second takes the older ones in turn.
struct Acknowledgement {
    struct Stretch {
        /// 0 if the stretch reaches back to what the sender is known to know.
        Sequence first = 0;
        /// A packet that was received.
        Sequence last = 0;
        std::size_t gap_count = 0;
    };

    /// The end of the first stretch.
    Sequence horizon = 0;
    /// How long the packet at the horizon waited to be acknowledged, unless too long to tell.
    std::optional<Duration> held;
    std::array<Stretch, 2> stretches;
    /// The gaps of both stretches, newest first.
    std::vector<Gap> gaps;

    /// `near` is the newest horizon that the reader knows.
    void read(wire::BitReader& in, Sequence near);
};

/// Writes the start of an acknowledgement. The reader is known to have heard of the horizon `echo`.
void put_horizon(wire::BitWriter& out, Sequence horizon, Sequence echo, Duration held);

/// The receiving end's gaps that the sender may not know of, and whose turn it is to be reported.
class GapReport {
public:
    void add(Gap gap);
    /// Forgets the gaps that the sender has shown it knows.
    void confirm(Sequence echo);
    [[nodiscard]] bool contains(Sequence sequence) const;
    /// Whether new gaps have been reported too seldom to count on their arrival.
    [[nodiscard]] bool is_behind() const { return owed_ > 0; }

    /// Writes the stretches of an acknowledgement, in about `max_bits` at most.
    void write(wire::BitWriter& out, Sequence horizon, std::size_t max_bits);

private:
    /// The gaps from index `begin` up to `end`, and the packets after them up to `last`.
    struct Part {
        std::size_t begin = 0;
        std::size_t end = 0;
        Sequence last = 0;
        std::size_t bits = 0;

        [[nodiscard]] std::size_t count() const { return end - begin; }
    };

    /// The longest part that ends so and keeps to both limits. It has one gap at least.
    [[nodiscard]] Part fit(std::size_t end, Sequence last, std::size_t max_gaps,
                           std::size_t max_bits) const;
    void put(wire::BitWriter& out, const Part& part) const;

    base::Ring<Gap> gaps_{32};
    /// The next second stretch has the gaps just before this packet.
    Sequence turn_ = 0;
    /// How many more gaps should be written soon, and whether any is new since the last write.
    std::size_t owed_ = 0;
    bool has_news_ = false;
};

/// How many elements at the front of a sorted ring satisfy `is_before`.
template <typename T, typename IsBefore>
std::size_t count_before(const base::Ring<T>& ring, const IsBefore& is_before) {
    std::size_t low = 0;
    for (std::size_t high = ring.size(); low < high;) {
        if (const std::size_t middle = (low + high) / 2; is_before(ring[middle])) {
            low = middle + 1;
        } else {
            high = middle;
        }
    }
    return low;
}

} // namespace entangle::connection
