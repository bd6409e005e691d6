#include "migration/export_format.hpp"

#include <set>

namespace entangle::migration {
namespace {

constexpr std::string_view export_magic = "ENTX";
/// Version 1 has no origins.
constexpr std::uint64_t export_version = 2;
constexpr std::size_t checksum_bytes = 8;
/// The magic, the version and the schema's hash.
constexpr std::size_t export_header_bytes = 4 + 2 + 8;

/// `ref_of` turns an entity into a reference.
Result<> put_entity(wire::BitWriter& out, const world::EntityTable& table, entt::entity entity,
                    const auto& ref_of) {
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

void put_origins(wire::BitWriter& out, const std::map<NetId, Origin>& origins) {
    wire::put_count(out, origins.size());
    std::uint64_t last_id = 0;
    Origin last{};
    for (const auto& [id, origin] : origins) {
        wire::put_sized(out, to_number(id) - std::exchange(last_id, to_number(id)));
        out.flag(origin != last);
        if (std::exchange(last, origin) != origin) {
            wire::put_wide(out, to_number(origin), 64);
        }
    }
}

std::map<NetId, Origin> get_origins(wire::BitReader& in) {
    std::map<NetId, Origin> origins;
    std::uint64_t id = 0;
    Origin origin{};
    for (std::uint32_t count = wire::get_count(in, in.remaining()); count > 0 && !in.failed();
         --count) {
        id += wire::get_sized<std::uint64_t>(in);
        origin = in.flag() ? Origin{wire::get_wide(in, 64)} : origin;
        origins[NetId{id}] = origin;
    }
    return origins;
}

} // namespace

Result<std::vector<std::byte>> write_export(const detail::ServerHost& host,
                                            std::span<const entt::entity> entities) {
    std::map<NetId, Origin> origins;
    const auto ref_of = [&](entt::entity entity) {
        const NetRef ref = host.entities.shared_ref(entity);
        if (ref) {
            origins.try_emplace(ref.id, origin_of(host, entity));
        }
        return ref;
    };
    wire::BitWriter out;
    out.append(wire::bytes_of(export_magic));
    out.put(export_version, 16);
    wire::put_wide(out, host.entities.catalog().hash, 64);
    wire::put_count(out, entities.size());
    for (const entt::entity entity : entities) {
        if (Result<> written = put_entity(out, host.entities, entity, ref_of); !written) {
            return written.error();
        }
    }
    put_origins(out, origins);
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
        read.origins = get_origins(in);
    }
    if (!in.finished()) {
        return Error{Cause::bad_data, "the export is damaged: its contents make no sense"};
    }
    return read;
}

} // namespace entangle::migration
