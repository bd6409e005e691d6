#pragma once

#include "server/simulation/command_inbox.hpp"
#include "server/simulation/prediction_requests.hpp"
#include "world/step/press_latch.hpp"

#include <entangle/statistics.hpp>

namespace entangle::server {

/// The server's inputs, from clients and from the game's AI, each kept until its tick. The server
/// never waits for an input or steps a tick again, so a late input only stands in for missing ones.
/// A late press waits for a free tick.
class InputBuffer {
public:
    /// The present input of an entity that a client drives.
    struct Given {
        Sight sight;
        /// The tick that the client gave the input for. It is earlier than now for a late press.
        Tick tick{};
        bool pressed = false;
        ClientId giver{};
        /// For a press, as in `Command`.
        std::uint32_t repeats = 0;
    };

    /// Which of a client's commands a server has used: the first `taken`, less the presses that are
    /// still `waiting`.
    struct Used {
        std::int64_t taken = 0;
        std::vector<std::int64_t> waiting;

        auto fields() { return std::tie(taken, waiting); }
    };

    InputBuffer(world::EntityTable& entities, world::Warnings& warnings,
                PredictionRequests& requests, std::int64_t repeat_ticks, std::size_t max_driven)
        : entities_{&entities},
          warnings_{&warnings},
          repeat_ticks_{repeat_ticks},
          max_driven_{max_driven},
          max_ahead_{std::max<std::int64_t>(entities.catalog().tick_rate, 16)},
          columns_{world::columns_of(entities.registry(), entities.catalog().inputs)},
          blanks_{world::one_of_each(entities.catalog().inputs)},
          requests_{&requests} {}

    /// Keeps the packet's inputs for coming ticks, and drops and counts those that the client may
    /// not give. Returns whether the packet had commands, which are repeated until acknowledged.
    bool take(ClientId client, const protocol::InputPacket& packet);
    /// Sets the next tick's input of an entity that has no owner.
    Result<> set(entt::entity entity, detail::AnyValue input);
    /// Puts the tick's inputs on their entities, or on `only` some.
    void apply(Tick tick, const entt::sparse_set* only = nullptr);

    /// The entity's own input, or else that of any entity which its owner drives. Of several, a
    /// press goes first.
    [[nodiscard]] std::optional<Given> given_for(entt::entity entity) const;

    /// By how many ticks an input has come early at most, in the last one or two seconds.
    [[nodiscard]] std::int64_t greatest_lead() const { return std::ranges::max(leads_); }
    [[nodiscard]] InputStatistics statistics(ClientId client) const;
    void forget(ClientId client) { drivers_.erase(client); }

    // For a hand-off.

    /// An entity appears once for each type of input.
    [[nodiscard]] std::span<const entt::entity> driven_by(ClientId client) const;
    /// Counts from the command `first`. Nothing unless all before that one have been used.
    [[nodiscard]] std::optional<Used> used_since(ClientId client, std::int64_t first) const;
    /// Starts the client afresh. Its presses that another server has used will be passed over.
    void resume(ClientId client, Used used) { (drivers_[client] = {}).used = std::move(used); }
    void end_streams(const entt::sparse_set& entities);

private:
    struct Sample {
        std::optional<Tick> tick;
        /// The client's count of jumps back when it gave the input.
        std::uint32_t rewinds = 0;
        /// For a press, as in `Command`.
        std::uint32_t repeats = 0;
        /// For a press: the low bits of its command's number.
        std::uint32_t number = 0;
        Sight sight;
        schema::Value value;
    };

    /// One type of input for one entity.
    struct Stream {
        entt::entity entity = entt::null;
        const schema::Type* type = nullptr;
        /// The client that gives the inputs, or `none` for the server's own game.
        ClientId driver{};
        std::vector<Sample> upcoming;
        /// The newest input whose tick has come.
        Sample last;
        /// The presses that wait for their tick, or for earlier ones, in order.
        base::Ring<Sample> waiting;
        /// The tick that the last press was given for, and for how many ticks in a row there has
        /// been one.
        Tick last_press{};
        std::int64_t press_run = 0;
        std::optional<Given> given;
        /// For a component that its owner writes: the tick of the last value that was taken.
        std::optional<Tick> last_written;
        /// The last packet that had this stream, counted by `packets_`.
        std::uint64_t packet = 0;
        /// For `set`, and to carry a press over to another input. A client latches its own.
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
        /// The most jumps back that the client's clock is known to have made. It then gives the
        /// same ticks again, and the new inputs count.
        std::uint32_t rewinds = 0;
        /// When it last lost an entity. Input of before then is too old, should it get the entity
        /// back.
        std::optional<Tick> last_loss;
        CommandInbox commands;
        Used used;
        /// In all of its streams.
        std::size_t waiting_presses = 0;
    };

    struct StreamKey {
        entt::entity entity = entt::null;
        std::uint32_t type = 0;

        bool operator==(const StreamKey&) const = default;
    };

    struct StreamHash {
        std::size_t operator()(StreamKey key) const {
            return static_cast<std::size_t>(entt::to_entity(key.entity)) * 31 + key.type;
        }
    };

    /// An input whose entity lacks the component.
    struct FirstInput {
        const world::Column* column = nullptr;
        entt::entity entity = entt::null;
        world::Objects value;
    };

    void take_command(ClientId client, const Command& command, schema::Value& input);
    void take_run(Stream& stream, const InputPacket& packet, const InputPacket::Run& run);

    /// The stream for an input from a client. If the client may not give it, counts it `times` and
    /// returns null.
    Stream* admit(ClientId client, NetRef ref, const schema::Type& type, std::uint32_t times);
    /// Takes the stream's oldest press, if that is due. It is valid until the next command.
    const Sample* take_press(Stream& stream, Driver& driver, Tick tick) const;
    void decode(const Stream& stream, const Sample& sample, std::byte* input);
    void prefer_given(entt::entity entity, std::optional<Given>& best) const;
    /// Finds or starts the stream. Null for a ghost, and if the driver already drives as many
    /// entities as it may.
    Stream* stream_for(entt::entity entity, const schema::Type& type, ClientId driver);
    /// Takes the stream from its driver, and leaves its entity with a blank input.
    void end_stream(const Stream& stream);
    void apply(Stream& stream, Tick tick);
    void write_component(Stream& stream, const Sample& sample);
    /// Blanks the stream's input for this tick, and returns it. It raises no signal.
    std::byte* blank_input(const Stream& stream);

    world::EntityTable* entities_;
    world::Warnings* warnings_;
    std::int64_t repeat_ticks_;
    std::size_t max_driven_;
    /// How many ticks ahead an input may be.
    std::int64_t max_ahead_;
    std::vector<world::Column> columns_;
    std::vector<world::Objects> blanks_;
    entt::dense_map<StreamKey, Stream, StreamHash> streams_;
    std::vector<FirstInput> first_inputs_;
    entt::dense_map<ClientId, Driver> drivers_;
    PredictionRequests* requests_;
    std::uint64_t packets_ = 0;
    /// The greatest lead in this second and in the last. A slow client, which leads most, may have
    /// sent nothing yet in this one.
    std::array<std::int64_t, 2> leads_{};
    Tick leads_since_{};
    schema::Codec codec_;
};

} // namespace entangle::server
