#include "schema/value/codec.hpp"
#include "server/history/stored_parcel.hpp"
#include "support/heap.hpp"
#include "support/observer.hpp"
#include "support/stash.hpp"

namespace entangle::test {
namespace {

using protocol::ParcelForm;

struct Parcels : ::testing::Test {
    [[nodiscard]] const schema::Type& type_named(std::string_view name) const {
        return *std::ranges::find(detail::catalog_of(types).components, name, &schema::Type::name);
    }
    [[nodiscard]] const schema::Node& field(std::string_view name) const {
        return *std::ranges::find_if(type.parcels, [&](const schema::Node& node) {
            return type.field_name(node.path) == name;
        });
    }

    schema::Value encode(const schema::Node& node, const Stash& stash) {
        schema::Value value;
        codec.encode(node, &stash, value, [](entt::entity entity) {
            return NetRef{NetId{entt::to_integral(entity) + 1}, Epoch::first};
        });
        return value;
    }

    /// Whether the bits are taken for a parcel of snapshot 2, by a client that has `held`.
    bool accepts(const schema::Node& node, ParcelForm form, const wire::BitWriter& bits,
                 const schema::Value& held = {}) {
        wire::BitReader in{bits.bytes()};
        const std::int64_t before = heap_in_use();
        const auto parcel = reader.check(node, form, in, 2, {&held, 1});
        EXPECT_LT(heap_in_use() - before, 2000) << "the check has made a value";
        EXPECT_TRUE(!parcel || reader.make(*parcel, bits.bytes(), read));
        return !in.failed();
    }

    /// An edit of snapshot 2 that replaces some bits by so many zeros.
    static wire::BitWriter edit_of(protocol::Replacement replacement) {
        wire::BitWriter out;
        protocol::put_edit_date(out, 2, 0, 2);
        put_replacements(out, std::array{replacement}, true,
                         [&](std::size_t count) { out.put(0, static_cast<unsigned>(count)); });
        out.flag(false);
        return out;
    }

