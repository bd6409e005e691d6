#include "support/match.hpp"

#include <glm/gtc/quaternion.hpp>

#include <limits>

namespace {

/// A game's own vector type.
struct Point {
    float east = 0;
    float north = 0;
    float up = 0;
};

} // namespace

template <>
struct entangle::Adapter<Point> {
    static auto parts(Point& point) { return std::tie(point.east, point.north, point.up); }
};

namespace entangle::test {
namespace {

enum class Team : std::uint8_t { red, green, blue };

struct Slot {
    std::uint8_t item = 0;
    std::string name;
    bool operator==(const Slot&) const = default;
};

/// Fields that arrive unchanged.
struct Exact {
    bool flag = false;
    std::int8_t small = 0;
    std::int64_t wide = 0;
    std::uint64_t huge = 0;
    Team team{};
    float real = 0;
    double precise = 0;
    Slot nested;
    std::optional<int> maybe;
    std::array<std::uint16_t, 3> fixed{};
    std::vector<Slot> list;
    bool operator==(const Exact&) const = default;
};

struct Rounded {
    int before = 0;
    float length = 0;
    float heading = 0;
    glm::vec2 flat{};
    Point own;
    glm::quat turn{1, {0, 0, 0}};
    int percent = 0;
    std::string word;
    int after = 0;
    int unlisted = 0;
};

struct Digits {
    std::string text;
};

void describe_exact(SchemaBuilder& types) {
    types.structure<Slot>("Slot")
        .field("item", &Slot::item)
        .field("name", &Slot::name, max_length(8));
    types.component<Exact>(100, "Exact")
        .field("flag", &Exact::flag)
        .field("small", &Exact::small, range(-5, 5))
        .field("wide", &Exact::wide)
        .field("huge", &Exact::huge)
        .field("team", &Exact::team, range(Team::red, Team::blue))
        .field("real", &Exact::real)
        .field("precise", &Exact::precise)
        .field("nested", &Exact::nested)
        .field("maybe", &Exact::maybe)
        .field("fixed", &Exact::fixed)
        .field("list", &Exact::list, max_size(4));
    types.archetype(Kind::extra, "Extra").updates<Exact>();
}

void describe_rounded(SchemaBuilder& types) {
    types.component<Rounded>(100, "Rounded")
        .field("before", &Rounded::before)
        .field("length", &Rounded::length, precision(0.25F), range(-10, 10))
        .field("heading", &Rounded::heading, angle(10))
        .field("flat", &Rounded::flat, precision(0.5F))
        .field("own", &Rounded::own, precision(0.5F))
        .field("turn", &Rounded::turn, rotation(12))
        .field("percent", &Rounded::percent, range(0, 100))
        .field("word", &Rounded::word, max_length(4))
        .field("after", &Rounded::after);
    types.archetype(Kind::extra, "Extra").updates<Rounded>();
}

void describe_digits(SchemaBuilder& types) {
    const auto write = [](const Digits& digits, std::vector<std::byte>& out) {
        for (const char digit : digits.text) {
            out.push_back(static_cast<std::byte>(digit - '0'));
        }
    };
    const auto read = [](Digits& digits, Bytes in) {
        digits.text.clear();
        for (const std::byte digit : in) {
            digits.text += std::to_string(static_cast<int>(digit));
        }
        return digits.text.size() == in.size();
    };
    types.component<Digits>(100, "Digits").serializer(1, 8, write, read);
    types.archetype(Kind::extra, "Extra").updates<Digits>();
}

/// Sends values of one component, each as an update to the last.
template <typename Component>
struct Courier {
    explicit Courier(void (*describe)(SchemaBuilder&))
        : match{{.on_warning = [this](std::string_view text) { log += text; }},
                schema_of(describe)} {}

    Component carry(const Component& value) {
        match.registry.template get<Component>(entity) = value;
        EXPECT_TRUE(match.catch_up());
        return guest.template get<Component>(entity);
    }

