#pragma once

#include "prediction/input_format.hpp"
#include "world/population.hpp"

#include <entangle/statistics.hpp>

namespace entangle::prediction {

/// The server's inputs, from clients and from the game's AI, each held until its tick.
class InputBuffer {
public:
    InputBuffer(world::Population& population, std::int64_t repeat_ticks, std::size_t max_driven);

    /// Takes what a client may give, and counts the rest.
    void take(ClientId client, const InputPacket& packet);
    /// Sets the next tick's input of an entity that has no owner.
    Result<> set(entt::entity entity, detail::AnyValue input);
    /// Puts the tick's inputs on their entities.
    void apply(Tick tick);

    /// How many ticks behind its owner's view was for the present input: the entity's own, or
    /// else that of any which the owner drives.
    [[nodiscard]] std::optional<double> lag_of(entt::entity entity) const;
    [[nodiscard]] InputStatistics statistics(ClientId client) const;
    void forget(ClientId client) { drivers_.erase(client); }

private:
    struct Sample {
        std::optional<Tick> tick;
        double lag = 0;
        schema::Value value;
    };

    struct Stream {
        entt::entity entity = entt::null;
        const schema::Type* type = nullptr;
        ClientId driver{};
        std::vector<Sample> ahead;
        Sample last;
        /// The offsets of the presses that the game has given since the last tick.
        std::vector<std::size_t> pressed;
    };

    struct Driver {
        InputStatistics statistics;
        /// An entity appears once for each type of input.
        std::vector<entt::entity> driven;
        std::size_t distinct = 0;
    };

    [[nodiscard]] std::optional<double> lag_of_driven(entt::entity entity) const;
    /// Null if the driver already has as many as it may.
    Stream* stream_for(entt::entity entity, const schema::Type& type, ClientId driver);
    void release(const Stream& stream);
    void apply(Stream& stream, Tick tick);

    world::Population* population_;
    std::int64_t repeat_ticks_;
    std::size_t max_driven_;
    /// How many ticks ahead an input may be.
    std::int64_t window_;
    std::vector<world::Column> columns_;
    std::vector<world::Objects> blanks_;
    entt::dense_map<std::uint64_t, Stream> streams_;
    entt::dense_map<ClientId, Driver> drivers_;
    schema::Codec codec_;
};

} // namespace entangle::prediction
