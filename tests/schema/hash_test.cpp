#include "support/match.hpp"

#include <glm/gtc/quaternion.hpp>

#include <set>

namespace entangle::test {
namespace {

/// Every choice that both sides must agree on, with a name for each to be varied by.
struct Layout {
    std::uint32_t id = 1;
    float step = 0.01F;
    int most = 100;
    std::size_t length = 16;
    bool owner_only = false;
    bool predicted = false;
    std::uint32_t version = 1;
    bool updated = true;
    bool ordered = true;
    int strongest = 1;
    std::uint32_t serializer = 1;
    std::uint32_t tick_rate = 60;
    std::uint32_t meaning = 1;

    [[nodiscard]] Schema build() const {
        return schema_of([this](SchemaBuilder& types) { describe(types); });
    }

    void describe(SchemaBuilder& types) const {
        types.tick_rate(tick_rate);
        auto velocity = types.component<Velocity>(id, "Velocity")
                            .field("value", &Velocity::value, precision(step));
        auto health =
            types.component<Health>(2, "Health").field("points", &Health::points, range(0, most));
        health.version(meaning);
        types.component<Ammo>(3, "Ammo").serializer(
            serializer, 4, [](const Ammo&, std::vector<std::byte>&) {},
            [](Ammo&, Bytes) { return true; });
        auto label =
            types.message<Label>(1, "Label").field("text", &Label::text, max_length(length));
        types.input<Controls>(1, "Controls").field("run", &Controls::run, range(-1, strongest));
        auto crate = types.archetype(Kind::crate, "Crate", {.version = version});
        updated ? crate.updates<Health>() : crate.at_spawn<Health>();
        if (predicted) {
            velocity.predicted();
        }
        if (owner_only) {
            health.owner_only();
        }
        if (!ordered) {
            label.unordered();
        }
    }
};

/// Each way to differ, and the words that a refusal must have for it.
std::vector<std::pair<Layout, std::string_view>> variations() {
    return {{{.id = 9}, "Velocity"},          {{.step = 0.02F}, "Velocity.value"},
            {{.most = 101}, "Health.points"}, {{.length = 17}, "Label.text"},
            {{.owner_only = true}, "Health"}, {{.predicted = true}, "Velocity"},
            {{.version = 2}, "Crate"},        {{.updated = false}, "Crate"},
            {{.ordered = false}, "Label"},    {{.strongest = 2}, "Controls.run"},
            {{.serializer = 2}, "Ammo"},      {{.tick_rate = 30}, "tick rate"},
            {{.meaning = 2}, "Health"}};
}

TEST(SchemaHash, CoversEveryChoiceOfLayout) {
    std::set<std::uint64_t> hashes{Layout{}.build().hash()};
    for (const auto& [layout, words] : variations()) {
        EXPECT_TRUE(hashes.insert(layout.build().hash()).second) << words;
    }
}

TEST(SchemaHash, CoversEveryKindOfFieldAndEveryOption) {
    struct Mix {
        bool flag = false;
        float real = 0;
        double precise = 0;
        glm::quat turn{1, {0, 0, 0}};
        entt::entity entity = entt::null;
        std::optional<bool> maybe;
        std::array<bool, 1> fixed{};
        std::vector<float> list;
    };
    std::set<std::uint64_t> hashes;
    const auto is_new = [&](const std::function<void(SchemaBuilder&)>& describe) {
        return hashes.insert(schema_of(describe).hash()).second;
    };
    const auto field_is_new = [&](auto member, auto... options) {
        return is_new([&](SchemaBuilder& types) {
            types.component<Mix>(1, "Mix").field("field", member, options...);
        });
    };
    EXPECT_TRUE(field_is_new(&Mix::flag));
    EXPECT_TRUE(field_is_new(&Mix::real));
    EXPECT_TRUE(field_is_new(&Mix::precise));
    EXPECT_TRUE(field_is_new(&Mix::entity));
    EXPECT_TRUE(field_is_new(&Mix::maybe));
    EXPECT_TRUE(field_is_new(&Mix::fixed));
    for (const unsigned size : {8U, 9U}) {
        EXPECT_TRUE(field_is_new(&Mix::real, angle(size)));
        EXPECT_TRUE(field_is_new(&Mix::real, precision(1), range(0, size)));
        EXPECT_TRUE(field_is_new(&Mix::turn, rotation(size)));
        EXPECT_TRUE(field_is_new(&Mix::list, max_size(size)));
        EXPECT_TRUE(field_is_new(&Mix::list, max_size(8), angle(size)));
        EXPECT_TRUE(is_new([&](SchemaBuilder& types) { types.archetype(size, "Crate"); }));
        EXPECT_TRUE(is_new([&](SchemaBuilder& types) { types.message<Shield>(size, "Shield"); }));
    }
    using Component = ComponentBuilder<Mix>;
    for (const auto option : {&Component::interpolated, &Component::except_owner,
                              &Component::sent_once, &Component::waits_for_references}) {
        EXPECT_TRUE(is_new([&](SchemaBuilder& types) {
            (types.component<Mix>(1, "Mix").field("field", &Mix::entity).*option)();
        }));
    }
    using Message = MessageBuilder<Shield>;
    for (const auto option : {&Message::unordered, &Message::unreliable, &Message::on_timeline}) {
        EXPECT_TRUE(
            is_new([&](SchemaBuilder& types) { (types.message<Shield>(8, "Shield").*option)(); }));
    }
    for (const bool choice : {false, true}) {
        EXPECT_TRUE(is_new([&](SchemaBuilder& types) {
            auto input = types.input<Mix>(1, "Mix").field("flag", &Mix::flag);
            choice ? input.never_repeated() : input;
        }));
        EXPECT_TRUE(is_new([&](SchemaBuilder& types) {
            Component mix = types.component<Mix>(1, "Mix");
            choice ? mix.field("flag", &Mix::flag).field("real", &Mix::real)
                   : mix.field("real", &Mix::real).field("flag", &Mix::flag);
        }));
        EXPECT_TRUE(is_new([&](SchemaBuilder& types) {
            choice ? types.singleton<Mix>(2, "Mix").field("flag", &Mix::flag)
                   : types.component<Mix>(2, "Mix").field("flag", &Mix::flag);
        }));
        EXPECT_TRUE(is_new([&](SchemaBuilder& types) {
            types.component<Shield>(1, "Shield");
            ArchetypeBuilder crate = types.archetype(1, "Crate");
            choice ? crate.may_have<Shield>() : crate.updates<Shield>();
        }));
        EXPECT_TRUE(is_new([&](SchemaBuilder& types) {
            types.archetype(1, "Crate", {.freeze_out_of_view = choice});
        }));
    }
}

TEST(SchemaHash, ARefusalNamesTheDifferingTypeAndField) {
    for (const auto& [layout, words] : variations()) {
        Match match{{}, Layout{}.build()};
        match.crate();
        const Guest& guest = match.connect({}, {}, layout.build());
        match.run(60);
        EXPECT_TRUE(guest.events.ended(Cause::schema_mismatch, words)) << words;
        EXPECT_THAT(guest.events.kinds(), ElementsAre(On::disconnected));
        EXPECT_EQ(guest.count(Kind::crate), 0U);
        EXPECT_THAT(match.server.clients(), IsEmpty());
    }
}

TEST(SchemaHash, TheDifferenceIsNamedOverALossyLinkOfSmallDatagrams) {
    Match match{{}, game_schema(), 128};
    const Schema wider = game_schema([](SchemaBuilder& types) {
        types.component<Trail>(100, "Trail").field("length", &Trail::length);
    });
    const Guest& guest = match.connect(LinkFaults::symmetric(50ms, 0.3), {}, wider);
    match.run(600);
    EXPECT_TRUE(guest.events.ended(Cause::schema_mismatch, "Trail"));
}

TEST(SchemaHash, OnlyAnAdmittedClientLearnsTheDifference) {
    Match match{{.manual_admission = true}, Layout{}.build()};
    const Guest& guest = match.connect({}, {}, Layout{.most = 7}.build());
    match.run(30);
    EXPECT_EQ(guest.client.state(), ClientState::connecting);
    ASSERT_TRUE(match.server.admit(match.events.only(On::join_requested).client));
    match.run(30);
    EXPECT_TRUE(guest.events.ended(Cause::schema_mismatch, "Health.points"));
    EXPECT_TRUE(match.events.ended(Cause::schema_mismatch));
}

TEST(SchemaHash, NamesAndOrderAffectNeitherTheHashNorTheWire) {
    const Schema one = schema_of([](SchemaBuilder& types) {
        types.component<Health>(1, "Health").field("points", &Health::points);
        types.component<Skin>(2, "Skin").field("number", &Skin::number, range(0, 9));
        types.archetype(Kind::crate, "Crate").updates<Health, Skin>();
        types.archetype(Kind::extra, "Extra");
    });
    const Schema other = schema_of([](SchemaBuilder& types) {
        types.archetype(Kind::extra, "A");
        types.archetype(Kind::crate, "B").updates<Skin, Health>();
        types.component<Skin>(2, "C").field("d", &Skin::number, range(0, 9));
        types.component<Health>(1, "E").field("f", &Health::points);
    });
    EXPECT_EQ(one.hash(), other.hash());

    Match match{{}, one};
    const entt::entity crate = make(match.server, Kind::crate, Health{70}, Skin{3});
    const Guest& guest = match.connect({}, {}, other);
    match.run(10);
    EXPECT_EQ(guest.health(crate), 70);
    EXPECT_EQ(guest.get<Skin>(crate).number, 3);
}

TEST(SchemaHash, LeavesOutWhatIsLocal) {
    const Schema with_local_parts = game_schema([](SchemaBuilder& types) {
        types.local_archetype(Kind::extra, "Brain").updates<Health>();
        types.recipe(Kind::crate, [](entt::handle, Role) { return Result<>{}; });
        types.rolls_back<Trail>();
        types.saved<Words>(100, "Words").field("number", &Words::number).formerly("count");
    });
    EXPECT_EQ(with_local_parts.hash(), game_schema().hash());
}

} // namespace
} // namespace entangle::test
