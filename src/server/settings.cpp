#include "server/settings.hpp"

#include "connection/rate_control.hpp"
#include "protocol/handshake.hpp"
#include "world/entity_table.hpp"
#include "world/tick_rate.hpp"

namespace entangle::server {

ServerSettings within_range(ServerSettings settings) {
    const auto bound = [&]<typename T>(const char* name, T& value, std::type_identity_t<T> low,
                                       std::type_identity_t<T> high) {
        if (value >= low && value <= high) {
            return;
        }
        value = value > high ? high : low;
        if (settings.on_warning) {
            settings.on_warning(std::string{name} +
                                " is out of range, so the nearest value in range is used");
        }
    };
    constexpr std::size_t huge = std::size_t{1} << 30U;
    constexpr Duration year = std::chrono::hours{24 * 365};
    constexpr NetId last_shared_id{world::first_local_id - 1};
    ServerLimits& limits = settings.limits;
    bound("ticks_per_send", settings.ticks_per_send, 1, 1000);
    bound("max_catch_up", settings.max_catch_up, 1, huge);
    bound("budget", settings.budget, settings.budget == 0 ? 0 : connection::min_budget, huge);
    bound("interest.hysteresis", settings.interest.hysteresis, 0.01F, 1);
    bound("interest.max_entries", settings.interest.max_entries, 1, huge);
    bound("join_timeout", settings.join_timeout, {}, year);
    bound("timeout", settings.timeout, {}, year);
    bound("resume_grace", settings.resume_grace, {}, year);
    bound("input_repeat", settings.input_repeat, {}, year);
    bound("max_rewind", settings.max_rewind, {}, year);
    bound("first_id", settings.first_id, NetId{1}, last_shared_id);
    bound("last_id", settings.last_id, settings.first_id, last_shared_id);
    bound("start_tick", settings.start_tick, {}, Tick{max_start_tick});
    bound("limits.max_queued_bytes", limits.max_queued_bytes, 256, huge);
    bound("limits.max_message_bytes", limits.max_message_bytes, 32, huge);
    bound("limits.max_datagrams_per_second", limits.max_datagrams_per_second, 1, huge);
    bound("limits.max_messages_per_second", limits.max_messages_per_second, 1, huge);
    bound("limits.max_driven_entities", limits.max_driven_entities, 0, huge);
    limits.max_message_bytes = std::min(limits.max_message_bytes, limits.max_queued_bytes - 32);
    return settings;
}

Cadence cadence_of(const ServerSettings& settings, const schema::Catalog& catalog) {
    const world::TickRate rate{catalog.tick_rate};
    // History covers a round trip of a second, and the longest rewind, where it can.
    const double lag = catalog.intervals.empty() ? 0 : catalog.intervals.back() - 1;
    const double snapshots =
        std::max(rate.ticks_in(settings.max_rewind) / settings.ticks_per_send + lag,
                 rate.ticks_in(std::chrono::seconds{1}) / settings.ticks_per_send);
    return {settings.start_tick, settings.ticks_per_send, snapshots > 31 ? 64U : 32U,
            settings.first_id};
}

} // namespace entangle::server
