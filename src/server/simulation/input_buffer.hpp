#pragma once

#include "protocol/inputs.hpp"
#include "server/scope/scopes.hpp"
#include "world/entity_table.hpp"
#include "world/press_latch.hpp"

#include <entangle/statistics.hpp>

namespace entangle::server {

/// The server's inputs, from clients and from the game's AI, each kept until its tick. The server
/// never waits for an input or steps a tick again, so `take` drops an input that comes late.
class InputBuffer {
public:
    InputBuffer(world::EntityTable& entities, world::Warnings& warnings, Scopes& /*scopes*/,
                std::int64_t repeat_ticks, std::size_t max_driven)
        : entities_{&entities},
          warnings_{&warnings},
          repeat_ticks_{repeat_ticks},
          max_driven_{max_driven},
          max_ahead_{std::max<std::int64_t>(entities.catalog().tick_rate, 16)},
          columns_{world::columns_of(entities.registry(), entities.catalog().inputs)},
          blanks_{world::one_of_each(entities.catalog().inputs)} {}

    /// Keeps the packet's inputs for coming ticks. Drops those that are late, and drops and counts
    /// those that the client may not give.
    bool take(ClientId client, const protocol::InputPacket& packet);
    /// Sets the next tick's input of an entity that has no owner.
    Result<> set(entt::entity entity, detail::AnyValue input);
    /// Puts the tick's inputs on their entities.
    void apply(Tick tick);

    /// How many ticks the owner's view tick was behind when it gave the present input: the entity's
    /// own input, or else that of any entity which the owner drives.
    [[nodiscard]] std::optional<double> lag_of(entt::entity entity) const;
    [[nodiscard]] InputStatistics statistics(ClientId client) const;
    void forget(ClientId client) { drivers_.erase(client); }

private:
    struct Sample {
        std::optional<Tick> tick;
        double lag = 0;
        schema::Value value;
    };

    /// One type of input for one entity.
    struct Stream {
        entt::entity entity = entt::null;
        const schema::Type* type = nullptr;
        /// The client that gives the inputs, or `none` for the server's own game.
        ClientId driver{};
        std::vector<Sample> upcoming;
        /// The newest input that was applied.
        Sample last;
        /// Only for `set`: a client latches its own presses.
        world::PressLatch presses;

        Sample& sample_for(Tick tick) {
            return upcoming[static_cast<std::size_t>(tick) % upcoming.size()];
        }
    };

    /// A client that gives inputs.
    struct Driver {
        InputStatistics statistics;
        /// An entity appears once for each type of input.
        std::vector<entt::entity> driven;
        std::size_t entity_count = 0;
    };

    [[nodiscard]] std::optional<double> lag_of_driven(entt::entity entity) const;
    /// Finds or starts the stream. Null if the driver already drives as many entities as it may.
    Stream* stream_for(entt::entity entity, const schema::Type& type, ClientId driver);
    /// Takes the stream from its driver, and leaves its entity with a blank input.
    void end_stream(const Stream& stream);
    void apply(Stream& stream, Tick tick);

    world::EntityTable* entities_;
    world::Warnings* warnings_;
    std::int64_t repeat_ticks_;
    std::size_t max_driven_;
    /// How many ticks ahead an input may be.
    std::int64_t max_ahead_;
    std::vector<world::Column> columns_;
    std::vector<world::Objects> blanks_;
    entt::dense_map<std::uint64_t, Stream> streams_;
    entt::dense_map<ClientId, Driver> drivers_;
    schema::Codec codec_;
};

} // namespace entangle::server
