#include "oracle/message_check.hpp"

#include "oracle/state_check.hpp"

#include <algorithm>

namespace sim {
namespace {

/// Roughly what a message takes beside its text.
constexpr std::size_t other_fields = 24;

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
        fail(promise::messages, "a message cannot be decoded");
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
    if (!stored.to_server) {
        undecided_.push_back(last_serial_);
    }
    return last_serial_;
}

void MessageCheck::expect(std::uint32_t serial, ClientId client) {
    const SentMessage& sent = messages_.at(serial);
    Deliveries& deliveries = deliveries_[{client, sent.to_server}];
    if (sent.channel != Channel::unreliable && !deliveries.received.contains(serial) &&
        !ending_.contains({client, sent.to_server})) {
        deliveries.pending.insert(serial);
    }
}

void MessageCheck::note_last_words(ClientId client, bool to_server) {
    ending_.insert({client, to_server});
    findings_.count("last words checked");
}

void MessageCheck::note_send() {
    const TickState& tick_state = history_.latest();
    // A late update may run ticks after its send, and what they queue waits for the next.
    for (; !undecided_.empty(); undecided_.pop_front()) {
        SentMessage& sent = messages_.at(undecided_.front());
        if (tick_state.tick < sent.tick + (ticks_per_send_ - 1)) {
            break;
        }
        sent.routed = tick_state.tick;
        for (const ClientId client : tick_state.clients) {
            if (sent.observed &&
                history_.always_seen(client, sent.observed, sent.tick, tick_state.tick)) {
                expect(undecided_.front(), client);
            }
        }
    }
}

void MessageCheck::receive(const entangle::Event& event, const entangle::Server& server) {
    receive(event, server, {event.client, true});
}

void MessageCheck::receive(const entangle::Event& event, const entangle::Client& client) {
    const SentMessage& sent = receive(event, client, {client.id(), false});
    if (ended_.contains(client.id())) {
        return;
    }
    if (sent.channel != Channel::unreliable) {
        check_fresh(sent, client);
    }
    if (const auto note = event.message<Note<Channel::timed>>()) {
        check_timed(sent, client, note->about == entt::null);
    }
}

void MessageCheck::check_fresh(const SentMessage& sent, const entangle::Client& client) {
    const entt::entity copy = copy_in_view(client, sent.about);
    const Tick latest = history_.latest().tick;
    if (copy == entt::null || sent.tick > latest ||
        !history_.always_seen(client.id(), sent.about, sent.tick, latest)) {
        return;
    }
    findings_.count("named entities checked");
    State shown;
    read_state(client, copy, shown);
    if (client.confirmed_tick(copy) < sent.tick &&
        !history_.any(sent.tick, latest, [&](const TickState& tick_state) {
            return StateCheck{client, tick_state}
                .mismatch(*tick_state.find(sent.about), shown)
                .empty();
        })) {
        findings_.add(promise::fresh_messages,
                      "client {} got a message of tick {} that names {}, which is still at tick {}",
                      number(client.id()), number(sent.tick), name(sent.about),
                      number(client.confirmed_tick(copy).value_or(Tick{})));
    }
}

void MessageCheck::check_timed(const SentMessage& sent, const entangle::Client& client,
                               bool is_null) {
    findings_.count("timed messages checked");
    // A message from between two steps may count as of either.
    if (client.view_tick() < static_cast<double>(sent.tick - 1)) {
        findings_.add(promise::timeline, "client {} got a timed message of tick {} at view tick {}",
                      number(client.id()), number(sent.tick), client.view_tick());
    }
    const TickState* last = is_null ? history_.last_with(sent.about, sent.tick - 1) : nullptr;
    if (last == nullptr ||
        !history_.always_seen(client.id(), sent.about, sent.tick - ticks_per_send_, last->tick)) {
        return;
    }
    // A copy may be left from an earlier time in view, of which the server keeps no note.
    const bool came_back = history_.any(Tick{}, last->tick, [&](const TickState& tick_state) {
        return tick_state.may_see(client.id(), sent.about) &&
               !history_.always_seen(client.id(), sent.about, tick_state.tick, last->tick);
    });
    for (const entt::entity copy : client.registry().view<entangle::Presented<Position>>()) {
        if (!came_back && identity_of(client.registry(), copy) == sent.about) {
            findings_.add(promise::timeline,
                          "client {} got a timed message of tick {} with null for {}, which is "
                          "still drawn at view tick {}\n{}",
                          number(client.id()), number(sent.tick), name(sent.about),
                          client.view_tick(), history_.describe_changes(client.id(), sent.about));
        }
    }
}

const SentMessage& MessageCheck::receive(const entangle::Event& event, const entangle::World& world,
                                         Route route) {
    const ClientId client = route.client;
    findings_.count("messages checked");
    const Arrival arrival = open_note(event);
    if (!messages_.contains(arrival.serial)) {
        fail(promise::messages, "message {} arrived, but is not under way", arrival.serial);
    }
    const SentMessage& sent = messages_.at(arrival.serial);
    std::string wrong = arrival_fault(arrival.serial, route);
    if (arrival.channel != sent.channel || arrival.text != sent.text) {
        wrong = "arrived altered";
    }
    if (wrong.empty()) {
        const NetRef about = identity_of(world.registry(), arrival.about);
        wrong = about_fault(sent, client, {about, arrival.about == entt::null});
    }
    if (!wrong.empty()) {
        fail(promise::messages, "{} {}", describe_message(arrival.serial, sent, client), wrong);
    }
    return sent;
}

bool MessageCheck::is_addressed(const SentMessage& sent, Route route) const {
    if (sent.to_server != route.to_server) {
        return false;
    }
    if (std::ranges::find(sent.clients, route.client) != sent.clients.end()) {
        return true;
    }
    return history_.any(sent.tick - ticks_per_send_, sent.routed.value_or(history_.latest().tick),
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
        !ended_.contains(client) &&
        history_.always_seen(client, sent.about, sent.about_known, history_.latest().tick);
    if (about.is_null ? !due : about.target && about.target == sent.about) {
        return {};
    }
    return fmt::format("names {}, not {}\n{}", name(about.target), name(sent.about),
                       history_.describe_changes(client, sent.about));
}

bool MessageCheck::is_for(ClientId client, Watermark mark) const {
    return std::ranges::any_of(messages_, [&](const auto& entry) {
        return watermark_of(entry.second.text) == mark &&
               is_addressed(entry.second, {client, false});
    });
}

std::size_t MessageCheck::bytes_outstanding(ClientId client, bool to_server) const {
    std::size_t bytes = 0;
    if (const auto found = deliveries_.find({client, to_server}); found != deliveries_.end()) {
        for (const std::uint32_t serial : found->second.pending) {
            bytes += messages_.at(serial).text.size() + other_fields;
        }
    }
    return bytes;
}

std::size_t MessageCheck::most_bytes_outstanding(ClientId client) const {
    const Route route{client, false};
    const auto found = deliveries_.find(route);
    std::size_t bytes = 0;
    for (const auto& [serial, sent] : messages_) {
        if ((found == deliveries_.end() || !found->second.received.contains(serial)) &&
            is_addressed(sent, route)) {
            bytes += sent.text.size() + other_fields;
        }
    }
    return bytes;
}

std::size_t MessageCheck::count_outstanding(ClientId client) const {
    const auto found = deliveries_.find({client, true});
    return found == deliveries_.end() ? 0 : found->second.pending.size();
}

std::string MessageCheck::outstanding_last_words() const {
    for (const auto& [route, deliveries] : deliveries_) {
        if (ending_.contains(route) && !deliveries.pending.empty()) {
            const std::uint32_t serial = *deliveries.pending.begin();
            return describe_message(serial, messages_.at(serial), route.client) +
                   " did not arrive before its session ended";
        }
    }
    return {};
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
    ending_.clear();
    ended_.clear();
}

} // namespace sim
