#include "mesh/cluster.hpp"

namespace sim::mesh {

Cluster::Cluster(Ledger& ledger, MeshHarness& harness, bool trace)
    : ledger_{&ledger}, harness_{&harness}, trace_{trace} {
    while (names_ < ledger.plan.servers) {
        start(fmt::format("s{}", ++names_));
    }
}

void Cluster::say(const Node& node, std::string_view what) {
    ledger_->findings.count(what);
    if (trace_) {
        fmt::print(stderr, "{:6} ms {}: {}\n", harness_->now().time_since_epoch() / 1ms, node.name,
                   what);
    }
}

void Cluster::start(const std::string& name) {
    const Plan& plan = ledger_->plan;
    const auto host = std::make_shared<Host>(*ledger_, random_.bits());
    MeshSettings mesh = plan.mesh;
    mesh.name = name;
    mesh.populate = [host](Server& server) { host->populate(server); };
    mesh.catch_up = [this](Step& step) { ledger_->is_resting ? void() : realm::move(step); };
    ServerSettings server = plan.server;
    server.on_warning = [this](std::string_view text) {
        if (trace_) {
            fmt::print(stderr, "{:6} ms {}\n", harness_->now().time_since_epoch() / 1ms, text);
        }
        for (const std::string_view symptom : {"ghost", "cannot take a", "has lost something"}) {
            if (text.find(symptom) != std::string_view::npos) {
                ledger_->findings.add(promise::state, "a server warns: {}", text);
            }
        }
    };
    Node& node = harness_->add_server(std::move(mesh), std::move(server));
    node.systems = [this, host, &node](Step& step) {
        note_authorities(node, step);
        host->step(step);
    };
    node.clock_error = std::chrono::milliseconds{random_.between(-10, 10)};
    node.coordinator.delay = std::chrono::milliseconds{random_.one_of({0, 0, 5, 40})};
    if (random_.chance(0.5)) {
        const std::chrono::milliseconds round_trip{random_.between(0, 20)};
        node.peers.faults() =
            LinkFaults::symmetric(round_trip, random_.one_of({0.0, 0.02}), round_trip / 4);
    }
    say(node, "servers started");
}

void Cluster::note_authorities(const Node& node, Step& step) {
    for (const entt::entity entity : step.view<realm::Purse>()) {
        const NetId id = node.server.ref(entity).id;
        const auto [when, by] = std::exchange(stepped_[id], {harness_->now(), &node});
        if (when == harness_->now() && by != &node) {
            fail(promise::authority, "servers {} and {} both step entity {}", by->name, node.name,
                 number(id));
        }
    }
}

bool Cluster::has_reached(Node& node, Stage stage) {
    Watch& watch = watches_[&node];
    const MeshStatus now = node.mesh.status();
    const MeshStatus before = std::exchange(watch.status, now);
    const bool has_written = now.checkpoints > before.checkpoints;
    const bool has_sent = now.handoffs_out > before.handoffs_out;
    const bool has_taken = now.handoffs_in > before.handoffs_in;
    const std::array reached{has_sent,
                             watch.has_sent && has_written,
                             has_taken,
                             watch.has_taken && has_written,
                             now.clients_out > before.clients_out,
                             now.clients_in > before.clients_in,
                             now.recoveries > before.recoveries};
    watch.has_sent = has_sent || (watch.has_sent && !has_written);
    watch.has_taken = has_taken || (watch.has_taken && !has_written);
    ledger_->findings.count("hand-offs", now.handoffs_in - before.handoffs_in);
    ledger_->findings.count("crossings of clients", now.clients_in - before.clients_in);
    ledger_->findings.count("recoveries", now.recoveries - before.recoveries);
    return reached.at(number(stage));
}

void Cluster::disturb() {
    static constexpr std::array<std::string_view, 7> stages{
        "faults before a hand-off's checkpoint",
        "faults after a hand-off's checkpoint",
        "faults before the receiver's checkpoint",
        "faults after the receiver's checkpoint",
        "faults as a client departs",
        "faults as a client arrives",
        "faults during a recovery"};
    const double per_tick = 1.0 / ledger_->plan.tick_rate;
    Node* victim = nullptr;
    for (Node& node : harness_->servers) {
        victim = has_reached(node, ambush_.value_or(Stage{})) && ambush_ ? &node : victim;
    }
    if (victim != nullptr) {
        say(*victim, stages.at(number(*std::exchange(ambush_, std::nullopt))));
        harm(*victim);
    } else if (harness_->servers.empty()) {
        return;
    } else if (random_.chance(0.2 * per_tick)) {
        Node& node = random_.among(harness_->servers);
        // A world with no open server turns its clients out.
        const auto open = std::ranges::count_if(harness_->servers, [](const Node& each) {
            return each.mesh.state() == MeshState::active;
        });
        if (open > 1 || !ledger_->plan.is_calm) {
            say(node, "drains");
            node.mesh.drain();
        }
    } else if (random_.chance(0.1 * per_tick) && names_ < 7) {
        start(fmt::format("s{}", ++names_));
    } else if (!ledger_->plan.is_calm && random_.chance(0.3 * per_tick)) {
        harm(random_.among(harness_->servers));
    } else if (!ledger_->plan.is_calm && random_.chance(0.8 * per_tick)) {
        ambush_ = static_cast<Stage>(random_.between(0, std::ssize(stages) - 1));
    }
}

Duration Cluster::a_while() {
    return ledger_->plan.mesh.lease * random_.between(1, 30) / 10;
}

void Cluster::until_later(Node& node, std::function<void(Node&)> undo) {
    undos_.emplace(harness_->now() + a_while(), std::pair{&node, std::move(undo)});
}

void Cluster::harm(Node& node) {
    const auto reconnect = [](Node& cut) { cut.coordinator = {cut.coordinator.delay}; };
    const int roll = random_.between(0, 9);
    if (roll < 3) {
        say(node, "crashes");
        stop(node);
    } else if (roll < 5) {
        say(node, "freezes");
        node.frozen = true;
        until_later(node, [](Node& frozen) { frozen.frozen = false; });
    } else if (roll < 7) {
        say(node, "partitions between servers");
        for (const Node& other : harness_->servers) {
            if (random_.chance(0.6)) {
                node.cut_off_from.insert(other.name);
            }
        }
        until_later(node, [](Node& cut) { cut.cut_off_from.clear(); });
    } else if (roll < 9) {
        say(node, "partitions from NATS");
        node.coordinator.loses_requests = random_.chance(0.6);
        node.coordinator.loses_replies = !node.coordinator.loses_requests || random_.chance(0.6);
        until_later(node, reconnect);
    } else {
        say(node, "outages of NATS");
        const Time end = harness_->now() + a_while();
        for (Node& each : harness_->servers) {
            each.coordinator.loses_requests = each.coordinator.loses_replies = true;
            undos_.emplace(end, std::pair{&each, reconnect});
        }
    }
}

void Cluster::stop(Node& node) {
    starts_.emplace(harness_->now() + a_while() / 2, node.name);
    std::erase_if(undos_, [&](const auto& undo) { return undo.second.first == &node; });
    watches_.erase(&node);
    harness_->kill(node);
}

void Cluster::mend() {
    while (!undos_.empty() && undos_.begin()->first <= harness_->now()) {
        const auto [node, undo] = undos_.extract(undos_.begin()).mapped();
        undo(*node);
    }
    for (auto next = harness_->servers.begin(); next != harness_->servers.end();) {
        if (Node& node = *next++; node.mesh.state() == MeshState::ended) {
            const Error& why = node.mesh.error();
            if (!why.message.empty() && (why.cause != Cause::timed_out || ledger_->plan.is_calm)) {
                fail(promise::sessions, "{}", why.message);
            }
            say(node, why.message.empty() ? "servers drained" : "servers fenced out");
            stop(node);
        }
    }
    while (!starts_.empty() && starts_.begin()->first <= harness_->now()) {
        start(starts_.extract(starts_.begin()).mapped());
    }
}

void Cluster::heal() {
    for (const auto& [when, undo] : std::exchange(undos_, {})) {
        undo.second(*undo.first);
    }
}

} // namespace sim::mesh
