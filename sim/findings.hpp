#pragma once

#include "report.hpp"

#include <algorithm>
#include <vector>

namespace sim {

/// What the checks of one run have found. A run goes on past a broken promise if it can, and keeps
/// the first breach of each.
class Findings {
public:
    struct Breach {
        entangle::Tick tick{};
        Violation violation;
    };

    explicit Findings(Tally& tally) : tally_{tally} {}

    void count(std::string_view what, std::uint64_t times = 1) { tally_[what] += times; }
    /// Sets the server's tick, which breaches are dated by.
    void set_tick(entangle::Tick tick) { tick_ = tick; }

    void add(const Violation& violation) {
        if (!is_broken(violation.promise)) {
            breaches_.push_back({tick_, violation});
        }
    }

    template <typename... Arguments>
    void add(std::string_view promise, fmt::format_string<Arguments...> format,
             Arguments&&... arguments) {
        add({promise, fmt::format(format, std::forward<Arguments>(arguments)...)});
    }

    [[nodiscard]] bool is_broken(std::string_view promise) const {
        return std::ranges::any_of(
            breaches_, [&](const Breach& breach) { return breach.violation.promise == promise; });
    }

    [[nodiscard]] const std::vector<Breach>& breaches() const { return breaches_; }

private:
    Tally& tally_;
    entangle::Tick tick_{};
    std::vector<Breach> breaches_;
};

} // namespace sim
