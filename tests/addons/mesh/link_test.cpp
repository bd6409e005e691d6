#include "addons/mesh/links/link.hpp"
#include "addons/mesh/support.hpp"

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

} // namespace
} // namespace entangle::test
