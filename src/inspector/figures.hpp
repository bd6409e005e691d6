#pragma once

// The numbers that both the page and /metrics show, each named once.

#include "inspector/reports.hpp"

#include <span>

namespace entangle::inspector {

template <typename Source>
struct Figure {
    /// As Prometheus has it, less the prefix. Counters end in "_total".
    std::string_view name;
    std::string_view help;
    double (*of)(const Source&);
};

/// Of both ends of a connection, and what only the server knows of it.
[[nodiscard]] std::span<const Figure<SessionStatistics>> link_figures(bool on_server);
[[nodiscard]] std::span<const Figure<ServerStatistics>> server_figures();
[[nodiscard]] std::span<const Figure<PhaseTimes>> phase_figures();
[[nodiscard]] std::span<const Figure<PredictionStatistics>> prediction_figures();

[[nodiscard]] inline double in_seconds(Duration time) {
    return std::chrono::duration<double>{time}.count();
}

} // namespace entangle::inspector
