#include "addons/inspector/inspected_world.hpp"

#include "addons/inspector/sampler.hpp"
#include "client/client_host.hpp"
#include "server/server_host.hpp"

namespace entangle::inspector {
namespace {

constexpr std::size_t links_per_update = 1024;
constexpr std::size_t max_rollbacks = 200;
constexpr std::size_t max_rollback_text = 256;

class InspectedServer final : public InspectedWorld {
public:
    explicit InspectedServer(Server& server)
        : InspectedWorld{server}, server_{&server}, sampler_{server} {}

    bool gather(Overview& overview) override {
        if (unlisted_.empty()) {
            unlisted_.assign(server_->clients().begin(), server_->clients().end());
            std::ranges::sort(unlisted_, std::greater{});
        }
        for (std::size_t count = std::min(unlisted_.size(), links_per_update); count > 0; --count) {
            if (const Result<SessionStatistics> statistics =
                    server_->statistics(unlisted_.back())) {
                overview.links.push_back({unlisted_.back(), {}, *statistics});
            }
            unlisted_.pop_back();
        }
        if (!unlisted_.empty()) {
            return false;
        }
        name_links(overview.links);
        stamp(overview);
        overview.server = server_->statistics();
        if (const server::Partner* mesh = detail::host_of(*server_).partner) {
            overview.mesh = mesh->status();
        }
        sampler_.gather(overview);
        return true;
    }

    [[nodiscard]] bool knows(ClientId client) const override {
        return static_cast<bool>(detail::host_of(*server_).sessions.find_joined(client));
    }
    [[nodiscard]] std::optional<entt::entity> seen(ClientId client,
                                                   std::size_t slot) const override {
        const detail::ServerHost& host = detail::host_of(*server_);
        const auto entities = host.scopes[host.sessions.find(client)->viewer].entities();
        if (slot >= entities.size()) {
            return std::nullopt;
        }
        return entities[slot] == server::none ? entt::entity{entt::null}
                                              : host.history.info(entities[slot]).entity;
    }
    [[nodiscard]] Explanation explain(ClientId client, entt::entity entity) const override {
        return *server_->explain(client, entity);
    }

    void update_ended(Time now) override {
        InspectedWorld::update_ended(now);
        sampler_.drop_unwatched(now);
    }

private:
    void name_links(std::vector<ConnectionReport>& links) {
        for (const auto [entity, viewpoint] : server_->registry().view<const Viewpoint>().each()) {
            if (std::string label = reader().label(entity); !label.empty()) {
                const auto link = std::ranges::lower_bound(links, viewpoint.client, {},
                                                           &ConnectionReport::client);
                if (link != links.end() && link->client == viewpoint.client) {
                    link->name = std::move(label);
                }
            }
        }
    }

    Server* server_;
    Sampler sampler_;
    /// Those that the overview under way still lacks, the lowest id last.
    std::vector<ClientId> unlisted_;
};

class InspectedClient final : public InspectedWorld {
public:
    explicit InspectedClient(Client& client) : InspectedWorld{client}, client_{&client} {}

    bool gather(Overview& overview) override {
        stamp(overview);
        overview.links = {{client_->id(), {}, {client_->statistics().connection}}};
        overview.prediction = client_->statistics().prediction;
        overview.rollbacks.assign(rollbacks_.begin(), rollbacks_.end());
        return true;
    }

    [[nodiscard]] bool knows(ClientId /*client*/) const override { return true; }
    [[nodiscard]] std::optional<entt::entity> seen(ClientId /*client*/,
                                                   std::size_t slot) const override {
        const auto mirrors = detail::host_of(*client_).replica.mirrors();
        if (slot >= mirrors.size()) {
            return std::nullopt;
        }
        return !mirrors[slot].in_view() ? entt::entity{entt::null} : mirrors[slot].entity;
    }
    [[nodiscard]] Explanation explain(ClientId /*client*/, entt::entity entity) const override {
        const NetRef ref = client_->ref(entity);
        return ref ? client_->explain(ref) : Explanation{Reason::not_replicated};
    }

    void rolled_back(const RollbackReport& report) override {
        if (rollbacks_.size() == max_rollbacks) {
            rollbacks_.pop_front();
        }
        const auto clipped = [](const std::string& text) {
            return std::string{wire::clip(text, max_rollback_text)};
        };
        rollbacks_.push_back({client_->statistics().prediction.rollbacks,
                              reader().caption(report.entity),
                              {report.entity, report.tick, report.field, clipped(report.predicted),
                               clipped(report.confirmed)}});
    }

private:
    Client* client_;
    std::deque<RollbackEntry> rollbacks_;
};

template <typename Kind, typename Side>
std::shared_ptr<InspectedWorld> attach(Side& side) {
    auto world = std::make_shared<Kind>(side);
    detail::host_of(side).observers.add(world);
    return world;
}

} // namespace

InspectedWorld::InspectedWorld(const World& world) : reader_{detail::entities_of(world)} {}

void InspectedWorld::stamp(Overview& overview) const {
    overview.now = now_;
    overview.tick = reader_.entities().tick();
    overview.tick_rate = reader_.entities().catalog().tick_rate;
}

void InspectedWorld::update_ended(Time now) {
    now_ = now;
    // The game's own clock may stand still, as in a playback that is paused.
    requests_.serve(real_time());
}

std::shared_ptr<InspectedWorld> inspect(Server& server) {
    return attach<InspectedServer>(server);
}

std::shared_ptr<InspectedWorld> inspect(Client& client) {
    return attach<InspectedClient>(client);
}

} // namespace entangle::inspector
