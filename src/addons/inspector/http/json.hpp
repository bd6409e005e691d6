#pragma once

#include "addons/inspector/http/traffic_totals.hpp"

namespace entangle::inspector {

// The bodies of /overview and /chart. A long list is sent as one array for each column.
[[nodiscard]] std::string to_json(const Overview& overview, const TrafficTotals& sampled);
[[nodiscard]] std::string to_json(const Chart& chart);

/// The text, with U+FFFD in place of any bytes that are not UTF-8.
[[nodiscard]] std::string valid_utf8(const std::string& text);

} // namespace entangle::inspector
