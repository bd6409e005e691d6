#include "oracle/message_check.hpp"

#include "report.hpp"

#include <algorithm>

namespace sim {
namespace {

struct Arrival {
    Channel channel{};
    std::uint32_t serial = 0;
    entt::entity subject = entt::null;
    std::string text;
};

Arrival open_note(const entangle::Event& event) {
    std::optional<Arrival> arrival;
    for (const Channel channel :
         {Channel::ordered, Channel::timed, Channel::unordered, Channel::unreliable}) {
        with_note(channel, [&]<typename Message>(const Message&) {
            if (auto note = event.message<Message>()) {
                arrival = {channel, note->serial, note->subject, std::move(note->text)};
            }
        });
    }
    if (!arrival) {
        fail("a message cannot be decoded");
    }
    return *arrival;
}

std::string describe_letter(std::uint32_t serial, const Letter& letter, ClientId client) {
    constexpr std::array channels{"ordered", "timed", "unordered", "unreliable"};
    return fmt::format("{} message {} of {} bytes, sent for tick {} {} client {}{},",
                       channels[number(letter.channel)], serial, letter.text.size(),
                       number(letter.tick), letter.to_server ? "from" : "to", number(client),
                       letter.observed ? " as an observer of " + name(letter.observed) : "");
}

} // namespace

std::uint32_t MessageCheck::post(Letter letter) {
    const Letter& posted = letters_[++last_serial_] = std::move(letter);
    for (const ClientId client : posted.clients) {
        owe(last_serial_, client);
    }
    if (posted.observed) {
        undecided_.push_back(last_serial_);
    }
    return last_serial_;
}

void MessageCheck::owe(std::uint32_t serial, ClientId client) {
    const Letter& letter = letters_.at(serial);
    Mailbox& mailbox = mailboxes_[{client, letter.to_server}];
    if (letter.channel != Channel::unreliable && !mailbox.received.contains(serial)) {
        mailbox.owed.insert(serial);
    }
}

void MessageCheck::follow_server() {
    const Frame& frame = history_.latest();
    for (; !undecided_.empty(); undecided_.pop_front()) {
        const Letter& letter = letters_.at(undecided_.front());
        if (frame.tick < letter.tick + (ticks_per_send_ - 1)) {
            break;
        }
        for (const ClientId client : frame.clients) {
            if (history_.always_seen(client, letter.observed, letter.tick, frame.tick)) {
                owe(undecided_.front(), client);
            }
        }
    }
}

void MessageCheck::receive(const entangle::Event& event, const entangle::World& world,
                           ClientId client, bool at_server) {
    const Arrival arrival = open_note(event);
    if (!letters_.contains(arrival.serial)) {
        fail("message {} arrived, but is not under way", arrival.serial);
    }
    const Letter& letter = letters_.at(arrival.serial);
    std::string wrong = arrival_fault(arrival.serial, {client, at_server});
    if (arrival.channel != letter.channel || arrival.text != letter.text) {
        wrong = "arrived altered";
    }
    if (wrong.empty()) {
        const NetRef subject = identity_of(world.registry(), arrival.subject);
        wrong = subject_fault(letter, client, {subject, arrival.subject == entt::null});
    }
    if (!wrong.empty()) {
        fail("{} {}", describe_letter(arrival.serial, letter, client), wrong);
    }
}

bool MessageCheck::is_addressed(const Letter& letter, Route route) const {
    if (letter.to_server != route.to_server) {
        return false;
    }
    if (std::ranges::find(letter.clients, route.client) != letter.clients.end()) {
        return true;
    }
    return history_.any(letter.tick - ticks_per_send_, letter.tick + (ticks_per_send_ - 1),
                        [&](const Frame& frame) {
                            return letter.all_but ? letter.all_but != route.client &&
                                                        frame.bit(route.client) != 0
                                                  : frame.may_see(route.client, letter.observed);
                        });
}

std::string MessageCheck::arrival_fault(std::uint32_t serial, Route route) {
    const Letter& letter = letters_.at(serial);
    Mailbox& mailbox = mailboxes_[route];
    if (!is_addressed(letter, route)) {
        return "was not meant to go that way";
    }
    if (!mailbox.received.insert(serial).second) {
        return "arrived twice";
    }
    mailbox.owed.erase(serial);
    if (letter.channel != Channel::ordered && letter.channel != Channel::timed) {
        return {};
    }
    if (const auto newest = std::exchange(mailbox.newest[letter.channel], serial);
        newest > serial) {
        return fmt::format("arrived after message {}", newest);
    }
    for (const std::uint32_t owed : mailbox.owed) {
        if (owed < serial && letters_.at(owed).channel == letter.channel) {
            return fmt::format("overtook message {}", owed);
        }
    }
    return {};
}

std::string MessageCheck::subject_fault(const Letter& letter, ClientId client,
                                        Reference subject) const {
    const bool due =
        history_.always_seen(client, letter.subject, letter.subject_known, history_.latest().tick);
    if (subject.is_null ? !due : subject.target && subject.target == letter.subject) {
        return {};
    }
    return fmt::format("names {}, not {}\n{}", name(subject.target), name(letter.subject),
                       history_.story(client, letter.subject));
}

std::string MessageCheck::outstanding(ClientId client) const {
    for (const auto& [route, mailbox] : mailboxes_) {
        if (route.client == client && !mailbox.owed.empty()) {
            const std::uint32_t serial = *mailbox.owed.begin();
            return describe_letter(serial, letters_.at(serial), route.client) + " has not arrived";
        }
    }
    return {};
}

void MessageCheck::forget() {
    letters_.clear();
    undecided_.clear();
    mailboxes_.clear();
}

} // namespace sim
