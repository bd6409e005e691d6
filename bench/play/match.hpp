#pragma once

#include "play/shooter.hpp"

#include <entangle/link.hpp>

namespace bench::shooter {

/// A server and one playing client in virtual time, at 144 frames a second.
class Match {
public:
    static constexpr std::int64_t frame_rate = 144;

    /// `faults.outgoing` is the way to the client.
    explicit Match(entangle::LinkFaults faults);

    /// Plays until the client has all the world and its player, and two seconds more.
    void start();
    /// Runs the server up to the next frame, then updates the client. Returns the real time that
    /// the client's update took.
    Duration play_frame();

    [[nodiscard]] Time now() const { return now_; }
    /// The server's time in ticks, with their fraction.
    [[nodiscard]] double server_time() const;

private:
    void serve(Time now);
    void choose_controls();

    entangle::MemoryNetwork network_;
    std::unique_ptr<entangle::Transport> client_end_ = network_.client();
    entangle::FaultyTransport link_;
    entangle::Schema schema_ = make_schema();
    entt::registry server_registry_;
    entt::registry client_registry_;

    std::int64_t frame_ = 0;
    Time now_{};
    Random random_{7};
    Controls controls_;
    Time next_decision_{};

public:
    entangle::Server server{server_registry_, schema_, link_};
    entangle::Client client{client_registry_, schema_, *client_end_};
    entangle::NetRef player;
    /// What the player aims at. Without a target the player does not fire.
    entangle::NetRef target;
    /// Runs on the server at the end of a step in which the player fired.
    std::function<void(entangle::Step&)> on_shot;
};

} // namespace bench::shooter
