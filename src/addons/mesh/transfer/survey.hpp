#pragma once

#include "addons/mesh/clients/travellers.hpp"
#include "addons/mesh/ghosts/ghost_table.hpp"
#include "addons/mesh/transfer/parties.hpp"

namespace entangle::mesh {

/// Looks at where all of this server's entities and clients are, once for each checkpoint.
class Survey {
public:
    struct Move {
        RunId to{};
        Party party;
    };

    /// A server that is draining names the `heir` of what has no place.
    Survey(const Context& context, const CellMap& cells, const Locator& locator,
           const Parties& parties, const GhostTable& ghosts, const Travellers& travellers,
           std::optional<RunId> heir);

    /// The parties that should be on other servers.
    std::vector<Move> moves;
    /// As in `Head`.
    ByCell loads;
    std::set<CellId> watched;
    /// Those that can be handed off.
    std::size_t entities = 0;

private:
    /// The quick way for most entities: those that go by their own place, and are in a cell here.
    bool count_if_at_home(entt::entity entity);
    /// `none` if the party is to stay.
    RunId weigh(std::span<const entt::entity> members, std::span<const ClientId> clients,
                entt::entity decider);
    /// The server of a ghost or a client that the party must be with, if any.
    [[nodiscard]] RunId drawn_to(std::span<const entt::entity> members,
                                 std::span<const ClientId> clients) const;
    [[nodiscard]] RunId source_of(entt::entity ghost) const;
    void watch();

    Context context_;
    const CellMap* cells_;
    const Locator* locator_;
    const Parties* parties_;
    const GhostTable* ghosts_;
    const Travellers* travellers_;
    std::optional<RunId> heir_;
    std::vector<std::uint64_t> cell_loads_ = std::vector<std::uint64_t>(cells_->size());
};

} // namespace entangle::mesh
