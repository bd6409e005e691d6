#pragma once

#include <entangle/ids.hpp>

#include <entt/container/dense_map.hpp>

#include <algorithm>
#include <span>
#include <vector>

namespace entangle::server {

/// Finds, among numbered messages, those that may be for one client.
class RecipientIndex {
public:
    void add(std::size_t message, ClientId client) { by_client_[client].push_back(message); }
    void add(std::size_t message, RoomId room) { by_room_[room].push_back(message); }
    void add_for_all(std::size_t message) { for_all_.push_back(message); }

    /// In rising order.
    [[nodiscard]] std::vector<std::size_t> find(ClientId client,
                                                std::span<const RoomId> rooms) const {
        std::vector<std::size_t> found = for_all_;
        const auto add_listed = [&](const auto& lists, auto key) {
            if (const auto list = lists.find(key); list != lists.end()) {
                found.insert(found.end(), list->second.begin(), list->second.end());
            }
        };
        add_listed(by_client_, client);
        for (const RoomId room : rooms) {
            add_listed(by_room_, room);
        }
        std::ranges::sort(found);
        return found;
    }

private:
    entt::dense_map<ClientId, std::vector<std::size_t>> by_client_;
    entt::dense_map<RoomId, std::vector<std::size_t>> by_room_;
    std::vector<std::size_t> for_all_;
};

} // namespace entangle::server
