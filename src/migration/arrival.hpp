#pragma once

#include "mapping/loss_list.hpp"
#include "migration/open_references.hpp"

namespace entangle::migration {

/// Reads untrusted bytes, and carries them over to the server's schema. It changes nothing.
Result<Archive> open_archive(detail::ServerHost& host, Bytes bytes, const LoadSettings& settings,
                             mapping::LossList& losses);

/// Spawns an archive's entities, all or none. The caller decides which life each begins, and what
/// it replaces.
class Arrival {
public:
    /// The archive must be in the server's schema.
    Arrival(detail::ServerHost& host, const Archive& archive, mapping::LossList& losses);

    /// Each singleton that is here and in the archive too, with the place of its saved entity.
    [[nodiscard]] std::map<entt::entity, std::size_t> find_singletons() const;
    /// Such as "entity 7 (Crate)".
    [[nodiscard]] std::string name_of(std::size_t place) const;
    /// Whether a queued spawn has the id.
    [[nodiscard]] bool is_promised(NetId id) const {
        return std::ranges::binary_search(promised_, id);
    }

    /// Returns the new entities, in the archive's order.
    Result<std::vector<entt::entity>> perform();

    /// By place: the life that each entity begins. With none, it gets a fresh id.
    std::vector<NetRef> refs;
    /// The entities that are here and end, each with the place of its replacement.
    std::map<entt::entity, std::size_t> replaced;
    /// The saved entities that are not spawned, each with one that is here and stands for it.
    std::map<std::size_t, entt::entity> skipped;
    /// By place: the ghosts that become the saved entities. Their recipes do not run again, and a
    /// failure does not undo what has been written to them.
    std::map<std::size_t, entt::entity> promoted;

private:
    Result<> spawn_all();
    void restore(const SavedColumn& saved, std::map<std::uint32_t, OpenReferences>& open);
    void restore_rules();
    /// Takes from the promoted entities the components that the archive does not give them.
    void strip_promoted();
    [[nodiscard]] OpenReferences::Fields find_open(const schema::Type& type,
                                                   const schema::Value& value, std::byte* object);
    [[nodiscard]] Tick expiry_of(Tick saved) const;
    void end_replaced();
    [[nodiscard]] Named named(NetRef ref) const;
    [[nodiscard]] entt::entity resolve(NetRef ref);

    detail::ServerHost* host_;
    world::EntityTable* table_;
    const Archive* archive_;
    mapping::LossList* losses_;
    std::vector<NetId> promised_ = host_->lifecycle.promised_ids();
    /// By place; null for one that is skipped.
    std::vector<entt::entity> spawned_;
    entt::dense_map<NetId, entt::entity> by_saved_id_;
    /// Set when `resolve` takes an entity of another run for the one that is named.
    bool names_stranger_ = false;
};

} // namespace entangle::migration
