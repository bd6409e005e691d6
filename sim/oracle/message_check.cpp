#include "oracle/message_check.hpp"

#include "report.hpp"

#include <algorithm>

namespace sim {
namespace {

struct Arrival {
    Channel channel{};
    std::uint32_t serial = 0;
    entt::entity about = entt::null;
    std::string text;
};

Arrival open_note(const entangle::Event& event) {
    std::optional<Arrival> arrival;
    for (const Channel channel :
         {Channel::ordered, Channel::timed, Channel::unordered, Channel::unreliable}) {
        with_note(channel, [&]<typename Message>(const Message&) {
            if (auto note = event.message<Message>()) {
                arrival = {channel, note->serial, note->about, std::move(note->text)};
            }
        });
    }
    if (!arrival) {
        fail("a message cannot be decoded");
    }
    return *arrival;
}

std::string describe_message(std::uint32_t serial, const SentMessage& sent, ClientId client) {
    constexpr std::array channels{"ordered", "timed", "unordered", "unreliable"};
    return fmt::format("{} message {} of {} bytes, sent for tick {} {} client {}{},",
                       channels[number(sent.channel)], serial, sent.text.size(), number(sent.tick),
                       sent.to_server ? "from" : "to", number(client),
                       sent.observed ? " as an observer of " + name(sent.observed) : "");
}

} // namespace

std::uint32_t MessageCheck::note_sent(SentMessage sent) {
    const SentMessage& stored = messages_[++last_serial_] = std::move(sent);
    for (const ClientId client : stored.clients) {
        expect(last_serial_, client);
    }
    if (stored.observed) {
        undecided_.push_back(last_serial_);
    }
    return last_serial_;
}

void MessageCheck::expect(std::uint32_t serial, ClientId client) {
    const SentMessage& sent = messages_.at(serial);
    Deliveries& deliveries = deliveries_[{client, sent.to_server}];
    if (sent.channel != Channel::unreliable && !deliveries.received.contains(serial)) {
        deliveries.pending.insert(serial);
    }
}

void MessageCheck::follow_server() {
    const TickState& tick_state = history_.latest();
    for (; !undecided_.empty(); undecided_.pop_front()) {
        const SentMessage& sent = messages_.at(undecided_.front());
        if (tick_state.tick < sent.tick + (ticks_per_send_ - 1)) {
            break;
        }
        for (const ClientId client : tick_state.clients) {
            if (history_.always_seen(client, sent.observed, sent.tick, tick_state.tick)) {
                expect(undecided_.front(), client);
            }
        }
    }
}

void MessageCheck::receive(const entangle::Event& event, const entangle::World& world,
                           ClientId client, bool at_server) {
    const Arrival arrival = open_note(event);
    if (!messages_.contains(arrival.serial)) {
        fail("message {} arrived, but is not under way", arrival.serial);
    }
    const SentMessage& sent = messages_.at(arrival.serial);
    std::string wrong = arrival_fault(arrival.serial, {client, at_server});
    if (arrival.channel != sent.channel || arrival.text != sent.text) {
        wrong = "arrived altered";
    }
    if (wrong.empty()) {
        const NetRef about = identity_of(world.registry(), arrival.about);
        wrong = about_fault(sent, client, {about, arrival.about == entt::null});
    }
    if (!wrong.empty()) {
        fail("{} {}", describe_message(arrival.serial, sent, client), wrong);
    }
}

bool MessageCheck::is_addressed(const SentMessage& sent, Route route) const {
    if (sent.to_server != route.to_server) {
        return false;
    }
    if (std::ranges::find(sent.clients, route.client) != sent.clients.end()) {
        return true;
    }
    return history_.any(sent.tick - ticks_per_send_, sent.tick + (ticks_per_send_ - 1),
                        [&](const TickState& tick_state) {
                            return sent.all_but ? sent.all_but != route.client &&
                                                      tick_state.bit(route.client) != 0
                                                : tick_state.may_see(route.client, sent.observed);
                        });
}

std::string MessageCheck::arrival_fault(std::uint32_t serial, Route route) {
    const SentMessage& sent = messages_.at(serial);
    Deliveries& deliveries = deliveries_[route];
    if (!is_addressed(sent, route)) {
        return "was not meant to go that way";
    }
    if (!deliveries.received.insert(serial).second) {
        return "arrived twice";
    }
    deliveries.pending.erase(serial);
    if (sent.channel != Channel::ordered && sent.channel != Channel::timed) {
        return {};
    }
    if (const auto newest = std::exchange(deliveries.newest[sent.channel], serial);
        newest > serial) {
        return fmt::format("arrived after message {}", newest);
    }
    for (const std::uint32_t pending : deliveries.pending) {
        if (pending < serial && messages_.at(pending).channel == sent.channel) {
            return fmt::format("overtook message {}", pending);
        }
    }
    return {};
}

std::string MessageCheck::about_fault(const SentMessage& sent, ClientId client,
                                      Reference about) const {
    const bool due =
        history_.always_seen(client, sent.about, sent.about_known, history_.latest().tick);
    if (about.is_null ? !due : about.target && about.target == sent.about) {
        return {};
    }
    return fmt::format("names {}, not {}\n{}", name(about.target), name(sent.about),
                       history_.describe_changes(client, sent.about));
}

std::string MessageCheck::outstanding(ClientId client) const {
    for (const auto& [route, deliveries] : deliveries_) {
        if (route.client == client && !deliveries.pending.empty()) {
            const std::uint32_t serial = *deliveries.pending.begin();
            return describe_message(serial, messages_.at(serial), route.client) +
                   " has not arrived";
        }
    }
    return {};
}

void MessageCheck::forget() {
    messages_.clear();
    undecided_.clear();
    deliveries_.clear();
}

} // namespace sim
