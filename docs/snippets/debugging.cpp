#include "game.hpp"

#include <entangle/inspector.hpp>

namespace manual {

void inspect(entangle::Server& server) {
    auto inspector = entangle::Inspector::open(server);
    show(inspector ? inspector->url() : inspector.error().message);
}

void ask_why(const entangle::Server& server, entangle::ClientId client, entt::entity entity) {
    if (const auto why = server.explain(client, entity)) {
        show(why->text());
    }
}

entangle::ClientSettings reporting_rollbacks() {
    entangle::ClientSettings settings;
    settings.on_rollback = [](const entangle::RollbackReport& report) {
        show(report.field + " was " + report.confirmed + ", not " + report.predicted);
    };
    return settings;
}

void count_bytes(entangle::Server& server, entangle::ClientId client) {
    const auto meter = server.measure(client);
    // ... and some updates later:
    for (const entangle::Traffic::Field& field : meter->read().fields) {
        show(field.component + "." + field.name + ": " + std::to_string(field.bits / 8));
    }
}

void time_phases(entangle::Server& server) {
    server.set_clock([] { return std::chrono::steady_clock::now(); });
}

} // namespace manual
