#include "migration/copy/live_encoder.hpp"

#include "schema/description.hpp"

namespace entangle::migration {

void count_cuts(const schema::ValueEncoder& encoder, mapping::LossList& losses) {
    for (const schema::Node* node : encoder.misfits()) {
        if (node->kind != schema::Node::Kind::scalar || !node->scalar.blends()) {
            losses.count(losses.add(node->path,
                                    "is cut to fit, as it is " + schema::describe(*node),
                                    mapping::LossList::Odds::possible));
        }
    }
}

void count_unsaved(const schema::Type& type, mapping::LossList& losses) {
    losses.count(losses.add(type.name, "names an entity that is not saved",
                            mapping::LossList::Odds::possible));
}

bool LiveEncoder::names_unsaved(const entt::sparse_set& ending) const {
    const world::EntityTable& table = host_->entities;
    return std::ranges::any_of(encoder_.named(), [&](entt::entity named) {
        return table.registry().valid(named) && !ending.contains(named) &&
               !table.registry().all_of<Despawning>(named) && !ref_of_(named);
    });
}

const schema::Value& LiveEncoder::encode(const world::Column& column, entt::entity entity) {
    const std::byte* object = column.find(entity);
    // A tag has no object, and nothing to read from one.
    constexpr std::byte nothing{};
    encoder_.encode(column.type().root, object != nullptr ? object : &nothing, value_, ref_of_);
    // An archive holds one entity for each id, so an awaited one yields to any that is here.
    const AwaitedByPlace awaited =
        value_.refs.empty() ? AwaitedByPlace{} : awaited_by(*host_, entity, column.type());
    for (std::size_t index = 0; !awaited.empty() && index < value_.refs.size(); ++index) {
        const auto found = awaited.find(encoder_.sources()[index]);
        if (const Named named = found != awaited.end() ? found->second : Named{};
            named.ref && host_->entities.directory().find(named.ref.id).entity == entt::null) {
            value_.refs[index] = named.ref;
            outsiders_->try_emplace(named.ref.id, named.lineage);
        }
    }
    return value_;
}

Archive empty_archive(const detail::ServerHost& host) {
    const schema::Catalog& catalog = host.entities.catalog();
    return {detail::Access::shared_catalog(host.entities.frozen_schema()), catalog.hash,
            catalog.tick_rate, host.entities.tick()};
}

SavedStorages::SavedStorages(const world::EntityTable& table) {
    for (const auto* types : {&table.catalog().components, &table.catalog().saved}) {
        for (const schema::Type& type : *types) {
            // A loaded entity would go on with a saved input for ever.
            if (!type.refines && type.twin != schema::Twin::shared_input) {
                all.emplace_back(table.registry(), type);
            }
        }
    }
    first_rule = all.size();
    for (const schema::Type& type : rule_types()) {
        if (std::as_const(table.registry()).storage(type.value->type) != nullptr) {
            all.emplace_back(table.registry(), type);
        }
    }
}

} // namespace entangle::migration
