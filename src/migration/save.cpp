// Chooses and encodes the entities of a save or an export.

#include "migration/archive/format.hpp"
#include "migration/copy/world_copy.hpp"
#include "migration/family.hpp"

namespace entangle {
namespace {

using migration::Archive;
using migration::family_of;
using migration::Purpose;

/// Some entities, encoded at once.
class PartCopy final : public detail::SaveSource {
public:
    PartCopy(const detail::ServerHost& host, const entt::sparse_set& family, Purpose purpose,
             const entt::sparse_set& ending = entt::sparse_set{})
        : archive_{migration::empty_archive(host)} {
        const world::EntityTable& table = host.entities;
        const std::span members{family.data(), family.size()};
        for (const entt::entity entity : members) {
            archive_.entities.push_back({table.ref(entity), migration::lineage_of(host, entity)});
        }
        const auto ref_of = [&](entt::entity named) {
            const bool is_member = named != entt::null && family.contains(named);
            const NetRef ref = is_member ? table.ref(named)
                               : named != entt::null && ending.contains(named)
                                   ? NetRef{}
                                   : table.shared_ref(named);
            if (ref && !is_member) {
                archive_.outsiders[ref.id] = migration::lineage_of(host, named);
            }
            return ref;
        };
        migration::LiveEncoder encoder{host, ref_of, archive_.outsiders};
        const migration::SavedStorages storages{table};
        for (std::size_t place = 0; place < storages.all.size(); ++place) {
            const world::Column& column = storages.all[place];
            const bool is_rule = place >= storages.first_rule;
            migration::SavedColumn saved{&column.type()};
            for (std::uint32_t holder = 0; holder < members.size(); ++holder) {
                if (column.has(members[holder]) &&
                    (purpose == Purpose::to_save || is_exported(column, holder))) {
                    saved.add(holder, encoder.encode(column, members[holder]));
                    note_misfits(encoder.encoder(), holder, is_rule);
                    if (encoder.names_unsaved(ending)) {
                        migration::count_unsaved(column.type(), losses_);
                    }
                }
            }
            if (!saved.holders.empty()) {
                (is_rule ? archive_.rules : archive_.components).push_back(std::move(saved));
            }
        }
    }

    /// The first value that an export could not hold as it is.
    [[nodiscard]] const std::optional<Error>& misfit() const { return misfit_; }

    [[nodiscard]] EncodedSave encode() const override {
        return {migration::write_archive(archive_), losses_.met()};
    }

private:
    [[nodiscard]] bool is_exported(const world::Column& column, std::uint32_t holder) const {
        return column.type().category == schema::Category::saved ||
               std::ranges::binary_search(archive_.entities[holder].lineage.archetype->listings,
                                          column.type().index, {}, &schema::Listing::component);
    }

    void note_misfits(const schema::ValueEncoder& encoder, std::uint32_t holder, bool is_rule) {
        migration::count_cuts(encoder, losses_);
        if (!misfit_ && !is_rule && !encoder.misfits().empty()) {
            const auto& [ref, lineage] = archive_.entities[holder];
            misfit_ = schema::misfit_error(*encoder.misfits().front());
            misfit_->message = "entity " + std::to_string(to_number(ref.id)) + " (" +
                               lineage.archetype->name +
                               ") cannot be exported: " + misfit_->message;
        }
    }

    Archive archive_;
    mapping::LossList losses_;
    std::optional<Error> misfit_;
};

Error inside_a_step() {
    return {Cause::not_permitted, "nothing can be saved inside a step, where it is half changed"};
}

} // namespace

EncodedSave Save::encode() const {
    return source_->encode();
}

Result<std::vector<entt::entity>> Server::family(std::span<const entt::entity> entities) const {
    const Result<entt::sparse_set> all = family_of(host_->entities, entities, Purpose::to_export);
    if (!all) {
        return all.error();
    }
    return std::vector<entt::entity>(all->data(), all->data() + all->size());
}

Result<std::vector<std::byte>>
Server::export_entities(std::span<const entt::entity> entities) const {
    const Result<entt::sparse_set> all = family_of(host_->entities, entities, Purpose::to_export);
    if (!all) {
        return all.error();
    }
    const PartCopy copy{*host_, *all, Purpose::to_export};
    if (copy.misfit()) {
        return *copy.misfit();
    }
    return copy.encode().bytes;
}

Result<Save> Server::save() {
    if (host_->lifecycle.busy()) {
        return inside_a_step();
    }
    commit_spawns();
    return detail::Access::make<Save>(std::make_shared<migration::WorldCopy>(*host_));
}

Result<Save> Server::save(std::span<const entt::entity> entities) {
    if (host_->lifecycle.busy()) {
        return inside_a_step();
    }
    commit_spawns();
    const entt::sparse_set ending = host_->lifecycle.queued_despawns();
    const Result<entt::sparse_set> all =
        family_of(host_->entities, entities, Purpose::to_save, ending);
    if (!all) {
        return all.error();
    }
    return detail::Access::make<Save>(
        std::make_shared<PartCopy>(*host_, *all, Purpose::to_save, ending));
}

} // namespace entangle
