#pragma once

#include "findings.hpp"
#include "mesh/plan.hpp"

namespace sim::mesh {

/// What the games on all servers share with the checks.
struct Ledger {
    const Plan& plan;
    Findings& findings;
    /// While set, the games do nothing of their own accord, and nothing moves.
    bool is_resting = false;
    /// The entities that `populate` made and that never end. The first takes what comes back.
    std::vector<NetRef> immortals{};
    int coins = 0;
    /// Any that have been, for gifts to entities that are far away or have ended.
    std::vector<NetRef> known{};
    std::uint32_t streams = 0;
    /// By stream: how much news it has sent to all.
    std::map<std::uint32_t, std::uint32_t> news{};
    bool has_news = false;
};

/// The game on one run of one server. Coins change hands only by gifts, and by spawns that split a
/// purse, so their sum shows any entity or message that is lost or doubled.
class Host {
public:
    Host(Ledger& ledger, std::uint64_t seed)
        : ledger_{&ledger}, random_{seed}, stream_{++ledger.streams} {}

    void populate(Server& server);
    void step(Step& step);

private:
    void take(Server& server, const Event& event);
    void receive(Server& server, entt::entity entity, const realm::Gift& gift);
    void hear(Server& server, ClientId client, const realm::Shout& shout);
    void act(Server& server, entt::entity entity);
    void give(Server& server, NetRef to, int coins);
    /// Despawns the entity and its followers, and gives their coins away.
    void end(Server& server, entt::entity entity);
    entt::entity spawn_drifter(Server& server, int coins);
    glm::vec2 anywhere(float low, float high);

    Ledger* ledger_;
    Random random_;
    std::uint32_t stream_;
    std::uint32_t gifts_ = 0;
    /// In this step.
    std::set<entt::entity> ended_;
};

} // namespace sim::mesh
