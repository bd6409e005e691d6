// Breaks the rules of docs/architecture.md on purpose, so that none of their checks can go missing.

#include "diagnostics/validate.hpp"
#include "server/server_host.hpp"
#include "support/pair.hpp"

namespace entangle::test {
namespace {

struct BrokenRuleDeathTest : ::testing::Test, Pair {
    void SetUp() override {
        if (!base::assertions_on) {
            GTEST_SKIP() << "assertions are off in this build";
        }
        join();
        crate = make(server, Kind::crate);
        for (int tick = 0; tick < 80; ++tick) {
            registry.get<Health>(crate).points = tick;
            run();
        }
    }

    [[nodiscard]] server::EntityIndex index() const { return host.history.index_of(crate); }

    detail::ServerHost& host = detail::host_of(server);
    entt::entity crate = nobody;
};

TEST_F(BrokenRuleDeathTest, APacketThatOnlyTheConnectionHearsOf) {
    host.sessions.all()[0]->connection.end_packet(10, now);
    EXPECT_DEATH_IF_SUPPORTED(update_server(), "recorded once in its scope");
}

TEST_F(BrokenRuleDeathTest, ABaselineThatDiffersBetweenTheEnds) {
    diagnostics::validate(server, client);
    const server::Row& row = host.history.row(index());
    ++*const_cast<wire::Lane*>(host.history.lanes_at(row, host.history.newest() - 2));
    EXPECT_DEATH_IF_SUPPORTED(diagnostics::validate(server, client),
                              "the same lanes in each baseline");
}

TEST_F(BrokenRuleDeathTest, ARowWrittenOutsideASnapshot) {
    const std::array<wire::Lane, 1> lanes{12'345};
    const auto formats = std::span{host.history.row(index()).layout->lanes}.first(1);
    EXPECT_DEATH_IF_SUPPORTED(
        host.history.write_lanes(index(), 0, formats, lanes.data(), server::Concern::all),
        "before it is written");
}

TEST_F(BrokenRuleDeathTest, ARowReadBeforeTheWindow) {
    const server::SnapshotNumber forgotten = host.history.newest() - 70;
    EXPECT_DEATH_IF_SUPPORTED(
        static_cast<void>(host.history.lanes_at(host.history.row(index()), forgotten)),
        "a snapshot that the history knows");
}

TEST_F(BrokenRuleDeathTest, ALayoutThatNoSweepKnowsOf) {
    const schema::Layouts layouts{host.history.catalog()};
    EXPECT_DEATH_IF_SUPPORTED(layouts.validate({host.history.row(index()).layout}),
                              "listed for the sweep");
}

TEST_F(BrokenRuleDeathTest, PacketsSentBeforeTheyAreWritten) {
    host.capture.take_snapshot(false);
    EXPECT_DEATH_IF_SUPPORTED(host.sender.send(host.transport), "after they are written");
}

} // namespace
} // namespace entangle::test
