#pragma once

#include "protocol/inputs.hpp"

namespace entangle::server {

/// Puts one client's commands in order, and drops their repeats.
class CommandInbox {
public:
    /// Takes a packet's commands, and calls `deliver(command, input)` for each whose turn has come.
    void take(const protocol::InputPacket& packet, const auto& deliver) {
        for (const protocol::InputPacket::NumberedCommand& command : packet.commands) {
            const auto place = static_cast<std::size_t>(command.number_near(next_) - next_);
            // The place of a command that has been delivered wraps round, far past the window.
            if (place >= protocol::command_window) {
                continue;
            }
            while (waiting_.size() <= place) {
                waiting_.push_recycled().command.reset();
            }
            waiting_[place].command = static_cast<const protocol::Command&>(command);
            if (command.kind == protocol::Command::Kind::press) {
                waiting_[place].input = packet.values[command.value];
            }
        }
        for (; !waiting_.empty(); waiting_.pop(), ++next_) {
            Entry& entry = waiting_.front();
            if (!entry.command) {
                break;
            }
            deliver(*entry.command, entry.input);
        }
    }

    /// The number of the command that is being delivered, or else of the next.
    [[nodiscard]] std::int64_t next() const { return next_; }

private:
    struct Entry {
        /// Empty until it arrives.
        std::optional<protocol::Command> command;
        schema::Value input;
    };

    /// The number of the first of `waiting_`.
    std::int64_t next_ = 0;
    base::Ring<Entry> waiting_;
};

} // namespace entangle::server
