#pragma once

#include "support/game.hpp"

#include <gmock/gmock.h>

namespace entangle::test {

using namespace std::chrono_literals;
using ::testing::AssertionResult;
using ::testing::Each;
using ::testing::ElementsAre;
using ::testing::HasSubstr;
using ::testing::IsEmpty;
using ::testing::UnorderedElementsAre;
using On = Event::Kind;

/// Whether there is an error, with this cause and these words in its message.
AssertionResult is_error(const Error* error, Cause cause, std::string_view words);

template <typename T>
AssertionResult fails(const Result<T>& result, Cause cause, std::string_view words = {}) {
    return is_error(result ? nullptr : &result.error(), cause, words);
}

/// Spawns at once.
template <typename... Components>
entt::entity make(World& world, Kind kind, const Components&... components) {
    return world.spawn_now(kind, components...).value();
}

/// Keeps events beyond their update.
class Journal {
public:
    struct Entry {
        On kind{};
        ClientId client{};
        entt::entity entity = entt::null;
        entt::id_type type = 0;
        Error error;
        /// A message, or a ticket as `text`.
        Words words;
    };

    void record(std::span<const Event> events);
    void clear() { entries_.clear(); }

    [[nodiscard]] std::vector<On> kinds() const;
    [[nodiscard]] std::vector<Entry> all(On kind) const;
    [[nodiscard]] std::size_t count(On kind) const { return all(kind).size(); }
    /// Throws unless there is exactly one.
    [[nodiscard]] Entry only(On kind) const;
    /// The number of each message.
    [[nodiscard]] std::vector<int> numbers() const;
    /// Whether exactly one connection ended, and for this reason.
    [[nodiscard]] AssertionResult ended(Cause cause, std::string_view words = {}) const;

private:
    std::vector<Entry> entries_;
};

/// Looks at a client's world in terms of the server's entities.
struct Observer {
    Observer(const Server& authority, Client& observed) : server{authority}, client{observed} {}

    [[nodiscard]] ClientId id() const { return client.id(); }
    [[nodiscard]] entt::entity copy_of(entt::entity original) const;
    /// Whether the copy is there, and neither frozen nor on its way out.
    [[nodiscard]] bool has(NetRef ref) const;
    [[nodiscard]] bool has(entt::entity original) const { return has(server.ref(original)); }
    [[nodiscard]] std::size_t count(Kind kind) const { return client.entities(kind).size(); }
    /// -1 without a copy.
    [[nodiscard]] int health(entt::entity original) const;
    /// What is drawn along the x axis, if anything.
    [[nodiscard]] std::optional<float> shown_x(entt::entity original) const;

    template <typename Component>
    [[nodiscard]] bool holds(entt::entity original) const {
        const entt::entity copy = copy_of(original);
        return copy != nobody && registry.all_of<Component>(copy);
    }

    /// Throws if the copy or its component is missing.
    template <typename Component>
    [[nodiscard]] Component& get(entt::entity original) const {
        if (!holds<Component>(original)) {
            throw std::logic_error{"the client lacks the component"};
        }
        return registry.get<Component>(copy_of(original));
    }

    const Server& server;
    Client& client;
    entt::registry& registry = client.registry();
    Journal events;
};

} // namespace entangle::test
