#include "addons/inspector/chart_builder.hpp"
#include "addons/inspector/sampler.hpp"
#include "support/match.hpp"
#include "support/stash.hpp"

#include <entangle/inspector.hpp>

#include <httplib.h>
#include <nlohmann/json.hpp>

#include <future>

namespace entangle::test {
namespace {

using Json = nlohmann::json;
using ::testing::Not;

struct Nickname {
    std::string text;
};

/// Markup, the escapes of JSON and of Prometheus, and bytes that are not UTF-8.
constexpr const char* awkward = "<b>\"\\\n}\xFF";
constexpr const char* awkward_shown = "<b>\"\\\n}\uFFFD";

class Inspecting : public ::testing::Test {
protected:
    static httplib::Response fetch(std::uint16_t port, const httplib::Request& request) {
        httplib::Client browser{"127.0.0.1", port};
        browser.set_read_timeout(60s);
        // On a busy machine the game's thread may be stalled for long enough to seem paused.
        for (int attempt = 0; attempt < 20; ++attempt) {
            if (const httplib::Result reply = browser.send(request);
                reply && reply->status != 503) {
                return *reply;
            }
        }
        return {};
    }

    static httplib::Request request_for(const std::string& path) {
        httplib::Request request;
        request.method = "GET";
        request.path = path;
        return request;
    }

    /// Asks on another thread, and updates the game until the answer is there. Only the first
    /// few updates move time on, so that little of it passes however slow that thread is.
    httplib::Response get(const std::string& path, const Inspector* asked = nullptr) {
        auto reply = std::async(std::launch::async, fetch,
                                (asked != nullptr ? *asked : *inspector).port(), request_for(path));
        match.run(4);
        while (reply.wait_for(1ms) != std::future_status::ready) {
            match.advance(0s);
        }
        return reply.get();
    }

    Json json(const std::string& path, const Inspector* asked = nullptr) {
        return Json::parse(get(path, asked).body);
    }

    Json chart(const std::string& query = "") { return json("/chart?client=1" + query); }
    static std::string choosing(entt::entity entity) {
        return "&entity=" + std::to_string(entt::to_integral(entity));
    }

