// entangle::inspector.
#include "../support/game.hpp"
#include "../support/socket.hpp"

#include <entangle/inspector.hpp>

namespace released {
namespace {

/// Asks an inspector while the game goes on, and gives the whole answer, headers included.
std::string fetch(Match& game, const Inspector& inspector, const std::string& path,
                  const std::string& host = "127.0.0.1") {
    const LocalSocket socket{SOCK_STREAM};
    socket.connect(inspector.port());
    const std::string request =
        "GET " + path + " HTTP/1.1\r\nHost: " + host + "\r\nConnection: close\r\n\r\n";
    socket.send_to(inspector.port(), std::as_bytes(std::span{request}));
    std::string answer;
    CHECK(in_real_time([&](Time /*now*/) {
        game.run();
        const auto arrival = socket.receive();
        if (arrival) {
            answer.append(reinterpret_cast<const char*>(arrival->bytes.data()),
                          arrival->bytes.size());
        }
        return arrival && arrival->bytes.empty();
    }));
    return answer;
}

bool is_served_as(const std::string& answer, std::string_view type) {
    return answer.starts_with("HTTP/1.1 200") && mentions(answer, type);
}

void check_metrics(const std::string& answer, const std::string& group,
                   std::initializer_list<const char*> names) {
    const std::string prefix = "\nentangle_" + group + "_";
    for (const char* name : names) {
        const std::string metric = prefix + name;
        check(mentions(answer, metric + " ") || mentions(answer, metric + "{"), name, __FILE__,
              __LINE__);
    }
}

TEST(an_inspector_opens_on_its_own_port) {
    Match game;
    Inspector opened = Inspector::open(game.server, InspectorSettings{.port = 0}).value();
    const std::uint16_t port = opened.port();
    CHECK(opened.url() == "http://127.0.0.1:" + std::to_string(port) + "/");
    CHECK(fails_with(Inspector::open(game.server, {.port = port}), Cause::address_in_use));

    Match other;
    Inspector moved{std::move(opened)};
    Inspector inspector = Inspector::open(other.server, {.port = 0}).value();
    inspector = std::move(moved);
    CHECK(inspector.port() == port && is_served_as(fetch(game, inspector, "/"), "text/html"));
    CHECK(fetch(game, inspector, "/", "game.invalid").starts_with("HTTP/1.1 4"));

    // The default port may be taken on this machine, so these are only compiled.
    static_assert(requires(Server& server, Client& client) {
        Inspector::open(server);
        Inspector::open(client);
    });
    CHECK(InspectorSettings{}.port == 27'990);
}

TEST(a_server_is_inspected) {
    Match game;
    const Inspector inspector = Inspector::open(game.server, {.port = 0}).value();
    const entt::entity pawn = game.server.spawn_now(Kind::pawn).value();
    game.systems = [&](Step& step) { step.registry().get<Position>(pawn).value.x += 1; };
    const std::string client = std::to_string(to_number(game.join().client.id()));

    // What these hold is the page's own business.
    const std::string entity = std::to_string(entt::to_integral(pawn));
    const std::vector<std::string> paths{"/overview", "/overview?client=" + client, "/chart",
                                         "/chart?client=" + client + "&entity=" + entity +
                                             "&search=Pawn"};
    for (const std::string& path : paths) {
        CHECK(is_served_as(fetch(game, inspector, path), "application/json"));
    }

    // Bytes are sampled from the first visit on.
    std::string metrics;
    for (int visit = 0; visit < 20 && !mentions(metrics, "component=\"Position\""); ++visit) {
        metrics = fetch(game, inspector, "/metrics");
    }
    CHECK(is_served_as(metrics, "text/plain") && mentions(metrics, "\nentangle_server_clients 1"));
    check_metrics(metrics, "server",
                  {"clients", "entities", "changed_entities", "sends_total", "sent_bytes_total",
                   "clamped_values_total", "skipped_ticks_total", "phase_seconds_total"});
    check_metrics(metrics, "connection",
                  {"info", "round_trip_seconds", "loss_ratio", "sent_bytes_total",
                   "received_bytes_total", "lost_datagrams_total", "budget_bytes",
                   "visible_entities", "waiting_entities", "missing_inputs_total"});
    check_metrics(metrics, "sampled", {"bytes_total", "seconds_total"});
    for (const char* label : {"phase=\"receive\"", "phase=\"simulate\"", "phase=\"capture\"",
                              "phase=\"interest\"", "phase=\"encode\"", "phase=\"send\"", "kind=\"",
                              "archetype=\"Pawn\"", "component=\"Position\"", "name=\"value.x\""}) {
        CHECK(mentions(metrics, label));
    }
    CHECK(mentions(metrics, "client=\"" + client + "\""));
}

TEST(a_client_is_inspected) {
    Match game;
    const Inspector inspector = Inspector::open(game.join().client, {.port = 0}).value();
    CHECK(is_served_as(fetch(game, inspector, "/"), "text/html"));
    const std::string metrics = fetch(game, inspector, "/metrics");
    check_metrics(metrics, "prediction",
                  {"ticks_total", "rollbacks_total", "replayed_ticks_total",
                   "resynchronisations_total", "frames_total", "starved_frames_total"});
    check_metrics(metrics, "connection", {"round_trip_seconds", "loss_ratio"});
}

} // namespace
} // namespace released
