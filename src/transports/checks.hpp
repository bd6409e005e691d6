#pragma once

#include <entangle/transport.hpp>

#include <initializer_list>

namespace entangle::transports {

/// A setting that must be above zero.
struct Positive {
    Positive(const char* setting, std::size_t value) : name{setting}, holds{value > 0} {}
    Positive(const char* setting, Duration value) : name{setting}, holds{value > Duration{}} {}

    const char* name;
    bool holds;
};

/// Fails with the name of the first setting that is not above zero.
inline Result<> require(std::initializer_list<Positive> settings) {
    for (const Positive& setting : settings) {
        if (!setting.holds) {
            return Error{Cause::invalid_argument, setting.name + std::string{" must be above 0"}};
        }
    }
    return {};
}

} // namespace entangle::transports
