#pragma once

#include "addons/mesh/context.hpp"

namespace entangle::mesh {

/// Has this server step each tick when the others do, by the wall clock.
class Clock {
public:
    explicit Clock(const Context& context) : context_{context} {}

    /// `origin` is the world's.
    void start(Duration origin) {
        detail::ServerHost& host = context_.host;
        const std::int64_t stride = host.settings.ticks_per_send;
        const Duration age = std::max(context_.settings.wall_clock() - origin, Duration{});
        const std::int64_t start = context_.ticks_in(age) / stride * stride;
        host.entities.set_tick(Tick{start});
        host.history.start_at(Tick{start});
        first_tick_ = origin + host.rate.span_of(start);
        host.ticks.steer(first_due_ = due_by_wall_clock());
    }

    /// Follows the wall clock by a millisecond at most, which no client notices.
    void steer() {
        constexpr Duration max_step = std::chrono::milliseconds{1};
        const Duration error = due_by_wall_clock() - first_due_;
        if (std::chrono::abs(error) > max_step) {
            context_.host.ticks.steer(first_due_ += std::clamp(error, -max_step, max_step));
        }
    }

private:
    [[nodiscard]] Time due_by_wall_clock() const {
        return context_.now + (first_tick_ - context_.settings.wall_clock());
    }

    Context context_;
    /// When this server's first tick was due, by the wall clock and by its own.
    Duration first_tick_{};
    Time first_due_{};
};

} // namespace entangle::mesh
