#pragma once

#include "oracle/conditions.hpp"

namespace sim {

/// Checks that a client which is told that it has a level does have all of it.
class LevelCheck {
public:
    explicit LevelCheck(const ClientContext& context) : context_{context} {}

    /// The server has called `start_level`, which counts from this tick.
    void note_start(Tick tick) { starts_.emplace_back(context_.client.id(), tick); }
    void check_frame();

private:
    const ClientContext& context_;
    /// The session and the tick of each call.
    std::vector<std::pair<ClientId, Tick>> starts_;
    /// The client has been told of at least this many of them.
    std::size_t told_ = 0;
    bool is_loading_ = false;
};

} // namespace sim
