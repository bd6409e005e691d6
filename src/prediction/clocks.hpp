#pragma once

// A client's two clocks. Each is its local time, in ticks, plus an offset that is steered.

#include "base/ring.hpp"

#include <cstdint>
#include <optional>

namespace entangle::prediction {

/// An offset that follows a target: by running a little fast or slow, or by a jump if far off.
class SteeredOffset {
public:
    struct Limits {
        /// The most that the clock may run fast, and slow, as shares.
        double faster = 0;
        double slower = 0;
        /// In ticks: the error at which it jumps, and the time over which it closes a small one.
        double jump = 0;
        double response = 0;
    };

    explicit SteeredOffset(Limits limits) : limits_{limits} {}

    /// Returns whether it jumped.
    bool steer(double now, double target);
    [[nodiscard]] double offset() const { return offset_; }

private:
    Limits limits_;
    std::optional<double> last_;
    double offset_ = 0;
};

/// Runs far enough ahead of the server that inputs arrive just before they are needed.
///
/// Each packet carries a stamp of local time, and the server reports by how much its next tick
/// exceeded that on arrival. The figure does not depend on the steering, so it cannot oscillate.
class InputClock {
public:
    static constexpr unsigned stamp_bits = 16;
    static constexpr std::int64_t stamps_per_tick = 16;

    explicit InputClock(double tick_rate);

    [[nodiscard]] static std::uint16_t stamp_of(double local);
    /// `rough` is any offset within two thousand ticks of the truth.
    void report(std::uint16_t lead, double rough);
    /// An offset that was just enough for one packet.
    void add_sample(double offset);

    /// Returns whether the clock jumped.
    bool advance(double local, double loss);
    [[nodiscard]] bool running() const { return !samples_.empty(); }
    [[nodiscard]] double at(double local) const { return local + offset_.offset(); }

private:
    double tick_rate_;
    base::Ring<double> samples_;
    SteeredOffset offset_;
};

/// Runs just far enough behind the arriving states that there is nearly always a newer one.
class ViewClock {
public:
    explicit ViewClock(double tick_rate);

    /// Notes the arrival of a tick newer than all before. `interval` is the ticks between sends.
    void arrived(double tick, double interval, double local);
    /// `max_added` is the most ticks of delay to add for the sake of stragglers.
    void advance(double local, double max_added);

    [[nodiscard]] double tick() const { return tick_; }
    [[nodiscard]] double newest() const { return newest_; }

private:
    [[nodiscard]] double target(double max_added) const;

    /// For each arrival, the offset that would have run out of states just then.
    base::Ring<double> samples_;
    std::optional<double> target_;
    SteeredOffset offset_;
    double newest_ = 0;
    double tick_ = 0;
};

} // namespace entangle::prediction
