#pragma once

#include "addons/mesh/ghosts/ghost_receiver.hpp"
#include "addons/mesh/ghosts/seats.hpp"

namespace entangle::mesh {

/// Takes the game's messages to the clients of other servers.
///
/// While a client crosses, both its servers get the messages for it. The hand-off says up to which
/// the former has sent them, and the next sends the rest.
class ClientRelay final : public server::Relay {
public:
    ClientRelay(const Context& context, Links& links, Seats& seats, const GhostReceiver& ghosts)
        : context_{context}, links_{&links}, seats_{&seats}, ghosts_{&ghosts} {}

    void take(RunId from, Relayed relayed) { waiting_.emplace_back(from, std::move(relayed)); }
    /// Before each step, after the ghosts that the messages may name.
    void queue_due();

    /// Keeps the messages for a client that is about to come.
    void expect(ClientId client) { crossers_[client] = {}; }
    /// The last message to all servers that each run has sent, if that was lately.
    [[nodiscard]] Cut recent_broadcasts() const;
    [[nodiscard]] bool has_routed(const Cut& cut) const;
    /// Forgets the client, and returns what it has been sent.
    Cut depart(ClientId client);
    void arrived(ClientId client, Cut cut);
    /// For a client that comes with no second connection. It may have had any message that other
    /// servers have sent so far, and so is not sent those.
    void awaited(ClientId client);
    void forget(ClientId client) { crossers_.erase(client); }

private:
    struct Held {
        Stamp stamp;
        Time since{};
        protocol::EncodedMessage message;
    };

    struct Crosser {
        std::deque<Held> held;
        /// Set from its arrival on.
        std::optional<Cut> cut;
        Time arrived{};
        /// It is sent no other server's message from before this.
        Tick first_tick{};

        [[nodiscard]] bool has_had(Stamp stamp) const {
            const auto found = cut->find(RunId{stamp.origin});
            return found != cut->end() && stamp.serial <= found->second;
        }
    };

    void begin_routing(server::MessageSender& sender) override;
    void routing(const detail::Addressees& recipients, const protocol::EncodedMessage& message,
                 Stamp stamp) override;
    bool admits(const server::Session& session, const protocol::EncodedMessage& message) override;
    /// Fills `runs_` with the servers that may have any of the recipients.
    void list_servers(const detail::Addressees& recipients);

    Context context_;
    Links* links_;
    Seats* seats_;
    const GhostReceiver* ghosts_;
    std::deque<std::pair<RunId, Relayed>> waiting_;
    Cut cut_;
    /// The runs of `cut_` that are gone, and since when. Another server may still hold messages of
    /// theirs for a client.
    std::map<RunId, Time> gone_;
    /// By run: its last message to all servers, and when that was routed here.
    std::map<RunId, std::pair<std::uint64_t, Time>> broadcasts_;
    /// Of the message that is being routed.
    Stamp stamp_;
    std::map<ClientId, Crosser> crossers_;
    std::vector<RunId> runs_;
    protocol::EncodedMessage message_;
    schema::Codec codec_;
    wire::BitWriter out_;
};

} // namespace entangle::mesh
