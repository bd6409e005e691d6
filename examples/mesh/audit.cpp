#include "audit.hpp"

namespace coins {

Audit::Audit(const Fleet& fleet, const std::deque<Bot>& bots) {
    std::map<entangle::NetId, std::pair<glm::vec2, int>> world;
    std::map<std::uint32_t, int> counts;
    for (const Fleet::Member& member : fleet.members()) {
        for (const nlohmann::json& row :
             member.status.contains("world") ? member.status["world"] : nlohmann::json{}) {
            doubled += world.try_emplace(
                                row[0], glm::vec2{row[2].get<float>(), row[3].get<float>()}, row[4])
                               .second
                           ? 0
                           : 1;
            ++counts[row[1]];
            coins += row[4].get<int>();
        }
    }
    for (const int excess : {coins - all_coins, counts[merchant.value] - merchants,
                             counts[player.value] - static_cast<int>(bots.size())}) {
        (excess > 0 ? doubled : lost) += std::abs(excess);
    }

    const auto check = [&](bool is_right) {
        ++values_checked;
        mismatches += is_right ? 0 : 1;
    };
    for (const Bot& bot : bots) {
        const entt::entity own = bot.client.find_own<Position>();
        check(own != entt::null && bot.client.state() == entangle::ClientState::playing);
        if (own == entt::null) {
            continue;
        }
        for (const auto [entity, position, purse] :
             bot.registry.view<const Position, const Purse>().each()) {
            const auto real = world.find(bot.client.ref(entity).id);
            check(real != world.end() && glm::distance(real->second.first, position.value) < 0.02F);
            check(real != world.end() && real->second.second == purse.coins);
        }
        for (const auto& [id, real] : world) {
            if (glm::distance(real.first, bot.registry.get<Position>(own).value) <
                view_radius - 0.1F) {
                check(bot.client.resolve({id, entangle::Epoch::first}) != entt::null);
            }
        }
    }
}

} // namespace coins
