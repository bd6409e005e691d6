#pragma once

#include "server/sessions/session.hpp"
#include "world/entity_table.hpp"
#include "world/tick_rate.hpp"

namespace entangle::server {

/// Schedules changes of the time scale so far ahead that each client hears of one before it steps
/// that tick. Both sides then step with the same `dt`, and nothing rolls back.
class TimeScaler {
public:
    explicit TimeScaler(const world::EntityTable& entities, std::uint32_t ticks_per_send)
        : entities_{&entities}, ticks_per_send_{ticks_per_send} {}

    /// `lead` is by how many ticks the clients' inputs come early at most.
    Result<Tick> set(float scale, std::int64_t lead, std::span<Session* const> sessions) const;
    /// After each step: counts down, and forgets the changes that no replay can need.
    void end_tick() const;

private:
    [[nodiscard]] std::int64_t notice(std::int64_t lead, std::span<Session* const> sessions) const;

    const world::EntityTable* entities_;
    std::uint32_t ticks_per_send_;
    world::TickRate rate_{entities_->catalog().tick_rate};
};

} // namespace entangle::server
