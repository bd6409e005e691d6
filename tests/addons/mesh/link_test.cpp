#include "addons/mesh/links/link.hpp"
#include "addons/mesh/support.hpp"

#include <random>

namespace entangle::test {
namespace {

/// One end of a link, which keeps what it sends.
class LinkEnd final : Transport {
public:
    LinkEnd(const std::string& secret, mesh::RunId self, mesh::RunId to = mesh::RunId::none)
        : signer_{secret}, link{signer_, *this, self, to, 16ms, Time{}} {
        link.connected(PeerId{1});
    }

    /// Returns false if the other end turns a datagram down.
    bool send_to(LinkEnd& other, Time now) {
        const std::size_t first = sent.size();
        link.send(now);
        return other.takes(std::span{sent}.subspan(first), now);
    }
    bool takes(std::span<const base::Buffer> datagrams, Time now) {
        return std::ranges::all_of(datagrams, [&](Bytes each) { return link.take(each, now); });
    }
    [[nodiscard]] bool has_message() { return !link.inbox().deliveries().empty(); }

private:
    void connect() override {}
    void poll(Time /*now*/, TransportListener& /*listener*/) override {}
    void send(PeerId /*peer*/, Bytes datagram) override {
        sent.emplace_back(datagram.begin(), datagram.end());
    }
    void close(PeerId /*peer*/) override {}
    [[nodiscard]] std::size_t max_datagram() const override { return 1200; }

    mesh::Signer signer_;

public:
    mesh::Link link;
    std::vector<base::Buffer> sent;
};

struct ServerLink : ::testing::Test {
    static constexpr mesh::RunId first{2};
    static constexpr mesh::RunId second{3};

    /// Sends a message for 100 ms. Returns false if either end turns the other down.
    static bool talk(LinkEnd& from, LinkEnd& to) {
        from.link.push(base::Buffer(3), Time{});
        bool is_accepted = true;
        for (Time now{}; now < Time{100ms} && is_accepted; now += 10ms) {
            is_accepted = from.send_to(to, now) && to.send_to(from, now);
        }
        return is_accepted;
    }

    const std::string secret = "the secret of a test";
    LinkEnd sender{secret, first, second};
    LinkEnd receiver{secret, second};
};

TEST_F(ServerLink, CarriesMessagesOnceBothEndsAreProven) {
    ASSERT_TRUE(talk(sender, receiver));
    EXPECT_EQ(receiver.link.from(), first);
    EXPECT_TRUE(receiver.has_message());
}

TEST_F(ServerLink, RefusesASenderWithAnotherSecret) {
    LinkEnd stranger{"some other secret", first, second};
    EXPECT_FALSE(talk(stranger, receiver));
    EXPECT_FALSE(receiver.link.is_proven());
}

TEST_F(ServerLink, RefusesASenderThatMeansAnotherServer) {
    LinkEnd third{secret, mesh::RunId{4}};
    EXPECT_FALSE(talk(sender, third));
}

TEST_F(ServerLink, RefusesAReplayInEitherDirection) {
    ASSERT_TRUE(talk(sender, receiver));
    LinkEnd next_receiver{secret, second};
    EXPECT_FALSE(next_receiver.takes(sender.sent, Time{}));
    EXPECT_FALSE(next_receiver.link.is_proven());
    LinkEnd next_sender{secret, first, second};
    EXPECT_FALSE(next_sender.takes(receiver.sent, Time{}));
    EXPECT_FALSE(next_sender.link.is_proven());
}

TEST_F(ServerLink, TakesNoPacketBeforeTheProof) {
    ASSERT_TRUE(talk(sender, receiver));
    ASSERT_TRUE(connection::is_control(sender.sent[1]) && !connection::is_control(sender.sent[2]));
    sender.sent.erase(sender.sent.begin() + 1);
    LinkEnd next_receiver{secret, second};
    next_receiver.takes(sender.sent, Time{});
    EXPECT_FALSE(next_receiver.link.is_proven() || next_receiver.has_message());
}

/// A server that knows the secret, and sends what it is given.
struct FaultyServer : TwoServers, TransportListener {
    void connected(PeerId peer) override { link.connected(peer); }
    void received(PeerId /*peer*/, Bytes datagram) override { link.take(datagram, now()); }
    void disconnected(PeerId /*peer*/, const Error& reason) override { FAIL() << reason.message; }

    void send(Bytes message) {
        link.push(message, now());
        end->poll(now(), *this);
        link.send(now());
        run();
    }

    mesh::Signer signer{"the secret of a harness"};
    std::unique_ptr<Transport> end = west.peers.transport_to("east for servers").value();
    mesh::Link link{signer, *end, mesh::RunId{99}, mesh::RunId{3}, 16ms, now()};
};

TEST_F(FaultyServer, IsReportedAndHarmsNoGhostWithFramesOfNoise) {
    const NetRef ref = drifter_on(west, 95, 0, 7);
    end->connect();
    std::mt19937 random{1};
    for (int count = 0; count < 500; ++count) {
        wire::BitWriter frame;
        frame.put(to_number(mesh::Topic::ghosts), 8);
        wire::put_sized(frame, static_cast<std::uint64_t>(east.server.tick()));
        for (auto words = random() % 20; words > 0; --words) {
            frame.put(random(), 32);
        }
        send(frame.bytes());
    }
    EXPECT_THAT(warnings, Contains(HasSubstr("sends ghosts that make no sense")));
    EXPECT_EQ(on(east, ref).get<Purse>().coins, 7);
}

} // namespace
} // namespace entangle::test
