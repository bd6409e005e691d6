#pragma once

#include "addons/inspector/http/traffic_totals.hpp"

namespace entangle::inspector {

/// The body of /metrics, in Prometheus's text format.
[[nodiscard]] std::string to_metrics(const Overview& overview, const TrafficTotals& sampled);

} // namespace entangle::inspector
