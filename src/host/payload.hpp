#pragma once

// What a server's packet holds before its records, and what a message holds.

#include "connection/fragment.hpp"
#include "prediction/clocks.hpp"
#include "replication/format.hpp"
#include "schema/value.hpp"

namespace entangle::host {

struct FrameHeader {
    /// Frames since that of the packet that the server last knew to have arrived.
    std::uint32_t age = 0;
    /// Some changes did not fit in this frame.
    bool trimmed = false;
    /// Of the entities in view at the join: how many have yet to arrive, out of how many.
    std::uint32_t remaining = 0;
    std::uint32_t total = 0;
    /// For the client's input clock.
    std::optional<std::uint16_t> lead;

    /// `unsettled` is as in the packet's header. With a packet to a frame, it tells the age too.
    template <typename Writer>
    void write(Writer& out, std::size_t unsettled) const {
        out.flag(age == unsettled + 1);
        if (age != unsettled + 1) {
            wire::put_count(out, age, 2);
        }
        const bool usual = !trimmed && remaining == 0 && !lead;
        out.flag(usual);
        if (usual) {
            return;
        }
        out.flag(trimmed);
        wire::put_count(out, remaining);
        if (remaining > 0) {
            wire::put_count(out, total - remaining);
        }
        out.flag(lead.has_value());
        if (lead) {
            out.put(*lead, prediction::InputClock::stamp_bits);
        }
    }

    static FrameHeader read(wire::BitReader& in, std::uint32_t unsettled) {
        FrameHeader header{in.flag() ? unsettled + 1 : wire::get_count(in, wire::low_bits(32), 2)};
        if (in.flag()) {
            return header;
        }
        header.trimmed = in.flag();
        header.remaining = wire::get_count(in, wire::low_bits(31));
        header.total =
            header.remaining + (header.remaining > 0 ? wire::get_count(in, wire::low_bits(31)) : 0);
        if (in.flag()) {
            header.lead = static_cast<std::uint16_t>(in.get(prediction::InputClock::stamp_bits));
        }
        return header;
    }
};

/// A game's message, in either direction.
struct Letter {
    const schema::Type* type = nullptr;
    /// When it was sent. Only a message for the timeline carries this.
    Tick tick{};
    schema::Value value;

    /// A bound on its size on the wire.
    [[nodiscard]] std::size_t max_bytes() const {
        return wire::bytes_for(value.bits.size()) + value.refs.size() * 18 + 16;
    }
    /// What it counts for in a queue.
    [[nodiscard]] std::size_t weight() const { return max_bytes() + connection::message_overhead; }

    /// `max_whole` is the most bytes that are sure to find room in one packet.
    [[nodiscard]] connection::Channel channel(std::size_t bytes, std::size_t max_whole) const {
        if (type->behaviour.ordered) {
            return connection::Channel::ordered;
        }
        return type->behaviour.reliable || bytes > max_whole ? connection::Channel::unordered
                                                             : connection::Channel::unreliable;
    }

    template <typename Show = std::identity>
    void write(wire::BitWriter& out, const Show& show = {}) const {
        out.clear();
        wire::put_count(out, type->index);
        if (type->behaviour.on_timeline) {
            wire::put_sized(out, static_cast<std::uint64_t>(tick));
        }
        schema::put_value(out, value, show);
    }

    /// Returns false if the bytes make no sense.
    bool read(Bytes bytes, const schema::Catalog& catalog, schema::Codec& codec) {
        if (catalog.messages.empty()) {
            return false;
        }
        wire::BitReader in{bytes};
        type = &catalog.messages[wire::get_count(in, catalog.messages.size() - 1)];
        tick = type->behaviour.on_timeline ? static_cast<Tick>(wire::get_sized<std::uint64_t>(in))
                                           : Tick{};
        codec.read(type->root, in, value);
        return in.finished();
    }

    /// Takes a message from the game, or says which limit it passes.
    template <typename RefOf>
    Result<> take(detail::AnyValue message, const schema::Catalog& catalog, schema::Codec& codec,
                  std::size_t max_message_bytes, const RefOf& ref_of) {
        type = schema::find(catalog.messages, message.type);
        if (type == nullptr) {
            return schema::not_registered(message.type_name, "a message");
        }
        if (const schema::Node* misfit = codec.encode(type->root, message.data, value, ref_of)) {
            return schema::misfit_error(*misfit);
        }
        if (max_bytes() > max_message_bytes) {
            return Error{Cause::limit_exceeded,
                         type->name + " is larger than ServerLimits::max_message_bytes, which is " +
                             std::to_string(max_message_bytes)};
        }
        return {};
    }
};

} // namespace entangle::host
