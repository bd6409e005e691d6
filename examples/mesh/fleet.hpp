#pragma once

#include "process.hpp"

#include <entangle/time.hpp>

#include <nlohmann/json.hpp>

#include <deque>
#include <random>

namespace coins {

/// NATS and the servers, each in a process that this has started. One that ends is started again.
class Fleet {
public:
    struct Member {
        std::string name;
        std::unique_ptr<Process> process{};
        /// Its last report. It is null until its present run has made one.
        nlohmann::json status{};
        /// Each run has the ports that the first one picked.
        std::uint16_t port = 0;
        std::uint16_t inspector = 0;
        entangle::Time start_at{};
        /// Of all its runs.
        std::uint64_t handoffs = 0;
    };

    Fleet(int servers, bool inspects);

    /// Returns the clients that have come to another server since the last call.
    std::vector<std::uint32_t> update(entangle::Time now);
    /// Does the next harm, and says what that was.
    std::string disturb(entangle::Time now);
    void rest();

    /// Whether every server is active and has cells, with no fault under way.
    [[nodiscard]] bool is_whole() const;
    [[nodiscard]] const std::deque<Member>& members() const { return members_; }
    [[nodiscard]] std::uint64_t handoffs() const;
    /// A map of the cells, and a line for each server.
    [[nodiscard]] std::string picture() const;

    int kills = 0;
    /// Whether the last harm was a kill.
    bool has_just_killed = false;

private:
    void start(Member& member);

    bool inspects_;
    Nats nats_;
    std::deque<Member> members_;
    std::optional<std::pair<entangle::Time, std::function<void()>>> undo_;
    std::size_t faults_ = 0;
    std::mt19937 random_{std::random_device{}()};
};

} // namespace coins
