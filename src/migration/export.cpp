// Moves entities between servers. docs/protocol.md describes the format.

#include "migration/exported_rules.hpp"
#include "server/server_host.hpp"

#include <map>

namespace entangle {
namespace {

using migration::ExportedRules;

constexpr std::string_view export_magic = "ENTX";
constexpr std::uint64_t export_version = 1;
constexpr std::size_t checksum_bytes = 8;
/// The magic, the version and the schema's hash.
constexpr std::size_t export_header_bytes = 4 + 2 + 8;

/// One entity of an export, read but not yet spawned.
struct Exported {
    NetRef ref;
    const schema::Archetype* archetype = nullptr;
    NetRef leader;
    ExportedRules rules;
    std::vector<std::pair<const schema::Type*, schema::Value>> components;
};

/// Adds the children and the groups of these entities, and theirs in turn.
void add_relatives(const world::EntityTable& table, entt::sparse_set& family) {
    std::multimap<entt::entity, entt::entity> relatives;
    for (const auto [child, parent] : table.registry().view<const Parent>().each()) {
        relatives.emplace(parent.entity, child);
    }
    for (const auto [member, group] : table.registry().view<const Group>().each()) {
        relatives.emplace(group.leader, member);
        relatives.emplace(member, group.leader);
    }
    for (std::size_t index = 0; index < family.size(); ++index) {
        for (auto [entry, end] = relatives.equal_range(family.data()[index]); entry != end;
             ++entry) {
            if (table.shared_ref(entry->second) && !family.contains(entry->second) &&
                !table.registry().all_of<Despawning>(entry->second)) {
                family.push(entry->second);
            }
        }
    }
}

Result<> put_entity(wire::BitWriter& out, const world::EntityTable& table, entt::entity entity) {
    const auto ref_of = [&](entt::entity target) { return table.shared_ref(target); };
    const schema::Archetype& archetype = table.archetype_of(entity);
    const auto* group = table.registry().try_get<Group>(entity);
    schema::put_ref(out, table.ref(entity));
    wire::put_count(out, archetype.index);
    schema::put_ref(out, group != nullptr ? ref_of(group->leader) : NetRef{});
    ExportedRules::of(table, entity).write(out);
    schema::Codec codec{schema::Fidelity::full};
    schema::Value value;
    for (const schema::Listing& listing : archetype.listings) {
        const schema::Type& type = table.catalog().components[listing.component];
        // A refinement adds nothing to its component at full precision.
        out.flag(table.column(type).has(entity) && !type.refines);
        if (const std::byte* object = type.refines ? nullptr : table.column(type).find(entity)) {
            if (const schema::Node* misfit = codec.encode(type.root, object, value, ref_of)) {
                return schema::misfit_error(*misfit);
            }
            schema::put_value(out, value);
        }
    }
    return {};
}

Exported get_entity(wire::BitReader& in, const schema::Catalog& catalog) {
    Exported entity{.ref = schema::get_ref(in)};
    entity.archetype = &catalog.archetypes[wire::get_count(in, catalog.sent_archetypes - 1)];
    entity.leader = schema::get_ref(in);
    entity.rules = ExportedRules::read(in);
    entity.ref.epoch = Epoch{to_number(entity.ref.epoch) + 1};
    if (!entity.ref || world::is_local(entity.ref) || entity.ref.epoch == Epoch{}) {
        in.fail();
    }
    schema::Codec codec{schema::Fidelity::full};
    for (const schema::Listing& listing : entity.archetype->listings) {
        if (in.flag()) {
            const schema::Type& type = catalog.components[listing.component];
            codec.read(type.root, in,
                       entity.components.emplace_back(&type, schema::Value{}).second);
        }
    }
    return entity;
}

Result<std::vector<Exported>> parse_export(Bytes bytes, const schema::Catalog& catalog) {
    if (bytes.size() < export_header_bytes + checksum_bytes ||
        !std::ranges::equal(bytes.first(export_magic.size()), wire::bytes_of(export_magic))) {
        return Error{Cause::bad_data,
                     "these bytes are not an export of entities, or are cut short"};
    }
    const Bytes body = bytes.first(bytes.size() - checksum_bytes);
    wire::BitReader checksum{bytes.last(checksum_bytes)};
    wire::BitReader in{body, export_magic.size() * 8};
    if (wire::get_wide(checksum, 64) != wire::fingerprint(body)) {
        return Error{Cause::bad_data, "the export is damaged: its checksum does not match"};
    }
    if (const std::uint64_t version = in.get(16); version != export_version) {
        return Error{Cause::version_mismatch, "the export has format version " +
                                                  std::to_string(version) + ", which is unknown"};
    }
    if (wire::get_wide(in, 64) != catalog.hash) {
        return Error{Cause::schema_mismatch, "the export was made with another schema"};
    }
    std::vector<Exported> entities;
    std::map<NetId, bool> seen;
    for (std::uint32_t count = wire::get_count(in, in.remaining()); count > 0 && !in.failed();
         --count) {
        if (std::exchange(seen[entities.emplace_back(get_entity(in, catalog)).ref.id], true)) {
            in.fail();
        }
    }
    if (!in.finished()) {
        return Error{Cause::bad_data, "the export is damaged: its contents make no sense"};
    }
    return entities;
}

/// The entities that the arriving ones replace: their earlier lives, and singletons. Some may be
/// null.
Result<std::vector<entt::entity>> find_superseded(const world::EntityTable& table,
                                                  const std::vector<Exported>& arriving) {
    std::vector<entt::entity> superseded;
    for (const Exported& entity : arriving) {
        const world::SpawnStatus status = table.directory().status_of(entity.ref, table.tick());
        if (status == world::SpawnStatus::stale || status == world::SpawnStatus::duplicate) {
            return Error{Cause::stale, "entity " + std::to_string(to_number(entity.ref.id)) +
                                           " has already been here in this or a later life"};
        }
        if (status == world::SpawnStatus::supersedes) {
            superseded.push_back(table.directory().find(entity.ref.id).entity);
        }
        for (const auto& [type, value] : entity.components) {
            if (type->behaviour.singleton) {
                superseded.push_back(table.holder_of(table.column(*type)));
            }
        }
    }
    return superseded;
}

template <typename Resolve>
void restore(world::EntityTable& table, entt::entity entity, const Exported& exported,
             const Resolve& resolve) {
    schema::Codec codec{schema::Fidelity::full};
    for (const auto& [type, value] : exported.components) {
        if (type->refines) {
            continue;
        }
        const world::Objects object{*type};
        codec.decode(type->root, value, object[0], resolve);
        table.column(*type).set(entity, object[0]);
    }
}

} // namespace

Result<std::vector<std::byte>>
Server::export_entities(std::span<const entt::entity> entities) const {
    const world::EntityTable& table = host_->entities;
    entt::sparse_set family;
    for (const entt::entity entity : entities) {
        if (!table.shared_ref(entity)) {
            return Error{Cause::unknown_entity, "only replicated entities can be exported"};
        }
        if (!family.contains(entity)) {
            family.push(entity);
        }
    }
    add_relatives(table, family);

    wire::BitWriter out;
    out.append(wire::bytes_of(export_magic));
    out.put(export_version, 16);
    wire::put_wide(out, table.catalog().hash, 64);
    wire::put_count(out, family.size());
    for (const entt::entity entity : std::span{family.data(), family.size()}) {
        if (Result<> written = put_entity(out, table, entity); !written) {
            return written.error();
        }
    }
    out.pad_to_byte();
    wire::put_wide(out, wire::fingerprint(out.bytes()), 64);
    return std::vector<std::byte>{out.bytes().begin(), out.bytes().end()};
}

Result<std::vector<entt::entity>> Server::adopt(Bytes exported) {
    world::EntityTable& table = host_->entities;
    server::ServerLifecycle& lifecycle = host_->lifecycle;
    if (lifecycle.busy()) {
        return Error{Cause::not_permitted, "entities cannot be adopted inside a step"};
    }
    const Result<std::vector<Exported>> parsed = parse_export(exported, table.catalog());
    if (!parsed) {
        return parsed.error();
    }
    const Result<std::vector<entt::entity>> superseded = find_superseded(table, *parsed);
    if (!superseded) {
        return superseded.error();
    }

    world::Lifecycle::Transaction transaction{lifecycle};
    std::vector<entt::entity> adopted;
    std::map<NetId, entt::entity> by_id;
    for (const Exported& entity : *parsed) {
        by_id[entity.ref.id] = adopted.emplace_back(
            transaction.create({entity.archetype, entity.ref, Role::authority, false}));
    }
    const auto resolve = [&](NetRef ref) {
        const auto found = by_id.find(ref.id);
        return found != by_id.end() ? found->second : table.directory().resolve(ref);
    };
    for (std::size_t index = 0; index < adopted.size(); ++index) {
        restore(table, adopted[index], (*parsed)[index], resolve);
    }
    if (Result<> committed = transaction.commit(); !committed) {
        return committed.error();
    }
    for (const entt::entity entity : *superseded) {
        if (table.registry().valid(entity)) {
            table.retire(entity);
            table.registry().destroy(entity);
        }
    }
    // Rules go on after the recipes, to override any that a recipe has added.
    for (std::size_t index = 0; index < adopted.size(); ++index) {
        const Exported& entity = (*parsed)[index];
        lifecycle.reserve(entity.ref.id);
        if (const entt::handle made{table.registry(), adopted[index]}; made.valid()) {
            entity.rules.apply(made, table.tick());
            migration::set_or_remove(
                made, entity.leader ? std::optional{Group{resolve(entity.leader)}} : std::nullopt);
        }
    }
    return adopted;
}

} // namespace entangle
