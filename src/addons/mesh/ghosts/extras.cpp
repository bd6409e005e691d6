#include "addons/mesh/ghosts/extras.hpp"

#include "base/packing.hpp"
#include "migration/archive/archive.hpp"
#include "migration/open_references.hpp"
#include "schema/hash.hpp"

namespace entangle::mesh {
namespace {

const schema::Type& viewpoint_type() {
    static const Schema* const schema = [] {
        SchemaBuilder types;
        types.saved<Viewpoint>(0, "Viewpoint")
            .field("client", &Viewpoint::client)
            .field("radius", &Viewpoint::radius);
        return new Schema{types.build().value()};
    }();
    return detail::catalog_of(*schema).saved.front();
}

} // namespace

Extras::Extras(world::EntityTable& entities) : entities_{&entities} {
    entt::registry& registry = entities.registry();
    const auto add = [&](const schema::Type& type, bool is_on_ghosts) {
        const world::Column column{registry, type};
        entities.storage_check().add(column.storage());
        if (is_on_ghosts) {
            columns_.push_back(column);
            objects_.emplace_back(type, 2);
        } else {
            withheld_.push_back(&column.storage());
        }
    };
    for (const schema::Type& rule : migration::rule_types()) {
        add(rule, &rule != &migration::rule_type<Expiry>());
    }
    add(viewpoint_type(), true);
    for (const schema::Type& type : entities.catalog().saved) {
        add(type, type.behaviour.on_ghosts);
    }
    withheld_.push_back(&registry.storage<Pinned>());
    withheld_.push_back(&registry.storage<migration::OpenReferences>());
}

Bytes Extras::encode(entt::entity entity) {
    out_.clear();
    for (std::size_t place = 0; place < columns_.size(); ++place) {
        if (const world::Column& column = columns_[place]; column.has(entity)) {
            codec_.encode(column.type().root, column.find(entity), value_,
                          [&](entt::entity named) { return entities_->shared_ref(named); });
            wire::put_count(out_, place + 1);
            schema::put_value(out_, value_);
        }
    }
    if (out_.size() > 0) {
        wire::put_count(out_, 0);
    }
    return out_.bytes();
}

void Extras::write(entt::entity entity, Bytes extras, std::vector<NetRef>& named) {
    wire::BitReader in{extras};
    std::size_t next = extras.empty() ? 0 : wire::get_count(in, columns_.size());
    for (std::size_t place = 0; place < columns_.size(); ++place) {
        const schema::Type& type = columns_[place].type();
        if (next == place + 1) {
            codec_.read(type.root, in, value_);
        }
        if (next != place + 1 || in.failed()) {
            columns_[place].storage().remove(entity);
            continue;
        }
        const world::Objects& objects = objects_[place];
        type.value->assign(objects[1], objects[0]);
        codec_.decode(type.root, value_, objects[1],
                      [&](NetRef ref) { return entities_->directory().resolve(ref); });
        columns_[place].set(entity, objects[1]);
        named.insert(named.end(), value_.refs.begin(), value_.refs.end());
        next = wire::get_count(in, columns_.size());
    }
}

void Extras::strip(entt::entity entity) const {
    for (entt::sparse_set* storage : withheld_) {
        storage->remove(entity);
    }
}

std::uint64_t Extras::signature() const {
    const schema::Catalog& catalog = entities_->catalog();
    // The saved types stand in as messages, which a catalog's signature covers.
    schema::Catalog shown{.tick_rate = catalog.tick_rate};
    shown.messages = catalog.saved;
    schema::set_hashes(shown);
    std::vector<std::uint64_t> facts{catalog.signature, shown.signature};
    for (const schema::Type& type : catalog.saved) {
        facts.push_back(type.behaviour.on_ghosts ? 1 : 0);
    }
    for (const schema::Archetype& local :
         std::span{catalog.archetypes}.subspan(catalog.sent_archetypes)) {
        facts.push_back(local.id.value);
    }
    return wire::fingerprint(base::packed(facts));
}

} // namespace entangle::mesh
