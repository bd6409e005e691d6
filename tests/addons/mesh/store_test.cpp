#include "addons/mesh/store/store.hpp"
#include "addons/mesh/support.hpp"
#include "nats_cluster.hpp"

#include <csignal>
#include <thread>

namespace entangle::test {
namespace {

using mesh::Store;
using Status = Store::Reply::Status;

base::Buffer bytes_of(std::string_view text) {
    const auto bytes = std::as_bytes(std::span{text});
    return {bytes.begin(), bytes.end()};
}

/// One connection, whose calls wait.
class Caller {
public:
    explicit Caller(std::unique_ptr<Coordinator> connection) : connection_{std::move(connection)} {}

    Store::Reply ask(const Store::Request& request) {
        std::optional<Store::Reply> reply;
        store().submit([request] { return request; }, [&](Store::Reply& given) { reply = given; });
        wait_until([&] { return reply.has_value(); });
        return reply.value_or(Store::Reply{});
    }
    Store::Reply write(const std::string& key, std::string_view value,
                       std::optional<std::uint64_t> expected = {}) {
        return ask({.writes = {{key, bytes_of(value), expected}}});
    }

    void wait_until(const std::function<bool()>& done) {
        for (int tries = 0; !done(); ++tries) {
            if (tries > 20'000) {
                throw std::runtime_error{"the store does not answer"};
            }
            std::this_thread::sleep_for(1ms);
            store().poll({}, [&](const Store::Entry& entry) { watched[entry.key] = entry; });
        }
    }

    Store& store() { return static_cast<Store&>(*connection_); }

