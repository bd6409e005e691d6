#include "addons/recording/support.hpp"
#include "support/stash.hpp"
#include "tools/commands.hpp"

#include <entangle/save_file.hpp>

#include <nlohmann/json.hpp>

namespace entangle::test {
namespace {

const std::filesystem::path kept_folder = KEPT_RECORDINGS;

std::unique_ptr<tools::Reader> reader_of(const std::filesystem::path& path) {
    return must(tools::Reader::open(path, PlaybackSettings{}.max_bytes));
}

void ignore(double /*share*/) {}

std::string dump_of(const std::filesystem::path& path, tools::TickRange ticks = {}) {
    const auto reader = reader_of(path);
    std::ostringstream out;
    tools::dump(*reader, ticks, out, ignore);
    EXPECT_TRUE(reader->status());
    return out.str();
}

std::vector<std::string> lines_of(const std::string& text) {
    std::vector<std::string> lines;
    std::istringstream in{text};
    for (std::string line; std::getline(in, line);) {
        lines.push_back(line);
    }
    return lines;
}

/// Eight ticks of a hoard that holds `sample(tick)`.
void record_samples(const std::filesystem::path& path) {
    testing::Harness game{schema_of(describe_everything)};
    const entt::entity hoard = make(game.server, Kind{100});
    const Recorder recorder = must(Recorder::start(game.server, path, {.keyframe_interval = 50ms}));
    for (int tick = 1; tick <= 8; ++tick) {
        game.registry.replace<Everything>(hoard, sample(tick, hoard));
        EXPECT_TRUE(game.server.send(Recipients::all(), Item{.name = std::to_string(tick)}));
        game.run();
    }
}

Schema slow_depots() {
    return schema_of([](SchemaBuilder& types) {
        describe_stash(types);
        types.archetype(Kind::extra, "Slow").updates<Stash>().send_interval(2);
    });
}

Schema lasting_depots() {
    return schema_of([](SchemaBuilder& types) {
        describe_stash(types);
        describe_everything(types);
        types.saved<Trail>(1, "Trail").field("length", &Trail::length).formerly("size").version(2);
        types.local_archetype(Kind::decal, "Decal");
    });
}

/// Eight ticks of a client that sees a depot with `stash_sample(tick)`, and a slower one.
void record_stashes(const std::filesystem::path& path) {
    testing::Harness game{slow_depots()};
    Client& client = game.add_player().client;
    const std::array holders{*game.server.spawn_now(depot), make(game.server, Kind::extra)};
    game.run(20);
    const Recorder recorder = must(Recorder::start(client, path, {.keyframe_interval = 50ms}));
    for (int tick = 1; tick <= 8; ++tick) {
        for (const entt::entity holder : holders) {
            game.registry.replace<Stash>(holder, stash_sample(tick, holders[0]));
        }
        game.run();
    }
}

TEST(Dump, ShowsMapsSetsAndVariants) {
    const ScratchFile file;
    record_stashes(file.path);
    const std::string text = dump_of(file.path, {21, 21});
    EXPECT_THAT(text, HasSubstr(R"("scores":[{"key":"a","value":-1},{"key":"b","value":1}])"));
    EXPECT_THAT(text, HasSubstr(R"("friends":["1/1"],"order":{"index":1,"value":{"x":1,"y":-1}})"));
}

TEST(Dump, ShowsEveryKindOfFieldWithoutTheGame) {
    const ScratchFile file;
    record_samples(file.path);
    EXPECT_THAT(
        lines_of(dump_of(file.path, {1, 1})),
        ElementsAre(
            R"({"tick":1,"event":"spawn","entity":"1/1","archetype":"Hoard","components":{)"
            R"("Everything":{"flag":true,"small":-4,"wide":-5000000000,"real":0.25,)"
            R"("precise":0.3333333333333333,"text":"text 1","place":{"x":1,"y":-0.25},)"
            R"("heading":1.0062914,"turn":[0.70710677, 0.022809897, 0.11404948, 0.69747573],)"
            R"("nothing":{},"maybe":-1,"hands":[{"count":0,"name":"","maker":null},)"
            R"({"count":1,"name":"i","maker":"1/1"}],"switches":[false,true,false,false,false,)"
            R"(false,false,false,false,false,false,false,false,false,false,false,false],)"
            R"("bag":[{"count":1,"name":"i","maker":"1/1"}],"blob":"ab"}}})",
            R"({"tick":1,"event":"message","type":"Gift","value":{"name":"1"}})"));
}

TEST(Dump, HasALineForEachChangeAndStartsAnywhere) {
    Match match;
    const ClientId client = match.join().id();
    const ScratchFile file;
    Recorder recorder = must(Recorder::start(match.server, file.path));
    const entt::entity crate = make(match.server, Kind::crate, Health{5}, Shield{});
    match.run(10);
    const auto from = static_cast<std::int64_t>(match.server.tick()) + 1;
    match.registry.remove<Shield>(crate);
    match.registry.emplace<Owner>(crate, client);
    match.server.teleport(crate);
    match.run();
    match.registry.destroy(crate);
    ASSERT_TRUE(match.server.send(client, Chat{{7}}));
    match.run();
    ASSERT_TRUE(recorder.finish());

    const auto at = [&](int offset, const std::string& rest) {
        return R"({"tick":)" + std::to_string(from + offset) + R"(,"event":)" + rest;
    };
    EXPECT_THAT(lines_of(dump_of(file.path, {.from = from})),
                ElementsAre(at(-1, R"("present","entity":"1/1","archetype":"Crate",)"
                                   R"("components":{"Health":{"points":5},"Shield":{}}})"),
                            at(0, R"("update","entity":"1/1","archetype":"Crate","owner":1,)"
                                  R"("teleported":true,"components":{"Shield":null}})"),
                            at(1, R"("despawn","entity":"1/1","archetype":"Crate"})"),
                            at(1, R"("message","type":"Chat","to":1,)"
                                  R"("value":{"number":7,"text":"","about":null}})")));
}

TEST(Dump, NamesAndStringsStayText) {
    const std::string sly = "\"}\n\x1B[2J<script>\\\xC2\x9B\xC3\xA9";
    testing::Harness game{schema_of([&](SchemaBuilder& types) {
        types.component<Label>(1, sly).field(sly, &Label::text, max_length(99));
        types.component<Shield>(2, sly);
        types.archetype(Kind::crate, sly).updates<Label, Shield>();
    })};
    make(game.server, Kind::crate, Label{sly + "\xFF"});
    const ScratchFile file;
    Recorder recorder = must(Recorder::start(game.server, file.path));
    game.run();
    ASSERT_TRUE(recorder.finish());

    const std::vector<std::string> lines = lines_of(dump_of(file.path));
    ASSERT_EQ(lines.size(), 1U);
    EXPECT_THAT(lines[0], Each(::testing::AllOf(::testing::Ge(' '), ::testing::Le('~'))));
    const auto line = nlohmann::json::parse(lines[0]);
    EXPECT_EQ(line.at("archetype"), sly);
    EXPECT_EQ(line.at("components").at(sly + "#1").at(sly), sly + "\xEF\xBF\xBD");

    std::ostringstream table;
    tools::profile(*reader_of(file.path), {}, table, ignore);
    EXPECT_THAT(table.str(), HasSubstr("\"}\\x0a\\x1b[2J<script>\\\\x9b\xC3\xA9\n"));
}

/// The bytes in the first row of a profile with this name.
double bytes_in(const std::string& table, const std::string& name) {
    for (const std::string& row : lines_of(table)) {
        if (row.ends_with(" " + name)) {
            return std::stod(row);
        }
    }
    return 0;
}

TEST(Profile, GivesWhatALiveClientThatSeesAllWasSent) {
    Match match;
    const Guest& guest = match.join(LinkFaults::symmetric(100ms));
    match.camera(guest, 0, 10'000);
    const ScratchFile file;
    Recorder recorder = must(Recorder::start(match.server, file.path));
    const TrafficMeter meter = must(match.server.measure(guest.id()));
    const std::vector movers{match.place(0), match.place(1), match.place(2)};
    for (int tick = 0; tick < 300; ++tick) {
        for (const entt::entity mover : movers) {
            match.set_speed(mover, 40 * std::sin(static_cast<float>(tick) / 9));
        }
        match.run();
    }
    ASSERT_TRUE(recorder.finish());

    std::ostringstream out;
    std::vector<double> shares;
    tools::profile(*reader_of(file.path), 100ms, out, [&](double done) { shares.push_back(done); });
    const Traffic live = meter.read();
    const auto position = std::ranges::find_if(live.fields, [](const Traffic::Field& field) {
        return field.component == "Position" && field.name == "value.x";
    });
    const double x_bytes = static_cast<double>(position->bits) / 8;
    const auto total = static_cast<double>(live.bytes);
    const std::string under_position = out.str().substr(out.str().find("Position"));
    EXPECT_NEAR(bytes_in(under_position, "value.x"), x_bytes, 0.02 * x_bytes) << out.str();
    EXPECT_NEAR(bytes_in(out.str(), "total"), total, 0.02 * total);
    EXPECT_NEAR(bytes_in(out.str(), "Mover") + bytes_in(out.str(), "(overhead)"),
                bytes_in(out.str(), "total"), 1);
    EXPECT_TRUE(shares.size() > 100 && std::ranges::is_sorted(shares) && shares.back() == 1);
}

TEST(SchemaDiff, ListsEveryDifferenceBetweenASavedSchemaAndARecording) {
    const ScratchFile recorded;
    const ScratchFile same;
    const ScratchFile other;
    record_samples(recorded.path);
    ASSERT_TRUE(save_schema(schema_of(describe_everything), same.path));
    ASSERT_TRUE(save_schema(schema_of([](SchemaBuilder& types) {
                                describe_everything(types);
                                types.tick_rate(30);
                                types.component<Shield>(5, "Shield");
                            }),
                            other.path));
    std::ostringstream out;
    EXPECT_FALSE(tools::diff_schemas(*reader_of(recorded.path), *reader_of(other.path), out));
    EXPECT_THAT(lines_of(out.str()),
                ElementsAre(HasSubstr("the tick rate is 60 in " + recorded.path.string()),
                            HasSubstr("Shield (component 5)"), HasSubstr("may lose:"),
                            HasSubstr("Everything.blob"), HasSubstr("may lose:"),
                            HasSubstr("Shield is not in"), HasSubstr("Everything.blob"),
                            HasSubstr("A save of"), HasSubstr("Everything.blob"),
                            HasSubstr("unless the server allows it")));
    EXPECT_TRUE(tools::diff_schemas(*reader_of(recorded.path), *reader_of(same.path), out));
}

// The name of each kept file ends in its format version. Never write them again.

TEST(KeptRecordings, EveryKindOfFieldStillPlays) {
    const ScratchFile fresh;
    record_samples(fresh.path);
    EXPECT_EQ(dump_of(kept_folder / "fields-1.entrec"), dump_of(fresh.path));

    const Schema schema = schema_of(describe_everything);
    PlaybackClient watcher{kept_folder / "fields-1.entrec", schema};
    watcher.seek(Tick{7});
    const entt::entity hoard = watcher.client.resolve({NetId{1}, Epoch::first});
    const Everything& held = watcher.registry.get<Everything>(hoard);
    EXPECT_EQ(held.text, "text 7");
    EXPECT_EQ(held.bag.at(2).maker, hoard);
    EXPECT_EQ(held.blob.bytes, "\xAB\xAB");
}

TEST(KeptSaves, AWorldStillLoadsWhole) {
    Match match{{}, lasting_depots()};
    const Loaded loaded = must(SaveFile{kept_folder / "world-2.save"}.load(match.server));
    EXPECT_THAT(loaded.losses, IsEmpty());
    EXPECT_EQ(match.server.tick(), Tick{100});
    const entt::handle hoard{match.registry, match.server.resolve({NetId{1}, Epoch::first})};
    const entt::handle holder{match.registry, match.server.resolve({NetId{2}, Epoch::first})};
    EXPECT_TRUE(holder.get<Stash>() == stash_sample(7, hoard));
    EXPECT_EQ(holder.get<Group>().leader, holder.get<Parent>().entity);
    const Everything& held = hoard.get<Everything>();
    EXPECT_EQ(held.turn, sample(7, holder).turn);
    EXPECT_EQ(held.bag.at(2).maker, holder.entity());
    EXPECT_EQ(held.blob.bytes, "\xAB\xAB");
    EXPECT_TRUE((hoard.all_of<OwnerOnly, AlwaysRelevant>()));
    EXPECT_THAT(hoard.get<Rooms>().ids, ElementsAre(RoomId{7}));
    EXPECT_EQ(hoard.get<Expiry>().tick, Tick{140});
    EXPECT_THAT((std::array{hoard.get<Importance>().weight, hoard.get<VisibleRange>().distance,
                            hoard.get<RoomViewpoint>().radius}),
                ElementsAre(2, 9, 4));
    EXPECT_EQ(match.registry.get<Trail>(*match.server.entities(Kind::decal).begin()).length, 12);
    EXPECT_EQ(match.server.ref(*match.server.spawn_now(depot)).id, NetId{4});
    EXPECT_EQ(match.join().id(), ClientId{2});
}

TEST(KeptRecordings, OneOfVersion1PlaysInAPatchedGame) {
    PlaybackClient watcher{kept_folder / "fields-1.entrec", lasting_depots()};
    watcher.seek(Tick{7});
    const entt::entity hoard = watcher.client.resolve({NetId{1}, Epoch::first});
    EXPECT_EQ(watcher.registry.get<Everything>(hoard).bag.at(2).maker, hoard);
    EXPECT_EQ(watcher.registry.get<Everything>(hoard).blob.bytes, "\xAB\xAB");
    EXPECT_THAT(watcher.client.losses(), IsEmpty());
}

TEST(KeptRecordings, CollectionsAndIntervalsStillPlay) {
    const ScratchFile fresh;
    record_stashes(fresh.path);
    EXPECT_EQ(dump_of(kept_folder / "collections-2.entrec"), dump_of(fresh.path));

    PlaybackClient watcher{kept_folder / "collections-2.entrec", slow_depots()};
    watcher.seek(Tick{27});
    const entt::entity holder = watcher.client.resolve({NetId{1}, Epoch::first});
    EXPECT_TRUE(watcher.registry.get<Stash>(holder) == stash_sample(7, holder));
}

TEST(KeptRecordings, TheArenaStillReadsAndPlays) {
    const std::filesystem::path path = kept_folder / "arena-1.entrec";
    const std::string text = dump_of(path);
    EXPECT_EQ(lines_of(text).size(), 20'473U);
    EXPECT_THAT(text, HasSubstr(R"({"tick":261,"event":"message","type":"Blast",)"
                                R"("value":{"position":{"x":-11.17,"y":0.99,"z":-13.36}}})"));
    EXPECT_EQ(wire::fingerprint(wire::bytes_of(text)), 0x122E'9FBF'1D35'5AB8U);

    std::ostringstream out;
    tools::print_info(*reader_of(path), out, ignore);
    EXPECT_THAT(out.str(), HasSubstr("1 to 424, 7.1 s"));
    tools::profile(*reader_of(path), 100ms, out, ignore);
    EXPECT_GT(bytes_in(out.str(), "rotation"), 100);
}

} // namespace
} // namespace entangle::test