    Schema types = stash_schema();
    const schema::Type& type = type_named("Stash");
    schema::Codec codec;
    protocol::ParcelReader reader;
    schema::Value read;
};

TEST_F(Parcels, EveryFormGivesTheValueFromAnyBaselineAndAnyLaterValue) {
    const std::array entities{entt::entity{1}, entt::entity{2}, entt::entity{5}, entt::entity{900}};
    std::set<ParcelForm> forms;
    for (const schema::Node& node : type.parcels) {
        std::mt19937 random{7};
        Stash stash;
        server::StoredParcel stored;
        server::ValueDiffer differ;
        std::vector<schema::Value> past(1);
        for (std::uint32_t now = 1; now < 300; ++now) {
            for (auto count = random() % 16; count > 0; --count) {
                rummage(stash, entities, random);
            }
            past.push_back(encode(node, stash));
            if (now == 1 || past.back() != stored.value()) {
                stored.change(node, past.back(), now, differ);
            }
            const auto baseline =
                static_cast<std::uint32_t>(now - 1 - random() % std::min(now, 12U));
            const auto held = static_cast<std::uint32_t>(baseline + random() % (now - baseline));
            if (stored.changed() > baseline) {
                wire::BitWriter out;
                stored.write(out, node, baseline, now, std::identity{});
                wire::BitReader in{out.bytes()};
                const ParcelForm form = *forms.insert(protocol::get_form(in, node)).first;
                const auto parcel = reader.check(node, form, in, now, {&past[held], held});
                ASSERT_TRUE(!parcel || reader.make(*parcel, out.bytes(), read));
                ASSERT_TRUE(in.finished() && (parcel ? read : past[held]) == past.back())
                    << type.field_name(node.path) << " at " << now;
            }
        }
    }
    EXPECT_EQ(forms.size(), 3U);
}

TEST_F(Parcels, AnEditOutOfRangeIsRefusedBeforeAnyValueIsMade) {
    const schema::Node& wares = field("wares");
    const schema::Value held = encode(wares, {.wares = std::vector<Ware>(4000, {1, 2, 3})});
    const std::size_t size = held.bits.size();
    EXPECT_FALSE(accepts(wares, ParcelForm::edits, edit_of({size - 31, 32, 32}), held));
    EXPECT_FALSE(accepts(wares, ParcelForm::edits, edit_of({size + 1, 0, 32}), held));
    // One that is in range, but leaves an element more than the length says.
    EXPECT_FALSE(accepts(wares, ParcelForm::edits, edit_of({size, 0, 32}), held));
    EXPECT_TRUE(accepts(wares, ParcelForm::edits, edit_of({size - 32, 32, 32}), held));
}

struct Choice {
    std::variant<bool, std::uint8_t, std::uint16_t> value;
};

TEST_F(Parcels, AnUnknownAlternativeIsRefused) {
    const Schema three = schema_of([](SchemaBuilder& builder) {
        builder.message<Choice>(1, "Choice").field("value", &Choice::value);
    });
    for (const unsigned alternative : {0U, 1U, 2U, 3U}) {
        wire::BitWriter out;
        out.put(alternative, 2);
        out.put(0, 16);
        EXPECT_EQ(accepts(detail::catalog_of(three).messages[0].root, ParcelForm::plain, out),
                  alternative < 3);
    }
}

TEST_F(Parcels, ARepeatedKeyIsRefusedInPackedFormBeforeAnyValueIsMade) {
    const auto packed = [](const schema::Node& node, const schema::Value& value) {
        wire::BitWriter out;
        protocol::put_packed(out, node, value.bits);
        schema::put_refs(out, value.refs, std::identity{});
        return out;
    };
    const schema::Node& explored = field("explored");
    schema::Value tiles = encode(explored, {.explored = {{0, 0}, {0, 1}, {0, 2}}});
    const wire::BitWriter sound_tiles = packed(explored, tiles);
    tiles.bits.truncate(tiles.bits.size() - 16);
    tiles.bits.put(1, 16);
    EXPECT_FALSE(accepts(explored, ParcelForm::packed, packed(explored, tiles)));

    const schema::Node& grudges = field("grudges");
    schema::Value named = encode(
        grudges, {.grudges = {{entt::entity{1}, 0}, {entt::entity{2}, 0}, {entt::entity{3}, 0}}});
    const wire::BitWriter sound_names = packed(grudges, named);
    named.refs[2] = named.refs[1];
    EXPECT_FALSE(accepts(grudges, ParcelForm::packed, packed(grudges, named)));

    EXPECT_TRUE(accepts(explored, ParcelForm::packed, sound_tiles));
    EXPECT_TRUE(accepts(grudges, ParcelForm::packed, sound_names));
}

TEST_F(Parcels, AnEditIsRefusedExactlyIfTheValueThatItWouldMakeIsUnsound) {
    const std::array entities{entt::entity{1}, entt::entity{2}, entt::entity{5}, entt::entity{900}};
    std::mt19937 random{3};
    std::array<int, 2> verdicts{};
    Stash stash;
    for (int round = 0; round < 4000; ++round) {
        rummage(stash, entities, random);
        const schema::Node& node = type.parcels[random() % type.parcels.size()];
        const schema::Value held = encode(node, stash);
        const auto within = [&](std::size_t size, std::size_t most) {
            const std::size_t count = random() % (std::min(size, most) + 1);
            return std::array{protocol::Replacement{random() % (size - count + 1), count, count}};
        };
        wire::BitWriter out;
        protocol::put_edit_date(out, 2, 0, 2);
        put_replacements(out, within(held.bits.size(), 20), true, [&](std::size_t count) {
            out.put(random() % (1U << count), static_cast<unsigned>(count));
        });
        if (node.has_references()) {
            put_replacements(out, within(held.refs.size(), 1), false, [&](std::size_t count) {
                schema::put_refs(out, std::span{held.refs}.first(count), std::identity{});
            });
        }
        out.flag(false);

        protocol::EditReader edits;
        wire::BitReader in{out.bytes()};
        ASSERT_TRUE(edits.read(node, in, 2, {&held, 1}));
        schema::Value made;
        edits.apply(held, in, made);
        const bool is_sound = codec.is_sound(node, made);
        ASSERT_EQ(accepts(node, ParcelForm::edits, out, held), is_sound) << round;
        ASSERT_TRUE(!is_sound || read == made);
        ++verdicts.at(is_sound ? 1 : 0);
    }
    EXPECT_THAT(verdicts, Each(::testing::Gt(400)));
}

TEST_F(Parcels, ARepeatedKeyIsRefusedWholeOrAsAnEdit) {
    const schema::Node& explored = field("explored");
    const schema::Value sound = encode(explored, {.explored = {{0, 0}, {0, 1}}});
    wire::BitWriter twice = sound.bits;
    twice.truncate(twice.size() - 32);
    twice.append(sound.bits.bytes(), twice.size() - 32, 32);
    EXPECT_TRUE(accepts(explored, ParcelForm::plain, sound.bits));
    EXPECT_FALSE(accepts(explored, ParcelForm::plain, twice));
    EXPECT_FALSE(accepts(explored, ParcelForm::edits, edit_of({twice.size() - 16, 16, 16}), sound));

    const schema::Node& friends = field("friends");
    schema::Value named = encode(friends, {.friends = {entt::entity{1}, entt::entity{2}}});
    for (const bool repeats : {false, true}) {
        named.refs[1] = named.refs[repeats ? 0 : 1];
        wire::BitWriter out;
        schema::put_value(out, named);
        EXPECT_EQ(accepts(friends, ParcelForm::plain, out), !repeats);
    }
}

TEST_F(Parcels, AValueThatUnpacksPastItsBoundIsRefusedBeforeAnyOfItIsMade) {
    const schema::Node& wares = field("wares");
    const auto run_of = [&](std::size_t length, std::size_t repeats) {
        wire::BitWriter out;
        out.put(length, wire::bits_for(wares.count));
        out.put(0, 33);             // One element.
        out.put(0b01, 2);           // A run
        wire::put_count(out, 0, 1); // of the element before.
        wire::put_count(out, repeats - 1, 3);
        for (int word = 0; word < 30; ++word) {
            out.put(0, 32);
        }
        return out;
    };
    EXPECT_FALSE(accepts(wares, ParcelForm::packed, run_of(5001, 5000)));
    EXPECT_FALSE(accepts(wares, ParcelForm::packed, run_of(5000, 5000)));
    EXPECT_FALSE(accepts(wares, ParcelForm::packed, run_of(5000, 2'000'000'000)));
    EXPECT_TRUE(accepts(wares, ParcelForm::packed, run_of(5000, 4999)));
    EXPECT_TRUE(read == encode(wares, {.wares = std::vector<Ware>(5000)}));
}

} // namespace
} // namespace entangle::test
