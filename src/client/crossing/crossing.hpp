#pragma once

#include "client/crossing/next_server.hpp"
#include "client/messages/client_messages.hpp"
#include "client/prediction/rollback.hpp"

namespace entangle::client {

/// Takes a client from one server of a mesh to another: when its server says so, and when that
/// has died. The game sees neither. docs/architecture.md has the steps.
class Crossing final : ClientMessages::NoticeListener {
public:
    /// The parts of the client that have to do with one server.
    struct Parts {
        const world::EntityTable& entities;
        const ClientSettings& settings;
        world::Warnings& warnings;
        const world::Observers& observers;
        Replica& replica;
        ClientTimeline& timeline;
        InputSender& inputs;
        ClientSimulation& simulation;
        Rollback& rollback;
        ClientSession& session;
        ClientMessages& messages;
        Receiver& receiver;
        PayloadSender& payloads;
    };

    explicit Crossing(const Parts& parts) : parts_{parts} {
        parts.messages.set_notice_listener(*this);
    }

    /// Forgets all, for a client that has joined afresh.
    void start();
    /// After the session has received.
    void update(Time now) {
        if (directions_) [[unlikely]] {
            advance(now);
        }
    }
    /// After the session has sent.
    void send(Time now) {
        if (next_ && next_->session.state() == ClientSession::State::connected) [[unlikely]] {
            next_->payloads.send(now);
        }
    }

private:
    void take_notice(const protocol::Notice& notice) override;
    void advance(Time now);
    void open(const std::string& address, const protocol::ResumeToken& token, Bytes ticket,
              Duration patience);
    void drop_next();
    /// Asks the servers in turn which of them has the client now.
    void search(Time now);
    void say_ready();
    [[nodiscard]] bool may_change_over(Time now);
    void change_over(Time now);
    static void say(ClientSession& session, const protocol::Notice& notice);

    Parts parts_;
    /// The game's transport, which makes the others.
    Transport* origin_ = &parts_.session.transport();
    /// That of the present session, unless it is the game's.
    std::unique_ptr<Transport> opened_;
    std::optional<protocol::Directions> directions_;
    /// It waits for the next update, since a notice comes in the middle of a packet.
    std::optional<protocol::Redirect> redirect_;
    std::unique_ptr<NextServer> next_;
    /// The number of the redirect that `next_` follows. A search has none.
    std::optional<std::uint32_t> following_;
    bool is_ready_ = false;
    bool is_released_ = false;
    std::optional<Time> taken_at_;
    /// Where a server has said that the client is, and how many others have been asked.
    std::string referral_;
    std::size_t asked_ = 0;
    Time next_search_{};
};

} // namespace entangle::client
