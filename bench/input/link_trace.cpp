#include "input/link_trace.hpp"

#include "input/table.hpp"

#include <algorithm>

namespace bench {

using entangle::Duration;
using entangle::Time;

LinkTrace::LinkTrace(std::istream& in, const std::string& name) {
    enum Column : std::size_t { sent, delay, lost };
    constexpr double latest_ms = 4e12; // Unix time fits.
    constexpr double longest_delay_ms = 3'600'000;

    Table table{in, name, {"t_ms", "delay_ms", "lost"}};
    const auto time = [&](Column column, double max) {
        return std::chrono::round<Duration>(
            std::chrono::duration<double, std::milli>{table.real(column, 0, max)});
    };
    while (table.next_row()) {
        Probe probe{.sent = time(sent, latest_ms)};
        if (!probes_.empty() && probe.sent < probes_.back().sent) {
            table.refuse("t_ms goes back; sort the rows by time");
        }
        if (table.integer(lost, 0, 1) == 0) {
            probe.delay = time(delay, longest_delay_ms);
        } else if (!table.is_empty(delay)) {
            table.refuse("delay_ms must be empty where lost is 1");
        }
        probes_.push_back(probe);
    }
    // The last probe holds for as long as the mean one.
    const Duration span = probes_.back().sent - probes_.front().sent;
    const auto gaps = std::max<std::int64_t>(std::ssize(probes_) - 1, 1);
    period_ = std::max(span + span / gaps, Duration{1});
}

std::optional<Duration> LinkTrace::delay_at(Duration sent) const {
    const Duration moment = probes_.front().sent + sent % period_;
    return std::prev(std::ranges::upper_bound(probes_, moment, {}, &Probe::sent))->delay;
}

} // namespace bench
