#include "transports/udp/loopback.hpp"

#include <entangle/ticket.hpp>

namespace entangle::test {
namespace {

using namespace std::chrono_literals;
using ::testing::ElementsAreArray;

class Tickets : public ::testing::Test {
protected:
    [[nodiscard]] std::vector<std::byte> issue(std::chrono::seconds life = 30s) const {
        return *issue_ticket(key, bytes_of("account 7"), noon + life);
    }

    std::chrono::sys_seconds noon{1'800'000'000s};
    TicketKey key{std::vector(32, std::byte{7}), "match 1"};
    TicketChecker checker{key, {.max_remembered = 2}};
};

TEST_F(Tickets, EachYieldsItsPayloadOnce) {
    const auto ticket = issue();
    EXPECT_THAT(*checker.redeem(ticket, noon), ElementsAreArray(bytes_of("account 7")));
    EXPECT_THAT(checker.redeem(ticket, noon).error(), is_error(Cause::refused, "used"));
    EXPECT_TRUE(checker.redeem(issue(), noon));
}

TEST_F(Tickets, OneMadeElsewhereToTheDocumentedFormatIsAccepted) {
    using namespace std::string_view_literals;
    // Signed with Python's hmac module.
    const auto ticket = "\x01\x00\x00\x00\x00\x6b\x49\xd2\x1e"
                        "0123456789abcdef"
                        "account 7"
                        "\x86\x2c\x18\xde\x13\x2f\xfb\x01\xc8\x63\x76\xb4\x7c\x33\x33\xce"
                        "\xb3\xe9\xd1\x5a\x34\x69\x59\x22\x17\x75\x75\xdc\xe6\x00\xb5\xa2"sv;
    EXPECT_THAT(*checker.redeem(bytes_of(ticket), noon), ElementsAreArray(bytes_of("account 7")));
}

TEST_F(Tickets, TheyExpireOnTime) {
    EXPECT_TRUE(checker.redeem(issue(), noon + 29s));
    EXPECT_THAT(checker.redeem(issue(), noon + 30s).error(), is_error(Cause::refused, "expired"));
}

TEST_F(Tickets, AnyChangeOrTruncationIsRefusedAndUsesNothingUp) {
    const auto ticket = issue();
    for (std::size_t index = 0; index < ticket.size(); ++index) {
        auto changed = ticket;
        changed[index] ^= std::byte{1};
        EXPECT_EQ(checker.redeem(changed, noon).error().cause,
                  index == 0 ? Cause::version_mismatch : Cause::bad_data);
        EXPECT_EQ(checker.redeem(Bytes{ticket}.first(index), noon).error().cause, Cause::bad_data);
    }
    EXPECT_TRUE(checker.redeem(ticket, noon));
}

TEST_F(Tickets, AnotherSecretOrAudienceRefusesThem) {
    EXPECT_FALSE(TicketChecker({key.secret, "match 2"}).redeem(issue(), noon));
    EXPECT_FALSE(
        TicketChecker({std::vector(32, std::byte{8}), key.audience}).redeem(issue(), noon));
}

TEST_F(Tickets, AShortSecretIsRefused) {
    key.secret.pop_back();
    EXPECT_THAT(issue_ticket(key, {}, noon).error(), is_error(Cause::invalid_argument, "32 bytes"));
}

TEST_F(Tickets, AFullMemoryRefusesUntilSomeExpire) {
    EXPECT_TRUE(checker.redeem(issue(10s), noon));
    EXPECT_TRUE(checker.redeem(issue(), noon));
    const auto third = issue();
    EXPECT_THAT(checker.redeem(third, noon).error(),
                is_error(Cause::limit_exceeded, "max_remembered"));
    EXPECT_TRUE(checker.redeem(third, noon + 10s));
}

TEST_F(Tickets, AClockThatGoesBackRevivesNone) {
    const auto ticket = issue(10s);
    EXPECT_TRUE(checker.redeem(ticket, noon));
    EXPECT_TRUE(checker.redeem(issue(), noon + 20s));
    EXPECT_FALSE(checker.redeem(ticket, noon));
}

} // namespace
} // namespace entangle::test
