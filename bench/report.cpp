#include "report.hpp"

#include "meter.hpp"
#include "scene/check.hpp"

#include <fmt/format.h>
#include <nlohmann/json.hpp>

namespace bench {

void Report::add(const Meter& ticks) {
    add("ticks", std::uint64_t{ticks.calls()});
    add("cpu_ms_per_tick", ticks.cpu_ms());
    add("wall_ms_per_tick", ticks.wall_ms());
    add("p99_ms_per_tick", ticks.wall_ms(0.99));
    add("allocations", ticks.allocations());
}

void Report::add(const Tally& tally) {
    add("values_checked", tally.values_checked);
    add("mismatches", tally.mismatches);
    if (tally.mismatches > 0) {
        failures.push_back("first mismatch: " + tally.first_mismatch);
    } else if (tally.values_checked == 0) {
        failures.emplace_back("no value was checked");
    }
}

double Report::real(const std::string& key) const {
    const auto found = std::ranges::find(figures, key, &decltype(figures)::value_type::first);
    if (found == figures.end()) {
        throw std::logic_error{"the report has no " + key};
    }
    return std::get<double>(found->second);
}

void Report::print(bool as_json) const {
    nlohmann::ordered_json object;
    for (const auto& [key, value] : figures) {
        if (as_json) {
            object[key] =
                std::visit([](const auto& v) { return nlohmann::ordered_json(v); }, value);
        } else if (const double* figure = std::get_if<double>(&value)) {
            fmt::print("{:<31} {:.5g}\n", key, *figure);
        } else {
            fmt::print("{:<31} {}\n", key,
                       std::visit([](const auto& v) { return fmt::to_string(v); }, value));
        }
    }
    if (as_json) {
        fmt::print("{}\n", object.dump());
    }
    for (const std::string& failure : failures) {
        fmt::print(stderr, "entangle-bench: {}\n", failure);
    }
}

} // namespace bench