    Match match{{}, game_schema([](SchemaBuilder& types) {
                    types.component<Nickname>(100, "Nickname")
                        .field(awkward, &Nickname::text, max_length(32));
                    types.archetype(Kind::extra, awkward).updates<Position, Nickname>();
                    describe_stash(types);
                })};
    Guest& guest = match.join();
    std::optional<Inspector> inspector = *Inspector::open(match.server, {.port = 0});
};

TEST_F(Inspecting, ServesAPageThatMayLoadNothingFromElsewhere) {
    EXPECT_EQ(inspector->url(), "http://127.0.0.1:" + std::to_string(inspector->port()) + "/");
    const httplib::Response page = fetch(inspector->port(), request_for("/"));
    EXPECT_THAT(page.body, HasSubstr("<title>Entangle inspector</title>"));
    EXPECT_THAT(page.get_header_value("Content-Security-Policy"), HasSubstr("default-src 'none'"));
    EXPECT_EQ(fetch(inspector->port(), request_for("/main.js")).get_header_value("Content-Type"),
              "text/javascript");
}

TEST_F(Inspecting, RefusesOtherHostsWritesAndNonsense) {
    const auto status_for = [&](const char* host) {
        httplib::Request request = request_for("/");
        request.set_header("Host", host);
        return fetch(inspector->port(), request).status;
    };
    for (const char* host : {"localhost", "localhost:9000", "127.0.0.1:1", "[::1]", "[::1]:80"}) {
        EXPECT_EQ(status_for(host), 200) << host;
    }
    for (const char* host : {"game.invalid", "localhost.invalid:80", "localhost:x.invalid", ":"}) {
        EXPECT_EQ(status_for(host), 403) << host;
    }
    httplib::Request write = request_for("/overview");
    write.method = "DELETE";
    EXPECT_EQ(fetch(inspector->port(), write).status, 405);
    EXPECT_EQ(get("/nothing").status, 404);
    for (const std::string& query : std::vector<std::string>{
             "client=x", "client=-1", "entity=" + std::to_string(entt::to_integral(nobody)) + "0",
             "search=" + std::string(300, 'a')}) {
        EXPECT_EQ(get("/chart?" + query).status, 400) << query;
    }
    EXPECT_EQ(json("/chart?client=99")["known"], false);
    EXPECT_EQ(chart("&entity=4000000")["detail"], nullptr);
}

TEST_F(Inspecting, ABusyPortIsAClearErrorUntilItIsFree) {
    const std::uint16_t port = inspector->port();
    EXPECT_EQ(get("/").status, 200);
    EXPECT_TRUE(fails(Inspector::open(match.server, {port}), Cause::address_in_use,
                      "127.0.0.1:" + std::to_string(port)));
    inspector.reset();
    match.run();
    EXPECT_TRUE(Inspector::open(match.server, {port}));
}

TEST_F(Inspecting, ExplainsAnEntityThatTheClientDoesNotSee) {
    match.camera(guest, 0, 10);
    const entt::entity distant = make(match.server, Kind::mover, Position{{50, 0, 0}}, Ammo{4});
    match.place(1);
    const Json seen = chart(choosing(distant));
    EXPECT_EQ(seen["eyes"][0]["radius"], 10);
    EXPECT_EQ(seen["sightings"]["reason"],
              Json({"up_to_date", "not_replicated", "outside_radius"}));
    EXPECT_THAT(seen["detail"]["text"].get<std::string>(), HasSubstr("50 from a viewpoint"));
    const Json& components = seen["detail"]["components"];
    EXPECT_EQ(components[0]["fields"][0], Json::array({"value.x", "50"}));
    EXPECT_EQ(components[2]["note"], "never sent: not in its archetype");
}

TEST_F(Inspecting, ShowsCollectionsAndTheRangeThatHidesAnEntity) {
    match.camera(guest, 0, 100);
    const entt::entity coin =
        make(match.server, Kind::mover, Position{{50, 0, 0}}, VisibleRange{20});
    match.registry.emplace<Stash>(coin, stash_sample(1, coin));
    const Json detail = chart(choosing(coin))["detail"];
    EXPECT_THAT(detail["text"].get<std::string>(), HasSubstr("its VisibleRange is 20"));
    const Json& fields = detail["components"].back()["fields"];
    EXPECT_EQ(fields[2], Json::array({"scores", R"({"a": -1, "b": 1})"}));
    EXPECT_EQ(fields[5], Json::array({"explored", "{{-2, 1}, {1, 0}}"}));
    EXPECT_EQ(fields[7], Json::array({"order", "#1 {1, -1}"}));
}

TEST_F(Inspecting, ChartsTheNearestOfALargeWorldAndFindsAnyOther) {
    match.camera(guest, 0, 99.5F);
    entt::entity last = nobody;
    for (int x = 0; x < 5000; ++x) {
        last = match.place(static_cast<float>(x));
    }
    const Json seen = chart();
    EXPECT_EQ(seen["in_view"].get<int>() + seen["hidden"].get<int>(), 5001);
    EXPECT_EQ(seen["sightings"]["x"].size(),
              seen["in_view"].get<std::size_t>() + inspector::ChartBuilder::max_hidden);
    EXPECT_LT(seen["sightings"]["x"].back(), 620);

    const auto id = static_cast<std::uint64_t>(match.server.ref(last).id);
    const Json found = chart("&search=%23" + std::to_string(id));
    EXPECT_EQ(found["found"], 1);
    EXPECT_EQ(found["sightings"]["x"][0], 4999);
}

TEST_F(Inspecting, NamesStayTextInThePageAndTheMetrics) {
    const entt::entity named =
        make(match.server, Kind::extra, Nickname{awkward}, Viewpoint{guest.id(), 10});
    EXPECT_EQ(json("/overview")["links"]["name"][0], awkward_shown);
    EXPECT_EQ(chart("&search=%3CB%3E")["sightings"]["label"], Json::array({awkward_shown}));

    match.registry.get<Nickname>(named).text += "!";
    const std::string metrics = get("/metrics").body;
    const std::string label = R"(<b>\"\\\n})"
                              "\uFFFD";
    EXPECT_THAT(metrics,
                HasSubstr("entangle_connection_info{client=\"1\",name=\"" + label + "!\"} 1"));
    EXPECT_THAT(metrics, HasSubstr("entangle_sampled_bytes_total{kind=\"field\",archetype=\"" +
                                   label + "\",component=\"Nickname\",name=\"" + label + "\"} "));
    EXPECT_THAT(metrics, Not(HasSubstr("\xFF")));
    EXPECT_THAT(metrics, HasSubstr("# TYPE entangle_server_phase_seconds_total counter"));
    EXPECT_THAT(metrics, HasSubstr("entangle_connection_visible_entities{client=\"1\"} 1"));
}

TEST_F(Inspecting, TheBytesShownAreThoseThatWereSent) {
    match.set_speed(match.pawn(guest), 1);
    const auto sent = [](const Json& overview) {
        return overview["links"]["sent_bytes_total"][0].get<int>();
    };
    for (const char* path : {"/overview?client=1", "/overview"}) {
        const Json first = json(path);
        match.run(60);
        const Json second = json(path);
        int bits = 0;
        for (const Json& item : second["bytes"]["items"]) {
            bits += item["bits"].get<int>();
        }
        EXPECT_EQ(bits, 8 * (sent(second) - sent(first))) << path;
        EXPECT_GT(second["phases"]["encode"], first["phases"]["encode"]);
    }
}

TEST_F(Inspecting, SamplesAFewClientsAtATimeAndOnlyWhileAsked) {
    std::array<entt::entity, 5> crates{};
    for (entt::entity& crate : crates) {
        crate = make(match.server, Kind::crate, Owner{match.join().id()}, OwnerOnly{});
    }
    const auto sampled_seconds = [&] {
        return json("/overview")["bytes"]["seconds"].get<double>();
    };
    constexpr double sampled = inspector::Sampler::max_sampled;
    EXPECT_EQ(sampled_seconds(), 0);
    match.run(56);
    const double after_a_second = sampled_seconds();
    EXPECT_NEAR(after_a_second, sampled, 0.3);

    // Two more turns come round to the last client.
    sampled_seconds();
    match.registry.emplace<Label>(crates.back(), "only here");
    match.run(1200);
    const Json later = json("/overview")["bytes"];
    EXPECT_THAT(later.dump(), HasSubstr("Label"));
    EXPECT_NEAR(later["seconds"].get<double>() - after_a_second, sampled * 5, 1);
}

TEST(InspectorRequests, AFloodOfRequestsIsServedAtABoundedRate) {
    inspector::RequestQueue requests;
    int started = 0;
    std::array<std::future<void>, 3> askers;
    for (std::future<void>& asker : askers) {
        asker = std::async(std::launch::async, [&] {
            while (!requests.submit([&] { return ++started > 0; })) {
            }
        });
    }
    for (int allowed = 1; allowed <= 3; ++allowed) {
        while (started < allowed) {
            requests.serve(Time{allowed * 50ms});
            std::this_thread::yield();
        }
        for (int update = 0; update < 20; ++update) {
            std::this_thread::sleep_for(1ms);
            requests.serve(Time{allowed * 50ms + 49ms});
        }
        EXPECT_EQ(started, allowed);
    }
}

TEST_F(Inspecting, AGameWhoseClockStandsStillIsAnswered) {
    for (int request = 0; request < 2; ++request) {
        auto reply =
            std::async(std::launch::async, fetch, inspector->port(), request_for("/overview"));
        for (int update = 0; reply.wait_for(1ms) != std::future_status::ready; ++update) {
            if (update == 5000) {
                ADD_FAILURE() << "the request waits for the game's clock";
                match.run(4);
            }
            match.advance(0s);
        }
        EXPECT_EQ(reply.get().status, 200);
    }
}

TEST(InspectorOverview, EndsThoughTheClientsLeaveWhileItIsGathered) {
    constexpr std::size_t crowd = 2100;
    const Schema schema = game_schema();
    MemoryNetwork network;
    entt::registry registry;
    Server server{registry,
                  schema,
                  network.server(),
                  {.limits = {.max_clients = crowd, .max_pending_joins = crowd}}};
    std::vector<std::unique_ptr<Transport>> ends;
    std::deque<testing::LoadClient> clients;
    while (clients.size() < crowd) {
        clients.emplace_back(schema, *ends.emplace_back(network.client()));
    }
    for (Time now{}; server.clients().size() < crowd; now += 20ms) {
        ASSERT_LT(now, Time{1s});
        for (testing::LoadClient& client : clients) {
            client.update(now);
        }
        server.update(now);
    }

    const auto inspected = inspector::inspect(server);
    inspector::Overview overview;
    ASSERT_FALSE(inspected->gather(overview));
    server.stop();
    inspected->gather(overview);
    EXPECT_TRUE(inspected->gather(overview));
}

TEST_F(Inspecting, AClientListsItsRollbacksAndItsEntities) {
    const Inspector own = *Inspector::open(guest.client, {.port = 0});
    const entt::entity pawn = match.pawn(guest);
    match.x(pawn) = 7;
    match.run(30);
    const Json rollback = json("/overview", &own)["rollbacks"].back();
    EXPECT_EQ(rollback["archetype"], "Pawn");
    EXPECT_EQ(rollback["field"], "Position.value.x");
    EXPECT_EQ(rollback["predicted"], "0");
    EXPECT_EQ(rollback["confirmed"], "7");
    EXPECT_THAT(get("/metrics", &own).body, HasSubstr("\nentangle_prediction_rollbacks_total " +
                                                      std::to_string(guest.rollbacks())));
    EXPECT_EQ(json("/chart", &own)["sightings"]["x"], Json::array({7}));
}

TEST_F(Inspecting, SaysSoWhenTheGameIsGone) {
    {
        Match brief;
        inspector = *Inspector::open(brief.server, {.port = 0});
    }
    const httplib::Result reply = httplib::Client{"127.0.0.1", inspector->port()}.Get("/overview");
    ASSERT_TRUE(reply);
    EXPECT_EQ(reply->status, 503);
    EXPECT_EQ(reply->body, "The game is not updating.");
}

} // namespace
} // namespace entangle::test
