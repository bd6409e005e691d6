#pragma once

#include "base/access.hpp"
#include "base/usage.hpp"
#include "schema/value/codec.hpp"
#include "world/directory.hpp"

#include <entangle/events.hpp>

#include <array>

namespace entangle::world {

/// Collects events, and shows them to the game one update's batch at a time. Events that the game
/// causes while it reads a batch go into the next, so the span that it is reading never moves.
class EventLog {
public:
    /// With `for_steps`, each event is also shown inside the next step.
    EventLog(const Directory& directory, bool for_steps);
    EventLog(const EventLog&) = delete;
    EventLog& operator=(const EventLog&) = delete;
    ~EventLog() = default;

    void add(Event::Kind kind, entt::entity entity, entt::id_type type = 0) {
        open_->add(kind, {}, entity, type, 0);
    }

    void add(Event::Kind kind, ClientId client, entt::entity entity = entt::null) {
        open_->add(kind, client, entity, 0, 0);
    }

    void add_error(Event::Kind kind, ClientId client, Error error);
    /// A server's `disconnected` for a client that has an id, but never joined.
    void add_failed_join(ClientId client, Error error);
    void add_join(Event::Kind kind, ClientId client, Bytes ticket);
    /// Swaps `value` for spare buffers, so that nothing is copied.
    void add_message(const schema::Type& type, ClientId sender, schema::Value& value);
    /// The same for a message to an authority. With no `target` it is `undelivered`.
    void add_message_for(entt::entity target, const schema::Type& type, schema::Value& value);

    /// Ends an update: the events added since the last call become `published()`.
    void publish(Time now);
    /// Between these two calls, `published()` holds the events since the last step.
    void begin_step();
    void end_step();
    /// While muted, steps are shown no event, and use none up.
    void set_muted(bool is_muted) { is_muted_ = is_muted; }
    [[nodiscard]] std::span<const Event> published() const {
        return is_muted_ ? std::span<const Event>{} : in_step_ ? kept_->events : shown_->events;
    }

private:
    /// What an event carries beyond its fixed members.
    struct Detail {
        Error error;
        bool had_joined = false;
        std::vector<std::byte> ticket;
        const schema::Type* type = nullptr;
        schema::Value value;
    };

    class Batch final : public detail::EventDetails {
    public:
        bool decode(std::uint32_t index, void* message) const override;
        [[nodiscard]] const Error& error(std::uint32_t index) const override {
            return details[index].error;
        }
        [[nodiscard]] Bytes ticket(std::uint32_t index) const override {
            return details[index].ticket;
        }
        [[nodiscard]] bool had_joined(std::uint32_t index) const override {
            return details[index].had_joined;
        }

        void clear();
        void add(Event::Kind kind, ClientId client, entt::entity entity, entt::id_type type,
                 std::uint32_t index) {
            events.push_back(detail::Access::make<Event>(kind, client, entity, type, this, index));
        }
        Detail& add_detailed(Event::Kind kind, ClientId client, entt::id_type type = 0);

        std::vector<Event> events;
        /// The first detail is blank, and serves all events that have none.
        base::Ring<Detail> details;
        base::Usage usage;
        const Directory* directory = nullptr;
        mutable schema::Codec codec;
    };

    void keep_for_step();

    std::array<Batch, 3> batches_;
    /// The batch being filled, the last update's, and the one for the next step.
    Batch* open_ = batches_.data();
    Batch* shown_ = &batches_[1];
    Batch* kept_ = &batches_[2];
    /// The events of `open_` before this index are in `kept_` already.
    std::size_t next_to_keep_ = 0;
    bool for_steps_;
    bool in_step_ = false;
    bool is_muted_ = false;
};

} // namespace entangle::world
