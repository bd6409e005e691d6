#pragma once

#include "inspector/spending.hpp"

namespace entangle::inspector {

/// In Prometheus's text format.
[[nodiscard]] std::string to_metrics(const Overview& overview, const Spending& sampled);

} // namespace entangle::inspector
