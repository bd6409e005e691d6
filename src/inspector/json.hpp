#pragma once

#include "inspector/spending.hpp"

namespace entangle::inspector {

// What the page reads. Long lists go as one array for each column.
[[nodiscard]] std::string to_json(const Overview& overview, const Spending& sampled);
[[nodiscard]] std::string to_json(const Chart& chart);

/// The text, with U+FFFD for whatever in it is not UTF-8.
[[nodiscard]] std::string valid_utf8(const std::string& text);

} // namespace entangle::inspector