    std::map<std::string, Store::Entry> watched;

private:
    std::unique_ptr<Coordinator> connection_;
};

class StoreContract : public ::testing::TestWithParam<std::string> {
protected:
    Caller connect() {
        return Caller{nats_ ? Coordinator::connect({.urls = {nats_->url()}}).value()
                            : local_.connect()};
    }

private:
    LocalCoordination local_;
    std::unique_ptr<coins::Nats> nats_ =
        GetParam() == "Nats" ? std::make_unique<coins::Nats>() : nullptr;
};

INSTANTIATE_TEST_SUITE_P(, StoreContract, ::testing::Values("Local", "Nats"),
                         [](const auto& each) { return each.param; });

TEST_P(StoreContract, ReadsWhatAnotherHasWritten) {
    const base::Buffer largest(Store::max_value_bytes, std::byte{7});
    EXPECT_EQ(connect().ask({.writes = {{"a", largest}, {"b", bytes_of("x")}, {"b", {}}}}).status,
              Status::done);
    EXPECT_TRUE(connect().ask({.reads = {"a", "b", "missing"}}).values ==
                (std::vector<base::Buffer>{largest, {}, {}}));
}

TEST_P(StoreContract, WritesOnlyOverTheExpectedRevision) {
    Caller caller = connect();
    EXPECT_EQ(caller.write("key", "", 5).status, Status::conflict);
    const std::uint64_t first = caller.write("key", "one", 0).revision;
    EXPECT_EQ(caller.write("key", "other", 0).status, Status::conflict);
    EXPECT_GT(caller.write("key", "two", first).revision, first);
    EXPECT_EQ(caller.write("key", "three", first).status, Status::conflict);
    EXPECT_THAT(caller.ask({.reads = {"key"}}).values, ElementsAre(bytes_of("two")));
}

TEST_P(StoreContract, TakesARepeatedWriteForDone) {
    Caller caller = connect();
    const std::uint64_t revision = caller.write("key", "one", 0).revision;
    const Store::Reply again = caller.write("key", "one", 0);
    EXPECT_EQ(again.status, Status::done);
    EXPECT_EQ(again.revision, revision);
}

TEST_P(StoreContract, StopsAtTheFirstConflict) {
    Caller caller = connect();
    EXPECT_EQ(
        caller
            .ask({.writes = {{"a", bytes_of("1")}, {"a", bytes_of("2"), 0}, {"b", bytes_of("3")}}})
            .status,
        Status::conflict);
    EXPECT_THAT(caller.ask({.reads = {"a", "b"}}).values, ElementsAre(bytes_of("1"), IsEmpty()));
}

TEST_P(StoreContract, LetsOneOfEightRacersWin) {
    std::deque<Caller> racers;
    std::vector<Status> outcomes;
    while (racers.size() < 8) {
        racers.push_back(connect());
    }
    for (char name = 'a'; Caller & racer : racers) {
        racer.store().submit(
            [value = bytes_of({&name, 1})] {
                return Store::Request{.writes = {{"key", value, 0}}};
            },
            [&](const Store::Reply& reply) { outcomes.push_back(reply.status); });
        ++name;
    }
    for (std::size_t done = 0; Caller & racer : racers) {
        ++done;
        racer.wait_until([&] { return outcomes.size() == done; });
    }
    EXPECT_EQ(std::ranges::count(outcomes, Status::done), 1);
    EXPECT_EQ(std::ranges::count(outcomes, Status::conflict), 7);
}

TEST_P(StoreContract, WatchesWhatWasThereAndWhatComes) {
    Caller writer = connect();
    writer.write("mesh.old", "1");
    writer.write("data.unwatched", "2");
    Caller watcher = connect();
    watcher.wait_until([&] { return watcher.store().is_current(); });
    ASSERT_EQ(watcher.watched.size(), 1U);
    EXPECT_EQ(watcher.watched["mesh.old"].value, bytes_of("1"));

    const std::uint64_t revision = writer.write("mesh.old", "").revision;
    watcher.wait_until([&] { return watcher.watched["mesh.old"].revision == revision; });
    EXPECT_THAT(watcher.watched["mesh.old"].value, IsEmpty());
}

TEST(NatsStore, SaysWhenNatsIsGoneAndGoesOnOnceItIsBack) {
    coins::Nats nats;
    Caller caller{Coordinator::connect({.urls = {nats.url()}}).value()};
    const std::uint64_t first = caller.write("mesh.key", "one", 0).revision;
    nats.kill();
    const Store::Reply lost = caller.write("mesh.key", "two", first);
    EXPECT_EQ(lost.status, Status::unavailable);
    EXPECT_THAT(lost.why, HasSubstr("NATS"));
    caller.wait_until([&] { return !caller.store().is_current(); });
    EXPECT_EQ(Coordinator::connect({.urls = {nats.url()}}).error().cause, Cause::unreachable);

    nats.start();
    EXPECT_EQ(caller.write("mesh.key", "two", first).status, Status::done);
    caller.wait_until([&] { return caller.watched["mesh.key"].value == bytes_of("two"); });
}

TEST(NatsStore, HoldsUpNoCallWhileNatsIsFrozen) {
    const coins::Nats nats;
    Caller caller{Coordinator::connect({.urls = {nats.url()}}).value()};
    nats.signal(SIGSTOP);
    std::optional<Status> outcome;
    caller.store().submit([] { return Store::Request{.writes = {{"key", bytes_of("1")}}}; },
                          [&](const Store::Reply& reply) { outcome = reply.status; });
    // A call that waited would return only with the write's failure.
    caller.store().poll({}, [](const Store::Entry&) {});
    EXPECT_FALSE(outcome);
    nats.signal(SIGCONT);
    caller.wait_until([&] { return outcome.has_value(); });
}

TEST(NatsStore, GoesOnWhileAnyOneOfThreeNodesIsDown) {
    std::deque<coins::Nats> cluster = coins::start_nats_cluster();
    Caller caller{coins::connect_to(cluster).value()};
    std::uint64_t revision = 0;
    for (coins::Nats& node : cluster) {
        node.kill();
        Store::Reply reply{Status::unavailable};
        for (int tries = 0; tries < 200 && reply.status == Status::unavailable; ++tries) {
            std::this_thread::sleep_for(200ms);
            reply = caller.write("mesh.key", node.url(), revision);
        }
        ASSERT_EQ(reply.status, Status::done) << reply.why;
        revision = reply.revision;
        caller.wait_until([&] { return caller.watched["mesh.key"].revision == revision; });
        node.start();
    }
}

TEST(NatsStore, PresentsAPasswordOrAToken) {
    const coins::Nats with_users{{"--user", "game", "--pass", "right"}};
    EXPECT_TRUE(
        Coordinator::connect({.urls = {with_users.url()}, .user = "game", .password = "right"}));
    const auto wrong =
        Coordinator::connect({.urls = {with_users.url()}, .user = "game", .password = "wrong"});
    EXPECT_EQ(wrong.error().cause, Cause::refused);
    EXPECT_THAT(wrong.error().message, HasSubstr("Authorization"));

    const coins::Nats with_token{{"--auth", "right"}};
    EXPECT_TRUE(Coordinator::connect({.urls = {with_token.url()}, .token = "right"}));
    EXPECT_FALSE(Coordinator::connect({.urls = {with_token.url()}}));
    EXPECT_THAT(Coordinator::connect({.urls = {with_token.url()},
                                      .credentials_file = with_token.folder() / "missing.creds"})
                    .error()
                    .message,
                HasSubstr("missing.creds"));
}

TEST(NatsStore, ChecksCertificatesAndPresentsItsOwn) {
    const coins::Nats plain;
    const auto make_certificate = [&](const std::string& name) {
        const std::string path = plain.folder() / name;
        coins::Process openssl{{"/usr/bin/env", "openssl", "req", "-x509", "-newkey", "ed25519",
                                "-nodes", "-subj", "/CN=" + name, "-addext",
                                "subjectAltName=IP:127.0.0.1", "-keyout", path + ".key", "-out",
                                path + ".pem"}};
        while (!openssl.has_ended()) {
            std::this_thread::sleep_for(1ms);
        }
        return std::pair{path + ".pem", path + ".key"};
    };
    const auto [of_nats, nats_key] = make_certificate("nats");
    const auto [of_game, game_key] = make_certificate("game");
    const coins::Nats nats{
        {"--tlsverify", "--tlscert", of_nats, "--tlskey", nats_key, "--tlscacert", of_game}};
    NatsSettings settings{.urls = {nats.url()},
                          .ca_file = of_nats,
                          .certificate_file = of_game,
                          .key_file = game_key};
    EXPECT_EQ(Caller{Coordinator::connect(settings).value()}.write("key", "one").status,
              Status::done);

    EXPECT_FALSE(Coordinator::connect({.urls = {nats.url()}, .ca_file = of_nats}));
    EXPECT_FALSE(Coordinator::connect({.urls = {plain.url()}, .ca_file = of_nats}));
    EXPECT_FALSE(Coordinator::connect({.urls = {"tls" + plain.url().substr(4)}}));
    settings.ca_file = of_game;
    EXPECT_EQ(Coordinator::connect(settings).error().cause, Cause::bad_certificate);
}

} // namespace
} // namespace entangle::test
