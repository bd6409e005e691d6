#pragma once

#include "protocol/inputs.hpp"

namespace entangle::protocol {

/// What a server's packet holds before its records.
struct SnapshotHeader {
    /// How many snapshots this one is after that of the horizon's packet, the newest whose
    /// outcome the server had taken.
    std::uint32_t age = 0;
    /// Some changes did not fit in this snapshot.
    bool over_budget = false;
    /// Of the entities that the client needs to be synced: how many have yet to arrive, out of how
    /// many.
    std::uint32_t remaining = 0;
    std::uint32_t total = 0;
    /// A report for the client's input clock; see `stamp_of`.
    std::optional<std::uint16_t> lead;
    /// Some entity is not sent until its transfer has arrived. `over_budget` hides this.
    bool in_transfer = false;
    /// How often `Server::start_level` has been called, until the client is known to know; or 0.
    std::uint32_t level = 0;

    /// Whether an entity that the snapshot leaves out may have changed.
    [[nodiscard]] bool holds_back() const { return over_budget || in_transfer; }

    /// `in_flight` is the envelope's. With one packet to a snapshot it implies the age, which then
    /// takes one bit.
    template <typename Writer>
    void write(Writer& out, std::size_t in_flight) const {
        out.flag(age == in_flight + 1);
        if (age != in_flight + 1) {
            wire::put_count(out, age, 2);
        }
        const bool usual = !holds_back() && remaining == 0 && level == 0 && !lead;
        out.flag(usual);
        if (usual) {
            return;
        }
        out.flag(holds_back());
        if (holds_back()) {
            out.flag(over_budget);
        }
        out.flag(remaining > 0 || level > 0);
        if (remaining > 0 || level > 0) {
            wire::put_count(out, remaining);
            wire::put_count(out, total - remaining);
            wire::put_count(out, level);
        }
        out.flag(lead.has_value());
        if (lead) {
            out.put(*lead, stamp_bits);
        }
    }

    static SnapshotHeader read(wire::BitReader& in, std::uint32_t in_flight) {
        SnapshotHeader header{in.flag() ? in_flight + 1
                                        : wire::get_count(in, wire::low_bits(32), 2)};
        if (in.flag()) {
            return header;
        }
        if (in.flag()) {
            header.over_budget = in.flag();
            header.in_transfer = !header.over_budget;
        }
        if (in.flag()) {
            header.remaining = wire::get_count(in, wire::low_bits(31));
            header.total = header.remaining + wire::get_count(in, wire::low_bits(31));
            header.level = wire::get_count(in, wire::low_bits(32));
        }
        if (in.flag()) {
            header.lead = static_cast<std::uint16_t>(in.get(stamp_bits));
        }
        return header;
    }
};

/// What an interim packet holds after its envelope.
struct InterimHeader {
    /// As in a `SnapshotHeader`, of the server's newest snapshot. It may be 0.
    std::uint32_t age = 0;
    std::optional<std::uint16_t> lead;

    template <typename Writer>
    void write(Writer& out) const {
        wire::put_count(out, age);
        out.flag(lead.has_value());
        if (lead) {
            out.put(*lead, stamp_bits);
        }
    }

    static InterimHeader read(wire::BitReader& in) {
        InterimHeader header{wire::get_count(in, wire::low_bits(32))};
        if (in.flag()) {
            header.lead = static_cast<std::uint16_t>(in.get(stamp_bits));
        }
        return header;
    }
};

} // namespace entangle::protocol
