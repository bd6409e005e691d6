#include "transports/contract.hpp"

#include <entangle/link.hpp>

#include <list>

namespace entangle::test {

using ::testing::ElementsAre;
using ::testing::IsEmpty;
using ::testing::UnorderedElementsAre;

void Contract::catch_up() {
    for (int step = 0; step < 20; ++step) {
        now += std::chrono::milliseconds{10};
        for (const auto& [end, heard] :
             {std::pair{&client, &at_client}, {&other, &at_other}, {&server, &at_server}}) {
            end->poll(now, *heard);
            end->flush();
            await_loopback();
        }
        network->await_threads();
    }
}

void Contract::connect_both() {
    for (Transport* end : {&client, &other}) {
        end->connect();
        catch_up();
    }
    ASSERT_EQ(at_server.peers.size(), 2U);
    ASSERT_EQ(at_client.peers.size(), 1U);
    ASSERT_EQ(at_other.peers.size(), 1U);
}

TEST_P(Contract, NothingHappensBeforeConnect) {
    catch_up();
    EXPECT_THAT(at_server.peers, IsEmpty());
    EXPECT_THAT(at_client.peers, IsEmpty());
    EXPECT_THAT(at_client.gone, IsEmpty());
}

TEST_P(Contract, DatagramsReachOnlyTheirPeerAndKeepTheirBounds) {
    connect_both();
    server.send(at_server.peers.at(0), bytes_of("a"));
    server.send(at_server.peers.at(0), bytes_of("bc"));
    server.send(at_server.peers.at(1), bytes_of("d"));
    other.send(at_other.peers.at(0), bytes_of("e"));
    catch_up();
    EXPECT_THAT(at_client.datagrams, UnorderedElementsAre("a", "bc"));
    EXPECT_THAT(at_other.datagrams, ElementsAre("d"));
    EXPECT_EQ(at_other.senders, at_other.peers);
    EXPECT_THAT(at_server.datagrams, ElementsAre("e"));
    EXPECT_THAT(at_server.senders, ElementsAre(at_server.peers.at(1)));
}

TEST_P(Contract, TheLargestDatagramPassesAndALargerOneIsDropped) {
    connect_both();
    ASSERT_GE(server.max_datagram(), 128U);
    const std::string largest(server.max_datagram(), 'x');
    for (const std::string& text : {largest + "x", largest}) {
        server.send(at_server.peers.at(0), bytes_of(text));
        client.send(at_client.peers.at(0), bytes_of(text));
    }
    catch_up();
    EXPECT_THAT(at_client.datagrams, ElementsAre(largest));
    EXPECT_THAT(at_server.datagrams, ElementsAre(largest));
}

TEST_P(Contract, UnknownPeersAreIgnored) {
    connect_both();
    for (Transport* end : {&server, &client}) {
        end->send(PeerId{999}, bytes_of("lost"));
        end->close(PeerId{999});
    }
    client.send(at_client.peers.at(0), bytes_of("still here"));
    catch_up();
    EXPECT_THAT(at_server.datagrams, ElementsAre("still here"));
    EXPECT_THAT(at_client.datagrams, IsEmpty());
}

TEST_P(Contract, ACloseFollowsTheLastDatagramAndIsHeardOnlyByTheOtherSide) {
    connect_both();
    server.send(at_server.peers.at(0), bytes_of("kicked"));
    server.close(at_server.peers.at(0));
    other.send(at_other.peers.at(0), bytes_of("leaving"));
    other.close(at_other.peers.at(0));
    catch_up();
    EXPECT_THAT(at_client.datagrams, ElementsAre("kicked"));
    EXPECT_THAT(at_server.datagrams, ElementsAre("leaving"));
    EXPECT_EQ(at_client.gone, at_client.peers);
    EXPECT_THAT(at_server.gone, ElementsAre(at_server.peers.at(1)));
    EXPECT_THAT(at_other.gone, IsEmpty());
    EXPECT_EQ(at_client.reasons.at(0).cause, Cause::closed);
    EXPECT_EQ(at_server.reasons.at(0).cause, Cause::closed);
}

TEST_P(Contract, AListenerMayAnswerAndCloseAndThenHearsNoMore) {
    connect_both();
    at_server.on_received = [&](PeerId peer, Bytes datagram) {
        server.send(peer, datagram);
        server.close(peer);
    };
    at_client.on_received = [&](PeerId peer, Bytes) { client.close(peer); };
    client.send(at_client.peers.at(0), bytes_of("echo"));
    client.send(at_client.peers.at(0), bytes_of("echo"));
    catch_up();
    EXPECT_THAT(at_server.datagrams, ElementsAre("echo"));
    EXPECT_THAT(at_client.datagrams, ElementsAre("echo"));
    EXPECT_THAT(at_server.gone, IsEmpty());
    EXPECT_THAT(at_client.gone, IsEmpty());
}

TEST_P(Contract, ConnectingAgainSilentlyLeavesTheOldConnectionAndGivesNewIds) {
    connect_both();
    server.send(at_server.peers.at(0), bytes_of("stale"));
    server.flush();
    client.connect();
    catch_up();
    EXPECT_NE(at_client.peers.at(1), at_client.peers.at(0));
    EXPECT_NE(at_server.peers.at(2), at_server.peers.at(0));
    client.send(at_client.peers.at(0), bytes_of("stale"));
    server.send(at_server.peers.at(2), bytes_of("fresh"));
    catch_up();
    EXPECT_THAT(at_client.datagrams, ElementsAre("fresh"));
    EXPECT_THAT(at_server.datagrams, IsEmpty());
    EXPECT_THAT(at_client.gone, IsEmpty());
}

TEST_P(Contract, AClientConnectsAgainAfterBeingClosed) {
    connect_both();
    server.close(at_server.peers.at(0));
    catch_up();
    client.connect();
    catch_up();
    client.send(at_client.peers.at(1), bytes_of("back"));
    catch_up();
    EXPECT_THAT(at_server.senders, ElementsAre(at_server.peers.at(2)));
}

namespace {

struct InMemory : Network {
    Transport& server() override { return network.server(); }
    Transport& add_client() override { return *clients.emplace_back(network.client()); }

    MemoryNetwork network;
    std::vector<std::unique_ptr<Transport>> clients;
};

struct Delayed final : InMemory {
    Transport& server() override { return wrapped_server; }
    Transport& add_client() override {
        return wrapped.emplace_back(InMemory::add_client(), faults);
    }

    LinkFaults faults = LinkFaults::symmetric(std::chrono::milliseconds{40});
    FaultyTransport wrapped_server{network.server(), faults};
    std::list<FaultyTransport> wrapped;
};

INSTANTIATE_TEST_SUITE_P(Memory, Contract, ::testing::Values(make_network<InMemory>));
INSTANTIATE_TEST_SUITE_P(Faulty, Contract, ::testing::Values(make_network<Delayed>));

} // namespace
} // namespace entangle::test
