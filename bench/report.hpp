#pragma once

#include <cstdint>
#include <string>
#include <variant>
#include <vector>

namespace bench {

class Meter;
struct Tally;

/// What a benchmark found: named figures in order, and what went wrong, if anything did.
struct Report {
    using Value = std::variant<std::uint64_t, double, std::string>;

    void add(std::string key, Value value) {
        figures.emplace_back(std::move(key), std::move(value));
    }
    /// Adds the times and allocations of the server's ticks.
    void add(const Meter& ticks);
    /// Adds the counts of a check. A mismatch is a failure, and so is having checked nothing.
    void add(const Tally& tally);

    /// A figure that was added as a `double`.
    [[nodiscard]] double real(const std::string& key) const;
    void print(bool as_json) const;

    std::vector<std::pair<std::string, Value>> figures;
    std::vector<std::string> failures;
};

} // namespace bench
