#pragma once

#include "protocol/messages.hpp"

#include <entangle/statistics.hpp>

namespace entangle::world {

/// How a tool (the inspector, a recorder, a traffic meter) follows a server or a client. An
/// observer only reads: the game, and what clients get, are the same with it and without it.
class Observer {
public:
    virtual void update_ended(Time /*now*/) {}
    /// The server has stepped a tick, and its registry is as a snapshot would capture it.
    virtual void tick_ended() {}
    /// The server's history, or the client's mirrors, hold all that they will of the newest
    /// snapshot.
    virtual void snapshot_ended() {}
    /// Whether the history must be current even for the entities that no client sees.
    [[nodiscard]] virtual bool reads_unseen() const { return false; }
    /// Whether `update_ended` needs a send that overlaps the game to have finished.
    [[nodiscard]] virtual bool reads_sessions() const { return false; }
    /// A message of the snapshot under way. `to` is `none` unless a server sends it to one client.
    virtual void message(const protocol::EncodedMessage& /*message*/, ClientId /*to*/) {}
    virtual void rolled_back(const RollbackReport& /*report*/) {}

    // These go to the observers of one session on the server. A packet is reported on the thread
    // that wrote it, while the history and the client's scope are still as they were for writing.
    virtual void handshake_sent(std::size_t /*bytes*/) {}
    virtual void packet_written(Bytes /*packet*/, std::size_t /*padding_bits*/) {}

protected:
    ~Observer() = default;
};

/// A list of observers. It does not keep them alive, so either may be destroyed first.
class Observers {
public:
    void add(std::weak_ptr<Observer> observer) {
        drop_expired();
        observers_.push_back(std::move(observer));
    }

    /// Calls a member of `Observer` on each.
    void notify(auto member, const auto&... arguments) const {
        bool any_expired = false;
        for (const std::weak_ptr<Observer>& entry : observers_) {
            if (const std::shared_ptr<Observer> observer = entry.lock()) {
                std::invoke(member, *observer, arguments...);
            } else {
                any_expired = true;
            }
        }
        if (any_expired) {
            drop_expired();
        }
    }

    [[nodiscard]] bool empty() const { return observers_.empty(); }
    [[nodiscard]] bool any(bool (Observer::*test)() const) const {
        return std::ranges::any_of(observers_, [&](const std::weak_ptr<Observer>& entry) {
            const std::shared_ptr<Observer> observer = entry.lock();
            return observer && std::invoke(test, *observer);
        });
    }

private:
    /// An expired entry would cost every notification, and keep its observer's memory.
    void drop_expired() const {
        std::erase_if(observers_, [](const auto& entry) { return entry.expired(); });
    }

    mutable std::vector<std::weak_ptr<Observer>> observers_;
};

} // namespace entangle::world
