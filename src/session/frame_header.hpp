#pragma once

#include "prediction/clocks.hpp"
#include "replication/format.hpp"

namespace entangle::session {

/// What a server's packet holds before its records.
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

} // namespace entangle::session
