#include "migration/archive/format.hpp"

#include "migration/archive/first_format.hpp"
#include "schema/stored/foreign_schema.hpp"
#include "schema/stored/stored_schema.hpp"
#include "schema/value/value_checker.hpp"
#include "world/entity_table.hpp"

namespace entangle::migration {
namespace {

using base::Buffer, base::NumberReader, base::put_number;

constexpr std::string_view magic = "ENTX";
/// The magic, the version, and eight bytes: the size of the whole, or in version 1 the schema's
/// hash.
constexpr std::size_t header_bytes = 4 + 2 + 8;
constexpr std::size_t checksum_bytes = 8;
constexpr std::size_t max_schema_memory = std::size_t{64} << 20U;
constexpr std::size_t max_entities = entt::entt_traits<entt::entity>::entity_mask;

template <typename Number>
void put_fixed(std::byte* at, Number number) {
    std::memcpy(at, &number, sizeof number);
}

/// Only the types and archetypes that the archive uses, since a game may store a great many small
/// ones. An archetype's required components count as used: a later patch must know which they were.
schema::Excerpt excerpt_for(const Archive& archive) {
    const schema::Catalog& catalog = *archive.catalog;
    std::vector<bool> has_archetype(catalog.archetypes.size());
    std::vector<bool> has_component(catalog.components.size());
    has_archetype[catalog.marked().index] = true;
    for (const SavedEntity& entity : archive.entities) {
        has_archetype[entity.lineage.archetype->index] = true;
    }
    for (const auto& [id, lineage] : archive.outsiders) {
        has_archetype[(lineage.archetype != nullptr ? *lineage.archetype : catalog.marked())
                          .index] = true;
    }
    schema::Excerpt excerpt{&catalog};
    for (const SavedColumn& column : archive.components) {
        if (column.type->category == schema::Category::saved) {
            excerpt.saved.push_back(column.type);
        } else {
            has_component[column.type->index] = true;
        }
    }
    for (const schema::Archetype& archetype : catalog.archetypes) {
        if (has_archetype[archetype.index]) {
            excerpt.archetypes.push_back(&archetype);
            for (const schema::Listing& listing : archetype.listings) {
                has_component[listing.component] =
                    has_component[listing.component] || !listing.optional;
            }
        }
    }
    for (const schema::Type& type : catalog.components) {
        if (has_component[type.index] && !type.refines) {
            excerpt.components.push_back(&type);
        }
    }
    return excerpt;
}

template <typename Element>
std::size_t place_in(const std::vector<const Element*>& list, const Element* element) {
    return static_cast<std::size_t>(std::ranges::lower_bound(list, element) - list.begin());
}

/// Most entities share their origin with the one before.
void put_lineage(Buffer& out, const Lineage& lineage, Origin& last,
                 const schema::Excerpt& excerpt) {
    const std::size_t archetype =
        lineage.archetype != nullptr ? place_in(excerpt.archetypes, lineage.archetype) + 1 : 0;
    put_number(out, archetype * 2 + (lineage.origin != last ? 1 : 0));
    if (std::exchange(last, lineage.origin) != lineage.origin) {
        put_number(out, to_number(lineage.origin));
    }
}

Lineage get_lineage(NumberReader& in, Origin& last, const schema::Catalog& catalog) {
    const std::size_t head = in.size(catalog.archetypes.size() * 2 + 1);
    last = head % 2 == 1 ? Origin{in.number()} : last;
    return {last, head >= 2 ? &catalog.archetypes[head / 2 - 1] : nullptr};
}

void put_entities(Buffer& out, const Archive& archive, const schema::Excerpt& excerpt) {
    std::uint64_t id = 0;
    Origin origin{};
    put_number(out, archive.entities.size());
    for (const auto& [ref, lineage] : archive.entities) {
        base::put_change(out, std::exchange(id, to_number(ref.id)), to_number(ref.id));
        put_number(out, to_number(ref.epoch));
        put_lineage(out, lineage, origin, excerpt);
    }
    put_number(out, archive.outsiders.size());
    for (const auto& [named, lineage] : archive.outsiders) {
        base::put_change(out, std::exchange(id, to_number(named)), to_number(named));
        put_lineage(out, lineage, origin, excerpt);
    }
}

Result<> get_entities(NumberReader& in, Archive& archive) {
    std::uint64_t id = 0;
    Origin origin{};
    const std::size_t count = in.size(in.remaining() / 3);
    if (count > max_entities) {
        return Error{Cause::limit_exceeded, "the save has more entities than a registry holds"};
    }
    entt::dense_set<NetId> seen;
    seen.reserve(count);
    archive.entities.resize(count);
    for (auto& [ref, lineage] : archive.entities) {
        ref = {NetId{id = in.changed(id)}, Epoch{in.uint32()}};
        lineage = get_lineage(in, origin, *archive.catalog);
        in.require(ref && ref.epoch != Epoch{} && lineage.archetype != nullptr &&
                   lineage.archetype->local == world::is_local(ref) && seen.insert(ref.id).second);
    }
    for (std::size_t left = in.size(in.remaining() / 2); left > 0 && !in.failed(); --left) {
        id = in.changed(id);
        archive.outsiders[NetId{id}] = get_lineage(in, origin, *archive.catalog);
    }
    return {};
}

/// A column's number counts through the schema's components, its saved ones, and the rules.
void put_column(Buffer& out, const SavedColumn& column, std::size_t number) {
    put_number(out, number);
    put_number(out, column.holders.size());
    for (std::uint32_t last = 0; const std::uint32_t holder : column.holders) {
        base::put_change(out, std::exchange(last, holder), holder);
    }
    base::put_bytes(out, column.values.bytes());
}

/// `last_held` has, for each entity, the last column that had it.
SavedColumn get_column(NumberReader& in, const schema::Type& type,
                       std::vector<const schema::Type*>& last_held) {
    SavedColumn column{
        &type, std::vector<std::uint32_t>(in.size(std::min(last_held.size(), in.remaining())))};
    for (std::uint32_t last = 0; std::uint32_t& holder : column.holders) {
        holder = last = in.changed(last);
        in.require(holder < last_held.size() && std::exchange(last_held[holder], &type) != &type);
    }
    const Bytes values = in.bytes();
    wire::BitReader bits{values};
    schema::ValueChecker checker{schema::Fidelity::full};
    for (std::size_t left = column.holders.size(); left > 0 && !bits.failed(); --left) {
        checker.check(type.root, bits);
    }
    if (in.require(bits.finished() && !type.refines)) {
        column.values.append(values, 0, bits.position());
    }
    return column;
}

void get_columns(NumberReader& in, Archive& archive) {
    std::vector<const schema::Type*> types;
    for (const auto* list :
         {&archive.catalog->components, &archive.catalog->saved, &rule_types()}) {
        for (const schema::Type& type : *list) {
            types.push_back(&type);
        }
    }
    std::vector<const schema::Type*> last_held(archive.entities.size());
    for (std::size_t next = 0; in.remaining() > 0;) {
        const std::size_t number = in.size(types.size() - 1);
        if (in.require(std::exchange(next, number + 1) <= number)) {
            (number + rule_types().size() < types.size() ? archive.components : archive.rules)
                .push_back(get_column(in, *types[number], last_held));
        }
    }
}

Result<Archive> read_contents(Bytes contents) {
    NumberReader in{contents};
    Archive archive{.schema_hash = in.number()};
    archive.tick = static_cast<Tick>(in.number(std::uint64_t{1} << 62U));
    if (in.number(1) == 1) {
        archive.world = {NetId{in.number(world::first_local_id - 1)}, ClientId{in.uint32()}};
    }
    archive.catalog =
        schema::read_schema(in.bytes(), schema::StoredVersion::second, max_schema_memory);
    if (!archive.catalog) {
        return Error{Cause::bad_data, "the save is damaged: its schema makes no sense, or needs "
                                      "more than the limit of 64 MiB"};
    }
    if (const Result<> checked = schema::check_for_values(*archive.catalog); !checked) {
        return Error{checked.error().cause,
                     "the save's schema is refused: " + checked.error().message};
    }
    archive.tick_rate = archive.catalog->tick_rate;
    if (Result<> read = get_entities(in, archive); !read) {
        return read.error();
    }
    get_columns(in, archive);
    if (in.failed()) {
        return Error{Cause::bad_data, "the save is damaged: its contents make no sense"};
    }
    return archive;
}

} // namespace

bool is_archive(Bytes bytes) {
    return bytes.size() >= magic.size() &&
           std::ranges::equal(bytes.first(magic.size()), wire::bytes_of(magic));
}

std::uint32_t version_of(Bytes bytes) {
    return wire::load_unaligned<std::uint16_t>(&bytes[magic.size()]);
}

std::vector<std::byte> write_archive(const Archive& archive) {
    const schema::Excerpt excerpt = excerpt_for(archive);
    Buffer described;
    put_schema(described, excerpt);

    std::size_t expected = 64 + described.size() + archive.entities.size() * 4;
    for (const auto* columns : {&archive.components, &archive.rules}) {
        for (const SavedColumn& column : *columns) {
            expected += 16 + column.holders.size() * 2 + column.values.bytes().size();
        }
    }
    Buffer out;
    out.reserve(expected);
    out.resize(header_bytes);
    std::ranges::copy(wire::bytes_of(magic), out.begin());
    put_fixed(&out[magic.size()], static_cast<std::uint16_t>(archive_version));
    put_number(out, archive.schema_hash);
    put_number(out, static_cast<std::uint64_t>(archive.tick));
    put_number(out, archive.world ? 1 : 0);
    if (archive.world) {
        put_number(out, to_number(archive.world->last_id));
        put_number(out, to_number(archive.world->last_client));
    }
    base::put_bytes(out, described);
    put_entities(out, archive, excerpt);
    for (const SavedColumn& column : archive.components) {
        put_column(out, column,
                   column.type->category == schema::Category::saved
                       ? excerpt.components.size() + place_in(excerpt.saved, column.type)
                       : place_in(excerpt.components, column.type));
    }
    for (const SavedColumn& column : archive.rules) {
        put_column(out, column,
                   excerpt.components.size() + excerpt.saved.size() + column.type->index);
    }
    const std::size_t body = out.size();
    out.resize(body + checksum_bytes);
    put_fixed(&out[header_bytes - 8], std::uint64_t{out.size()});
    put_fixed(&out[body], wire::fingerprint(Bytes{out}.first(body)));
    return out;
}

Result<Archive> read_archive(Bytes bytes, const std::shared_ptr<const schema::Catalog>& known) {
    const std::size_t held = std::min(bytes.size(), magic.size());
    if (!std::ranges::equal(bytes.first(held), wire::bytes_of(magic).first(held))) {
        return Error{Cause::bad_data, "this is not a save or an export of Entangle's"};
    }
    if (bytes.size() < header_bytes + checksum_bytes) {
        return Error{Cause::bad_data, bytes.empty() ? "the save is empty" : "the save is cut off"};
    }
    const std::uint32_t version = version_of(bytes);
    const auto stated = wire::load_unaligned<std::uint64_t>(&bytes[header_bytes - 8]);
    const Bytes body = bytes.first(bytes.size() - checksum_bytes);
    if (wire::load_unaligned<std::uint64_t>(&bytes[body.size()]) != wire::fingerprint(body)) {
        return Error{Cause::bad_data, version > 1 && stated > bytes.size()
                                          ? "the save is cut off: it has " +
                                                std::to_string(bytes.size()) + " of " +
                                                std::to_string(stated) + " bytes"
                                          : "the save is damaged: its checksum does not match"};
    }
    if (version < 1 || version > archive_version) {
        return Error{Cause::version_mismatch,
                     "the save has format version " + std::to_string(version) +
                         ", and needs a newer Entangle: this one reads up to version " +
                         std::to_string(archive_version)};
    }
    if (version > 1) {
        return read_contents(body.subspan(header_bytes));
    }
    if (!known || known->hash != stated) {
        return Error{Cause::schema_mismatch,
                     "the export is of format version 1, which describes no schema, and was made "
                     "with another; upgrade_export takes it with that build's schema file"};
    }
    return read_first_format(body.subspan(header_bytes), known);
}

} // namespace entangle::migration
