#pragma once

#include <entangle/ids.hpp>

#include <string>

namespace sim {

/// From now on, a crash or a failed assertion prints "`run` crashed at tick N", and then `advice`.
/// Signals that a sanitizer handles are left to the sanitizer.
void report_crashes(std::string run, std::string advice);
/// Sets the tick that a crash report names.
void set_tick_under_way(entangle::Tick tick);

} // namespace sim
