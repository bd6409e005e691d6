#include "session/meter.hpp"
#include "session/frame_header.hpp"

#include "session/letter.hpp"
#include "session/meters.hpp"

namespace entangle::session {

namespace overhead = replication::overhead;
using connection::Channel;
using replication::Expense;

Meter::Meter(Schema schema, const replication::Store& store)
    : schema_{std::move(schema)}, store_{&store} {}

void Meter::count_handshake(std::size_t bytes, std::size_t datagrams) {
    ledger_.book({overhead::handshake, bytes * 8});
    bytes_ += bytes;
    datagrams_ += datagrams;
}

void Meter::measure(const WrittenPacket& packet) {
    bytes_ += packet.bytes.size();
    ++datagrams_;
    itemise_new_transfers(packet);

    wire::BitReader in{packet.bytes};
    std::size_t booked = 0;
    const auto book_read = [&](replication::Account account) {
        ledger_.book({account, in.position() - std::exchange(booked, in.position())});
    };
    const auto header = connection::Connection::Header::read(in);
    book_read(overhead::packet_headers);
    if (connection::Acknowledgement ack; header.acknowledges) {
        connection::read(in, ack, packet.connection->receipts().newest());
        book_read(overhead::acknowledgements);
    }
    while (in.flag()) {
        const connection::Fragment fragment = connection::get_fragment(in);
        book_read(overhead::fragment_headers);
        book_fragment(fragment, in, packet.connection->outbox());
        in.skip(std::size_t{fragment.length} * 8);
        booked = in.position();
    }
    book_read(overhead::packet_headers);
    FrameHeader::read(in, header.unsettled);
    book_read(overhead::frame_headers);

    expenses_.clear();
    itemiser_.itemise(in, *packet.view, expenses_);
    for (const Expense& expense : expenses_) {
        ledger_.book(expense);
    }
    ledger_.book({overhead::padding, packet.padding_bits});
}

void Meter::itemise_new_transfers(const WrittenPacket& packet) {
    const connection::Outbox& outbox = packet.connection->outbox();
    std::erase_if(transfers_, [&](const auto& entry) {
        return outbox.has_arrived(Channel::bulk, entry.first);
    });
    for (const replication::View::Transit& transit : packet.view->transits()) {
        if (transit.frame == store_->frame() && !transfers_.contains(transit.message)) {
            wire::BitReader in{outbox.message(Channel::bulk, transit.message)};
            wire::get_sized<replication::Frame>(in);
            std::vector<Expense>& expenses = transfers_[transit.message];
            expenses.push_back({overhead::frame_headers, in.position()});
            itemiser_.itemise(in, *packet.view, expenses);
            expenses.push_back({overhead::padding, in.finished() ? in.remaining() : 0});
        }
    }
}

void Meter::book_fragment(const connection::Fragment& fragment, wire::BitReader content,
                          const connection::Outbox& outbox) {
    if (fragment.channel != Channel::bulk) {
        // A message starts with its type.
        wire::BitReader start =
            fragment.offset == 0
                ? content
                : wire::BitReader{outbox.message(fragment.channel, fragment.number)};
        const std::uint32_t type =
            wire::get_count(start, detail::catalog_of(schema_).messages.size() - 1);
        ledger_.book({replication::Ledger::message(type), std::size_t{fragment.length} * 8});
        return;
    }
    if (!fragment.whole()) {
        book_transfer(fragment, fragment.number);
        return;
    }
    // A whole message goes without its number.
    std::vector<std::byte> bytes(fragment.length);
    content.get_bytes(bytes);
    const auto found = std::ranges::find_if(transfers_, [&](const auto& entry) {
        return std::ranges::equal(outbox.message(Channel::bulk, entry.first), bytes);
    });
    book_transfer(fragment, found != transfers_.end() ? std::optional{found->first} : std::nullopt);
}

void Meter::book_transfer(const connection::Fragment& fragment,
                          std::optional<std::uint32_t> number) {
    const std::size_t first = std::size_t{fragment.offset} * 8;
    const std::size_t end = first + std::size_t{fragment.length} * 8;
    const auto found = number ? transfers_.find(*number) : transfers_.end();
    if (found == transfers_.end()) {
        ledger_.book({overhead::earlier_transfers, end - first});
        return;
    }
    std::size_t position = 0;
    for (const Expense& expense : found->second) {
        const std::size_t from = std::clamp(position, first, end);
        position += expense.bits;
        ledger_.book({expense.account, std::clamp(position, first, end) - from});
    }
}

Traffic Meter::read() const {
    Traffic traffic{.bytes = bytes_, .datagrams = datagrams_};
    ledger_.list(traffic);
    return traffic;
}

void Meters::add(const std::shared_ptr<Meter>& meter, bool before_first_packet) {
    if (before_first_packet) {
        meter->count_handshake(handshake_bytes_, handshake_datagrams_);
    }
    std::erase_if(meters_, [](const auto& old) { return old.expired(); });
    meters_.push_back(meter);
}

void Meters::count_handshake(std::size_t bytes) {
    handshake_bytes_ += static_cast<std::uint32_t>(bytes);
    ++handshake_datagrams_;
    for (const std::weak_ptr<Meter>& entry : meters_) {
        if (const std::shared_ptr<Meter> meter = entry.lock()) {
            meter->count_handshake(bytes, 1);
        }
    }
}

void Meters::measure(const WrittenPacket& packet) {
    std::erase_if(meters_, [&](const std::weak_ptr<Meter>& entry) {
        const std::shared_ptr<Meter> meter = entry.lock();
        if (meter) {
            meter->measure(packet);
        }
        return !meter;
    });
}

} // namespace entangle::session

entangle::Traffic entangle::TrafficMeter::read() const {
    return meter_->read();
}
