#pragma once

#include "addons/mesh/context.hpp"
#include "addons/mesh/links/link.hpp"

namespace entangle::mesh {

/// A server's links to and from the others. It makes one when it has something to send, so two
/// servers that have nothing to do with each other have none.
class Links final : TransportListener {
public:
    class Listener {
    public:
        virtual void received(RunId from, Bytes message) = 0;
        /// Any of the messages so far may have been lost. Later ones go on a new link.
        virtual void link_to_broken(RunId to) = 0;
        virtual void link_from_broken(RunId from) = 0;

    protected:
        ~Listener() = default;
    };

    Links(const Context& context, const Signer& signer, Transport& transport, Listener& listener)
        : context_{context}, signer_{&signer}, transport_{&transport}, listener_{&listener} {
        transport.disable_timeout();
    }

    /// A message to a run that is unknown or over is dropped. One to this run comes at its next
    /// poll.
    void send(RunId to, Bytes message);
    void send(RunId to, const Note& note) { send(to, packed(note)); }
    void send_to_others(const Note& note) {
        const Buffer message = packed(note);
        for (const auto& [run, member] : context_.roster.members()) {
            if (run != context_.self()) {
                send(run, message);
            }
        }
    }
    [[nodiscard]] static Buffer packed(const Note& note) {
        const Topic topic = Topic::note;
        return base::packed(std::tie(topic, note));
    }
    void poll();
    void flush();

    /// Whether a working link would have brought something lately.
    [[nodiscard]] bool is_silent(RunId from) const;
    /// Whether all that has been sent has arrived, or never will.
    [[nodiscard]] bool is_drained() const {
        return std::ranges::all_of(outgoing_, [](const auto& entry) {
            return entry.second.is_broken || entry.second.link->is_drained();
        });
    }
    [[nodiscard]] std::uint64_t bytes_sent() const { return bytes_sent_; }

private:
    /// A link that this server has made, on a transport of its own. Both are null if none could be.
    struct Outgoing final : TransportListener {
        void connected(PeerId peer) override { link->connected(peer); }
        void received(PeerId /*peer*/, Bytes datagram) override {
            is_broken |= !link->take(datagram, *now);
        }
        void disconnected(PeerId /*peer*/, const Error& /*reason*/) override { is_broken = true; }

        const Time* now = nullptr;
        Time made{};
        std::unique_ptr<Transport> transport;
        std::unique_ptr<Link> link;
        bool is_broken = false;
    };

    void connected(PeerId peer) override;
    void received(PeerId peer, Bytes datagram) override;
    void disconnected(PeerId peer, const Error& /*reason*/) override { drop(peer); }
    void drop(PeerId peer);
    void dial(RunId to, const std::string& address, Outgoing& outgoing);
    [[nodiscard]] bool is_finished(RunId to, const Outgoing& outgoing) const;

    Context context_;
    const Signer* signer_;
    Transport* transport_;
    Listener* listener_;
    std::map<RunId, Outgoing> outgoing_;
    std::map<PeerId, Link> incoming_;
    /// The one proven link from each run.
    std::map<RunId, PeerId> sources_;
    std::vector<Buffer> to_self_;
    std::uint64_t bytes_sent_ = 0;
};

} // namespace entangle::mesh
