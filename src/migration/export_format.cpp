#include "migration/export_format.hpp"

#include "migration/open_references.hpp"

#include <set>

namespace entangle::migration {
namespace {

constexpr std::string_view export_magic = "ENTX";
/// Version 1 has no lineages and no ranges.
constexpr std::uint64_t export_version = 2;
constexpr std::size_t checksum_bytes = 8;
/// The magic, the version and the schema's hash.
constexpr std::size_t export_header_bytes = 4 + 2 + 8;

using Lineages = std::map<NetId, Lineage>;

/// Adds to `lineages` the entity and all that it names.
Result<> put_entity(wire::BitWriter& out, const detail::ServerHost& host, entt::entity entity,
                    Lineages& lineages) {
    const world::EntityTable& table = host.entities;
    const auto ref_of = [&](entt::entity named) {
        const NetRef ref = table.shared_ref(named);
        if (ref) {
            lineages[ref.id] = {origin_of(host, named), &table.archetype_of(named)};
        }
        return ref;
    };
    const schema::Archetype& archetype = table.archetype_of(entity);
    const auto* group = table.registry().try_get<Group>(entity);
    const NetRef ref = ref_of(entity);
    schema::put_ref(out, ref);
    wire::put_count(out, archetype.index);
    schema::put_ref(out, group != nullptr ? ref_of(group->leader) : NetRef{});
    ExportedRules::of(table, entity).write(out);
    schema::Codec codec{schema::Fidelity::full};
    schema::Value value;
    for (const schema::Listing& listing : archetype.listings) {
        const schema::Type& type = table.catalog().components[listing.component];
        // A refinement adds nothing to its component at full precision.
        out.flag(table.column(type).has(entity) && !type.refines);
        const std::byte* object = type.refines ? nullptr : table.column(type).find(entity);
        if (object == nullptr) {
            continue;
        }
        if (const schema::Node* misfit = codec.encode(type.root, object, value, ref_of)) {
            Error error = schema::misfit_error(*misfit);
            error.message = "entity " + std::to_string(to_number(ref.id)) + " (" + archetype.name +
                            ") cannot be exported: " + error.message;
            return error;
        }
        // An export holds one entity for each id, so an awaited one yields to any that is here.
        const AwaitedByPlace awaited = awaited_by(host, entity, type);
        for (std::size_t index = 0; !awaited.empty() && index < value.refs.size(); ++index) {
            const auto found = awaited.find(codec.sources()[index]);
            if (const Named named = found != awaited.end() ? found->second : Named{};
                named.ref && table.directory().find(named.ref.id).entity == entt::null) {
                value.refs[index] = named.ref;
                lineages.try_emplace(named.ref.id, named.lineage);
            }
        }
        schema::put_value(out, value);
    }
    return {};
}

ExportedEntity get_entity(wire::BitReader& in, const schema::Catalog& catalog) {
    ExportedEntity entity{.ref = schema::get_ref(in)};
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

void put_lineages(wire::BitWriter& out, const Lineages& lineages) {
    wire::put_count(out, lineages.size());
    std::uint64_t last_id = 0;
    Origin last{};
    for (const auto& [id, lineage] : lineages) {
        wire::put_sized(out, to_number(id) - std::exchange(last_id, to_number(id)));
        wire::put_count(out, lineage.archetype != nullptr ? lineage.archetype->index + 1 : 0);
        out.flag(lineage.origin != last);
        if (std::exchange(last, lineage.origin) != lineage.origin) {
            wire::put_wide(out, to_number(lineage.origin), 64);
        }
    }
}

Lineages get_lineages(wire::BitReader& in, const schema::Catalog& catalog) {
    Lineages lineages;
    std::uint64_t id = 0;
    Origin origin{};
    for (std::uint32_t count = wire::get_count(in, in.remaining()); count > 0 && !in.failed();
         --count) {
        id += wire::get_sized<std::uint64_t>(in);
        const std::uint32_t archetype = wire::get_count(in, catalog.sent_archetypes);
        origin = in.flag() ? Origin{wire::get_wide(in, 64)} : origin;
        lineages[NetId{id}] = {origin,
                               archetype > 0 ? &catalog.archetypes[archetype - 1] : nullptr};
    }
    return lineages;
}

void put_ranges(wire::BitWriter& out, const entt::registry& registry,
                std::span<const entt::entity> entities) {
    for (std::size_t index = 0; index < entities.size(); ++index) {
        if (const auto* range = registry.try_get<VisibleRange>(entities[index])) {
            wire::put_count(out, index);
            out.put(std::bit_cast<std::uint32_t>(range->distance), 32);
        }
    }
}

void get_ranges(wire::BitReader& in, std::span<ExportedEntity> entities) {
    while (in.remaining() > 32 && !in.failed() && !entities.empty()) {
        ExportedRules& rules = entities[wire::get_count(in, entities.size() - 1)].rules;
        rules.range = {std::bit_cast<float>(static_cast<std::uint32_t>(in.get(32)))};
    }
}

} // namespace

Result<std::vector<std::byte>> write_export(const detail::ServerHost& host,
                                            std::span<const entt::entity> entities) {
    Lineages lineages;
    wire::BitWriter out;
    out.append(wire::bytes_of(export_magic));
    out.put(export_version, 16);
    wire::put_wide(out, host.entities.catalog().hash, 64);
    wire::put_count(out, entities.size());
    for (const entt::entity entity : entities) {
        if (Result<> written = put_entity(out, host, entity, lineages); !written) {
            return written.error();
        }
    }
    put_lineages(out, lineages);
    put_ranges(out, host.entities.registry(), entities);
    out.pad_to_byte();
    wire::put_wide(out, wire::fingerprint(out.bytes()), 64);
    return std::vector<std::byte>{out.bytes().begin(), out.bytes().end()};
}

Result<Export> read_export(Bytes bytes, const schema::Catalog& catalog) {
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
    const std::uint64_t version = in.get(16);
    if (version < 1 || version > export_version) {
        return Error{Cause::version_mismatch, "the export has format version " +
                                                  std::to_string(version) + ", which is unknown"};
    }
    if (wire::get_wide(in, 64) != catalog.hash) {
        return Error{Cause::schema_mismatch, "the export was made with another schema"};
    }
    Export read;
    std::set<NetId> seen;
    for (std::uint32_t count = wire::get_count(in, in.remaining()); count > 0 && !in.failed();
         --count) {
        if (!seen.insert(read.entities.emplace_back(get_entity(in, catalog)).ref.id).second) {
            in.fail();
        }
    }
    if (version >= 2) {
        read.lineages = get_lineages(in, catalog);
        get_ranges(in, read.entities);
    }
    if (!in.finished()) {
        return Error{Cause::bad_data, "the export is damaged: its contents make no sense"};
    }
    return read;
}

} // namespace entangle::migration
