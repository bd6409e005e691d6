#pragma once

#include <entangle/result.hpp>

#include <cstdint>
#include <memory>
#include <string>

namespace entangle {

class Client;
class Server;

struct InspectorSettings {
    /// On 127.0.0.1; 0 picks a free one.
    std::uint16_t port = 27'990;
};

/// Serves a read-only page about a server or client, and `/metrics` for Prometheus, until it is
/// destroyed. Link `entangle::inspector`.
///
/// Its own threads talk to browsers. What they ask for is gathered at the end of the game's
/// `update`, a bounded piece at a time, and nothing is gathered while nobody asks.
class Inspector {
public:
    /// Call it on the thread that updates the server or client, which the inspector may outlive.
    /// It lends a server its clock. Fails if the port is taken.
    static Result<Inspector> open(Server& server, InspectorSettings settings = {});
    static Result<Inspector> open(Client& client, InspectorSettings settings = {});

    Inspector(Inspector&& other) noexcept;
    Inspector& operator=(Inspector&& other) noexcept;
    ~Inspector();

    [[nodiscard]] std::uint16_t port() const;
    /// Such as "http://127.0.0.1:27990/".
    [[nodiscard]] std::string url() const;

private:
    struct State;
    explicit Inspector(std::unique_ptr<State> state);

    std::unique_ptr<State> state_;
};

} // namespace entangle