    std::string log;
    Match match;
    entt::entity entity = make(match.server, Kind::extra);
    Guest& guest = match.join();
};

template <typename T>
using Limits = std::numeric_limits<T>;

Exact extremes() {
    return {true,
            -5,
            Limits<std::int64_t>::min(),
            Limits<std::uint64_t>::max(),
            Team::blue,
            Limits<float>::denorm_min(),
            Limits<double>::lowest(),
            {255, "12345678"},
            -7,
            {1, 0, 65535},
            {{1, "a"}, {2, ""}, {3, std::string{"\0\xff", 2}}, {4, "d"}}};
}

TEST(Fields, ExactKindsArriveUnchangedInASpawn) {
    Match match{{}, schema_of(describe_exact)};
    const entt::entity entity = make(match.server, Kind::extra, extremes());
    EXPECT_EQ(match.join().get<Exact>(entity), extremes());
}

TEST(Fields, ExactKindsArriveUnchangedInUpdates) {
    Courier<Exact> courier{describe_exact};
    const Exact opposite{.small = 5, .wide = Limits<std::int64_t>::max(), .list = {{9, "z"}}};
    for (const Exact& value : {extremes(), opposite, extremes(), Exact{}}) {
        EXPECT_EQ(courier.carry(value), value);
    }
    EXPECT_EQ(courier.match.server.statistics().values_clamped, 0U);
}

TEST(Fields, QuantisedKindsArriveAtTheNearestStep) {
    const Rounded got = Courier<Rounded>{describe_rounded}.carry(
        {.length = 1.13F, .flat = {0.7F, -0.8F}, .own = {1.2F, 2.3F, -3.4F}});
    EXPECT_EQ(got.length, 1.25F);
    EXPECT_EQ(got.flat, glm::vec2(0.5F, -1));
    EXPECT_EQ(glm::vec3(got.own.east, got.own.north, got.own.up), glm::vec3(1, 2.5F, -3.5F));
}

TEST(Fields, AnglesWrapIntoOneTurn) {
    Courier<Rounded> courier{describe_rounded};
    const float turn = glm::two_pi<float>();
    EXPECT_NEAR(courier.carry({.heading = 1 + 3 * turn}).heading, 1, turn / 2048);
    EXPECT_NEAR(courier.carry({.heading = 4}).heading, 4 - turn, turn / 2048);
    EXPECT_EQ(courier.match.server.statistics().values_clamped, 0U);
}

TEST(Fields, RotationsKeepTheirDirection) {
    Courier<Rounded> courier{describe_rounded};
    for (const glm::vec3 axis : {glm::vec3{1, 0, 0}, {0, -1, 0}, {0, 0.6F, 0.8F}}) {
        for (const float radians : {0.3F, 3.1F, 5.5F}) {
            const glm::quat turn = glm::angleAxis(radians, axis);
            EXPECT_NEAR(std::abs(glm::dot(courier.carry({.turn = turn}).turn, turn)), 1, 1e-5);
        }
    }
}

TEST(Fields, UnlistedMembersStayLocal) {
    Courier<Rounded> courier{describe_rounded};
    courier.guest.get<Rounded>(courier.entity).unlisted = 1;
    EXPECT_EQ(courier.carry({.after = 5, .unlisted = 2}).unlisted, 1);
}

TEST(Fields, ValuesThatDoNotFitAreClampedReportedAndHarmNoNeighbour) {
    Courier<Rounded> courier{describe_rounded};
    const float infinity = Limits<float>::infinity();
    const float nan = Limits<float>::quiet_NaN();
    for (const auto& [sent, expected] : {std::pair{infinity, 10.0F}, {nan, 0}, {-11, -10}}) {
        const Rounded got = courier.carry({.before = 1,
                                           .length = sent,
                                           .heading = nan,
                                           .turn = {nan, 0, 0, 0},
                                           .percent = 101,
                                           .word = "too long",
                                           .after = 2});
        EXPECT_EQ(got.length, expected);
        EXPECT_EQ(got.heading, 0);
        EXPECT_NEAR(glm::length(got.turn), 1, 1e-3);
        EXPECT_EQ(got.percent, 100);
        EXPECT_EQ(got.word, "too ");
        EXPECT_EQ(got.before, 1);
        EXPECT_EQ(got.after, 2);
    }
    EXPECT_GE(courier.match.server.statistics().values_clamped, 7U);
    EXPECT_THAT(courier.log, HasSubstr("Rounded.percent"));
    EXPECT_THAT(courier.log, HasSubstr("Rounded.length"));
    EXPECT_EQ(courier.log.find("Rounded.length"), courier.log.rfind("Rounded.length"));
}

TEST(Fields, ExactKindsThatDoNotFitAreReplacedAndReportedToo) {
    Courier<Exact> courier{describe_exact};
    const Exact got = courier.carry({.small = -6,
                                     .team = Team{7},
                                     .real = Limits<float>::quiet_NaN(),
                                     .precise = -Limits<double>::infinity(),
                                     .maybe = 3,
                                     .list = std::vector<Slot>(5)});
    EXPECT_EQ(got, (Exact{.small = -5,
                          .team = Team::blue,
                          .precise = Limits<double>::lowest(),
                          .maybe = 3,
                          .list = std::vector<Slot>(4)}));
    for (const std::string field : {"small", "team", "real", "precise", "list"}) {
        EXPECT_THAT(courier.log, HasSubstr("Exact." + field));
    }
}

TEST(Fields, AMessageWithANumberThatDoesNotFitIsRefusedAtTheCall) {
    Match match{{}, game_schema([](SchemaBuilder& types) {
                    types.message<Trail>(100, "Trail").field("length", &Trail::length, range(0, 9));
                })};
    const Guest& guest = match.join();
    EXPECT_TRUE(fails(match.server.send(guest.id(), Trail{10}), Cause::limit_exceeded, "length"));
    EXPECT_TRUE(fails(guest.client.send(Trail{-1}), Cause::limit_exceeded, "Trail.length"));
}

TEST(Fields, AnInputThatDoesNotFitIsClampedAndReportedOnTheSideThatGaveIt) {
    std::vector<std::string> server_log;
    std::vector<std::string> client_log;
    const auto into = [](std::vector<std::string>& lines) {
        return [&lines](std::string_view text) { lines.emplace_back(text); };
    };
    Match match{{.on_warning = into(server_log)}};
    const Guest& guest = match.join({}, {.on_warning = into(client_log)});
    const entt::entity pawn = match.pawn(guest);
    const entt::entity bot = match.place(0, Kind::pawn);
    for (int tick = 0; tick < 10; ++tick) {
        guest.drive(pawn, {.run = 5});
        ASSERT_TRUE(match.server.set_input(bot, Controls{.run = -5}));
        match.run();
    }
    EXPECT_EQ(match.registry.get<Controls>(pawn).run, 1);
    EXPECT_EQ(match.registry.get<Controls>(bot).run, -1);
    EXPECT_EQ(match.server.statistics().values_clamped, 10U);
    EXPECT_THAT(server_log, ElementsAre(HasSubstr("Controls.run")));
    EXPECT_THAT(client_log, ElementsAre(HasSubstr("Controls.run")));
}

TEST(Fields, ASpawnPastABoundIsRefusedAtTheCall) {
    Match match{{}, schema_of(describe_exact)};
    EXPECT_TRUE(fails(match.server.spawn(Kind::extra, Exact{.nested = {0, "123456789"}}),
                      Cause::limit_exceeded, "max_length"));
    EXPECT_TRUE(fails(match.server.spawn(Kind::extra, Exact{.list = std::vector<Slot>(5)}),
                      Cause::limit_exceeded, "max_size"));
    match.run();
    EXPECT_TRUE(match.server.entities(Kind::extra).empty());
}

TEST(Fields, ATypeCanBringItsOwnSerializer) {
    Courier<Digits> courier{describe_digits};
    EXPECT_EQ(courier.carry({"31415926"}).text, "31415926");
    EXPECT_EQ(courier.carry({"27"}).text, "27");
    EXPECT_TRUE(fails(courier.match.server.spawn(Kind::extra, Digits{"123456789"}),
                      Cause::limit_exceeded, "Digits"));
}

} // namespace
} // namespace entangle::test
