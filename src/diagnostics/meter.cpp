#include "diagnostics/meter.hpp"
#include "protocol/snapshot_header.hpp"
#include "server/server_host.hpp"

namespace entangle::detail {

namespace overhead = diagnostics::overhead;
using connection::Channel;
using diagnostics::BitCost;

TrafficMeter Meter::start(const Schema& schema, const server::Scopes& scopes,
                          server::Session& session) {
    auto meter = std::make_shared<Meter>(schema, scopes, session);
    if (session.connection.statistics().datagrams_sent == 0) {
        meter->handshake_sent(session.handshake_bytes);
        meter->datagrams_ = session.handshake_datagrams;
    }
    session.observers.add(meter);
    return Access::make<TrafficMeter>(std::move(meter));
}

void Meter::handshake_sent(std::size_t bytes) {
    const std::scoped_lock lock{mutex_};
    accounts_.book({overhead::handshake, bytes * 8});
    bytes_ += bytes;
    ++datagrams_;
}

void Meter::packet_written(Bytes packet, std::size_t padding_bits) {
    const std::scoped_lock lock{mutex_};
    bytes_ += packet.size();
    ++datagrams_;
    break_down_new_transfers();

    std::size_t booked = 0;
    const auto book_until = [&](std::size_t end, diagnostics::Account account) {
        accounts_.book({account, end - std::exchange(booked, end)});
    };
    wire::BitReader in{packet};
    envelope_.read(in, session_->connection.receipts().newest());
    book_until(envelope_.ack_start, overhead::packet_headers);
    book_until(envelope_.ack_end, overhead::acknowledgements);
    for (const auto& [fragment, position] : envelope_.fragments) {
        book_until(position, overhead::fragment_headers);
        book_fragment(fragment, wire::BitReader{packet, position});
        booked += std::size_t{fragment.length} * 8;
    }
    book_until(in.position(), overhead::packet_headers);
    protocol::SnapshotHeader::read(in, envelope_.in_flight);
    book_until(in.position(), overhead::snapshot_headers);

    if (const auto piece = protocol::PieceHeader::read(in)) {
        book_until(in.position(), overhead::fragment_headers);
        book_piece(*piece, in);
    } else {
        book_list(in);
    }
    accounts_.book({overhead::padding, padding_bits});
}

void Meter::book_list(wire::BitReader in) {
    costs_.clear();
    accountant_.break_down(in, (*scopes_)[session_->viewer], costs_);
    for (const BitCost& cost : costs_) {
        accounts_.book(cost);
    }
}

void Meter::book_piece(const protocol::PieceHeader& header, const wire::BitReader& content) {
    pieces_.append(content.bytes(), content.position(), header.size);
    if (header.last) {
        book_list(wire::BitReader{pieces_.bytes()});
        pieces_.clear();
    }
}

void Meter::break_down_new_transfers() {
    std::erase_if(transfers_, [&](const auto& entry) {
        return outbox_->has_arrived(Channel::bulk, entry.first);
    });
    const server::ClientScope& scope = (*scopes_)[session_->viewer];
    for (const server::Transfer& transfer : scope.transfers()) {
        if (transfer.snapshot == scopes_->history().newest() &&
            !transfers_.contains(transfer.message)) {
            wire::BitReader in{outbox_->message(Channel::bulk, transfer.message)};
            protocol::TransferHeader::read(in);
            std::vector<BitCost>& costs = transfers_[transfer.message];
            costs.push_back({overhead::snapshot_headers, in.position()});
            accountant_.break_down(in, scope, costs);
            costs.push_back({overhead::padding, in.finished() ? in.remaining() : 0});
        }
    }
}

void Meter::book_fragment(const connection::Fragment& fragment, wire::BitReader content) {
    if (fragment.channel != Channel::bulk) {
        // A message starts with its type.
        wire::BitReader start =
            fragment.offset == 0
                ? content
                : wire::BitReader{outbox_->message(fragment.channel, fragment.number)};
        const std::uint32_t type = wire::get_count(start, catalog_of(schema_).messages.size() - 1);
        // A mesh's notice has no type.
        accounts_.book(
            {start.failed() ? overhead::handshake : diagnostics::TrafficAccounts::message(type),
             std::size_t{fragment.length} * 8});
        return;
    }
    if (!fragment.whole()) {
        book_transfer(fragment, fragment.number);
        return;
    }
    // A whole message goes without its number, so its transfer is found by its bytes.
    std::vector<std::byte> bytes(fragment.length);
    content.get_bytes(bytes);
    const auto found = std::ranges::find_if(transfers_, [&](const auto& entry) {
        return std::ranges::equal(outbox_->message(Channel::bulk, entry.first), bytes);
    });
    book_transfer(fragment, found != transfers_.end() ? std::optional{found->first} : std::nullopt);
}

void Meter::book_transfer(const connection::Fragment& fragment,
                          std::optional<std::uint32_t> number) {
    const std::size_t first = std::size_t{fragment.offset} * 8;
    const std::size_t end = first + std::size_t{fragment.length} * 8;
    const auto found = number ? transfers_.find(*number) : transfers_.end();
    if (found == transfers_.end()) {
        accounts_.book({overhead::earlier_transfers, end - first});
        return;
    }
    std::size_t position = 0;
    for (const BitCost& cost : found->second) {
        const std::size_t from = std::clamp(position, first, end);
        position += cost.bits;
        accounts_.book({cost.account, std::clamp(position, first, end) - from});
    }
}

Traffic Meter::read() const {
    const std::scoped_lock lock{mutex_};
    Traffic traffic{.bytes = bytes_, .datagrams = datagrams_};
    accounts_.list(traffic);
    return traffic;
}

} // namespace entangle::detail

entangle::Result<entangle::TrafficMeter> entangle::Server::measure(ClientId client) {
    finish_send();
    const Result<server::Session*> session = host_->sessions.find_joined(client);
    if (!session) {
        return session.error();
    }
    return detail::Meter::start(host_->entities.frozen_schema(), host_->scopes, **session);
}

entangle::Traffic entangle::TrafficMeter::read() const {
    return meter_->read();
}
