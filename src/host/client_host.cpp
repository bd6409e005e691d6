#include "host/client_host.hpp"

namespace entangle::host {

using connection::Channel;
using replication::Decoder;
using replication::Frame;
using replication::Horizon;

ClientHost::ClientHost(entt::registry& registry, const Schema& schema, Transport& transport,
                       ClientSettings given)
    : settings{std::move(given)},
      lifecycle{registry, schema, world::Side::client},
      foresight{lifecycle, settings},
      uplink{transport, schema.catalog(), settings, *this} {}

void ClientHost::update(Time now, const Systems& systems) {
    uplink.update(now);
    const bool ticked = foresight.update(
        now, uplink.connection() ? uplink.connection()->rate().loss() : 0, systems);
    release_letters();
    if (uplink.state() == Uplink::State::connected) {
        send_packet(ticked);
    }
    lifecycle.events().publish();
    lifecycle.probes().each([&](world::Probe& probe) { probe.updated(now); });
}

void ClientHost::send_packet(bool ticked) {
    // Inputs go out the moment they exist. Without any, a packet for each tick's length does.
    const Time tick = world::TickRate{lifecycle.population().catalog().tick_rate}.span_of(1);
    const Time wait = foresight.has_inputs() ? 2 * tick : tick - tick / 16;
    if ((ticked && foresight.has_inputs()) || !last_send_ || uplink.now() - *last_send_ >= wait) {
        last_send_ = uplink.now();
        scratch_.clear();
        foresight.write(scratch_, uplink.max_datagram() * 8 * 2 / 3, uplink.now());
        uplink.send(scratch_);
    }
}

void ClientHost::joined(const Welcome& welcome) {
    taps.frame_ended();
    foresight.start(welcome.cadence, welcome.claim.client);
    decoder_.emplace(lifecycle.population().catalog(), welcome.cadence,
                     settings.limits.max_entities);
    held_.clear();
    held_bytes_ = 0;
    synced = false;
    progress = 0;
    lifecycle.events().add(Event::Kind::joined, welcome.claim.client);
}

void ClientHost::changed(Event::Kind kind, const Error& reason) {
    lifecycle.events().add_error(kind, lifecycle.population().self(), reason);
}

bool ClientHost::packet(Bytes datagram) {
    connection::Connection& connection = *uplink.connection();
    wire::BitReader in{datagram};
    const auto arrival = connection.open(in);
    if (!arrival) {
        return false;
    }
    const FrameHeader header = FrameHeader::read(
        in, static_cast<std::uint32_t>(arrival->sequence - 1 - arrival->echo.sequence));
    const Frame frame = arrival->echo.tag + header.age;
    Decoder::Outcome outcome = Decoder::Outcome::stale;
    if (in.failed() || frame <= arrival->echo.tag) {
        outcome = Decoder::Outcome::malformed;
    } else if (std::uint64_t{frame} + replication::max_lateness >= foresight.newest_frame()) {
        outcome = decoder_->parse(
            in, {frame, static_cast<std::uint32_t>(arrival->sequence), Horizon::of(arrival->echo)});
    }
    if (outcome != Decoder::Outcome::sound) {
        outcome == Decoder::Outcome::stale ? connection.count_stale()
                                           : connection.count_malformed();
        return false;
    }

    Result<> result = connection.accept(*arrival, datagram, frame, uplink.now());
    if (result) {
        if (frame > foresight.newest_frame()) {
            taps.frame_ended();
        }
        foresight.packet_arrived(frame, header.trimmed, header.lead, uplink.now());
        result = foresight.replica().apply(*decoder_, frame,
                                           Horizon::of(connection.receipts().oldest_echo()));
    }
    if (result) {
        result = take_deliveries();
    }
    if (result) {
        take_progress(header);
    } else {
        uplink.close(result.error());
    }
    return true;
}

void ClientHost::take_progress(const FrameHeader& header) {
    const float missing = header.remaining == 0 ? 0
                                                : static_cast<float>(header.remaining) /
                                                      static_cast<float>(header.total);
    progress = std::max(progress, 1 - missing);
    if (header.remaining == 0 && !std::exchange(synced, true)) {
        lifecycle.events().add(Event::Kind::synced, lifecycle.population().self());
    }
}

Result<> ClientHost::take_deliveries() {
    for (auto& inbox = uplink.connection()->inbox(); !inbox.deliveries().empty();
         inbox.pop_delivery()) {
        const connection::Inbox::Delivery& delivery = inbox.deliveries().front();
        if (delivery.channel == Channel::bulk) {
            if (Result<> taken = take_transfer(delivery.bytes); !taken) {
                return taken;
            }
            continue;
        }
        if (!letter_.read(delivery.bytes, lifecycle.population().catalog(), codec_)) {
            uplink.connection()->count_malformed();
            continue;
        }
        taps.letter(letter_);
        if (held_.empty() && !letter_.type->behaviour.on_timeline) {
            lifecycle.events().add_message(*letter_.type, ClientId::none, letter_.value);
        } else if (held_bytes_ + letter_.weight() <= settings.limits.max_buffered_bytes) {
            held_bytes_ += letter_.weight();
            held_.push_back(letter_);
        } else {
            return connection::Limit{settings.limits.max_buffered_bytes,
                                     "ClientLimits::max_buffered_bytes"}
                .exceeded();
        }
    }
    return {};
}

Result<> ClientHost::take_transfer(Bytes bytes) {
    wire::BitReader in{bytes};
    const auto frame = wire::get_sized<Frame>(in);
    if (frame == 0 || frame > foresight.newest_frame() ||
        decoder_->parse(in, {.frame = frame, .transfer = true}) != Decoder::Outcome::sound) {
        return Error{Cause::bad_data, "the server sent a large value that makes no sense"};
    }
    return foresight.replica().apply(*decoder_, frame, {});
}

void ClientHost::release_letters() {
    // Nothing more will move the timeline once the session is over.
    const bool closed = uplink.state() == Uplink::State::closed;
    bool ordered_waits = false;
    std::erase_if(held_, [&](Letter& letter) {
        const detail::Behaviour& behaviour = letter.type->behaviour;
        const bool early = behaviour.on_timeline && !closed &&
                           static_cast<double>(letter.tick) > foresight.timeline();
        if (early || (behaviour.ordered && ordered_waits)) {
            ordered_waits |= behaviour.ordered;
            return false;
        }
        held_bytes_ -= letter.weight();
        lifecycle.events().add_message(*letter.type, ClientId::none, letter.value);
        return true;
    });
}

Result<> ClientHost::send(detail::AnyValue message) {
    if (!uplink.welcome() || uplink.state() == Uplink::State::closed) {
        return Error{Cause::closed,
                     "a message can be sent only after joining, and before disconnecting"};
    }
    const world::Population& population = lifecycle.population();
    const Welcome& terms = *uplink.welcome();
    if (Result<> taken =
            letter_.take(message, population.catalog(), codec_, terms.max_message_bytes,
                         [&](entt::entity entity) { return population.shared_ref(entity); });
        !taken) {
        return taken;
    }
    letter_.tick = {};
    letter_.write(scratch_);
    connection::Outbox& outbox = uplink.connection()->outbox();
    const Channel channel =
        letter_.channel(scratch_.bytes().size(), uplink.max_datagram() / 3 - 16);
    const std::size_t queued =
        channel == Channel::unreliable ? outbox.queued(channel) : outbox.queued_reliable();
    if (queued + letter_.weight() > terms.max_queued_bytes) {
        return connection::Limit{terms.max_queued_bytes, "ServerLimits::max_queued_bytes"}
            .exceeded();
    }
    outbox.push(channel, scratch_.bytes(), uplink.now());
    return {};
}

} // namespace entangle::host
