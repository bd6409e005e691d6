#include "support/observer.hpp"

namespace entangle::test {
namespace {

template <typename... Messages>
Words words_in(const Event& event) {
    Words words;
    for (const std::byte letter : event.ticket()) {
        words.text.push_back(static_cast<char>(letter));
    }
    const auto take = [&](const auto& message) {
        if (message) {
            words = static_cast<const Words&>(*message);
        }
    };
    (take(event.message<Messages>()), ...);
    return words;
}

} // namespace

AssertionResult is_error(const Error* error, Cause cause, std::string_view words) {
    if (error == nullptr) {
        return ::testing::AssertionFailure() << "there is no error";
    }
    const bool right = error->cause == cause && error->message.find(words) != std::string::npos;
    return AssertionResult{right && !error->message.empty()}
           << "cause " << static_cast<int>(error->cause) << ": " << error->message;
}

void Journal::record(std::span<const Event> events) {
    for (const Event& event : events) {
        entries_.push_back({event.kind, event.client, event.entity, event.type, event.error(),
                            words_in<Chat, Notice, Ping, Bang>(event)});
    }
}

std::vector<On> Journal::kinds() const {
    std::vector<On> kinds;
    kinds.reserve(entries_.size());
    for (const Entry& entry : entries_) {
        kinds.push_back(entry.kind);
    }
    return kinds;
}

std::vector<Journal::Entry> Journal::all(On kind) const {
    std::vector<Entry> found;
    for (const Entry& entry : entries_) {
        if (entry.kind == kind) {
            found.push_back(entry);
        }
    }
    return found;
}

Journal::Entry Journal::only(On kind) const {
    const std::vector<Entry> found = all(kind);
    if (found.size() != 1) {
        throw std::logic_error{std::to_string(found.size()) + " events of kind " +
                               std::to_string(static_cast<int>(kind))};
    }
    return found.front();
}

std::vector<int> Journal::numbers() const {
    std::vector<int> numbers;
    for (const Entry& entry : all(On::message)) {
        numbers.push_back(entry.words.number);
    }
    return numbers;
}

AssertionResult Journal::ended(Cause cause, std::string_view words) const {
    const std::vector<Entry> ends = all(On::disconnected);
    if (ends.size() != 1) {
        return ::testing::AssertionFailure() << ends.size() << " connections ended";
    }
    return is_error(&ends.front().error, cause, words);
}

entt::entity Observer::copy_of(entt::entity original) const {
    return client.resolve(server.ref(original));
}

bool Observer::has(NetRef ref) const {
    const entt::entity copy = client.resolve(ref);
    return copy != nobody && !registry.any_of<Despawning, OutOfView>(copy);
}

int Observer::health(entt::entity original) const {
    return holds<Health>(original) ? get<Health>(original).points : -1;
}

std::optional<float> Observer::shown_x(entt::entity original) const {
    if (!holds<Presented<Position>>(original)) {
        return std::nullopt;
    }
    return get<Presented<Position>>(original).value.value.x;
}

} // namespace entangle::test
