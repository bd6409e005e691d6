#include "migration/archive/first_format.hpp"

#include "schema/value/codec.hpp"
#include "world/entity_table.hpp"

namespace entangle::migration {
namespace {

/// Keeps the sum with any tick from overflowing.
constexpr std::uint64_t max_ticks_left = std::uint64_t{1} << 62U;

class FirstFormatReader {
public:
    FirstFormatReader(Bytes contents, Archive& archive) : in_{contents}, archive_{&archive} {
        for (const schema::Type& type : archive.catalog->components) {
            archive.components.push_back({&type});
        }
    }

    bool read() {
        entt::dense_set<NetId> seen;
        for (std::uint32_t left = wire::get_count(in_, in_.remaining()); left > 0 && !in_.failed();
             --left) {
            read_entity();
            if (const NetRef ref = archive_->entities.back().ref;
                !ref || world::is_local(ref) || !seen.insert(ref.id).second) {
                in_.fail();
            }
        }
        std::erase_if(archive_->components,
                      [](const SavedColumn& column) { return column.holders.empty(); });
        return in_.finished();
    }

private:
    [[nodiscard]] std::uint32_t holder() const {
        return static_cast<std::uint32_t>(archive_->entities.size() - 1);
    }

    template <typename Rule>
    void add_rule(const Rule& rule, NetRef named = {}) {
        codec_.encode(rule_type<Rule>().root, &rule, value_, [&](entt::entity) { return named; });
        rule_column(*archive_, rule_type<Rule>()).add(holder(), value_);
    }

    void read_entity() {
        const schema::Catalog& catalog = *archive_->catalog;
        const NetRef ref = schema::get_ref(in_);
        const schema::Archetype& archetype =
            catalog.archetypes[wire::get_count(in_, catalog.sent_archetypes - 1)];
        archive_->entities.push_back({ref, {Origin::unknown, &archetype}});
        if (const NetRef leader = schema::get_ref(in_)) {
            add_rule(Group{}, leader);
        }
        read_rules();
        for (const schema::Listing& listing : archetype.listings) {
            SavedColumn& column = archive_->components[listing.component];
            if (!in_.flag()) {
                continue;
            }
            codec_.read(column.type->root, in_, value_);
            if (!in_.failed() && !column.type->refines) {
                column.add(holder(), value_);
            }
        }
    }

    void read_rules() {
        if (in_.flag()) {
            add_rule(OwnerOnly{});
        }
        if (in_.flag()) {
            add_rule(AlwaysRelevant{});
        }
        const bool has_rooms = in_.flag();
        const bool has_importance = in_.flag();
        const bool expires = in_.flag();
        if (has_rooms) {
            Rooms rooms{std::vector<RoomId>(wire::get_count(in_, in_.remaining() / 32))};
            for (RoomId& room : rooms.ids) {
                room = static_cast<RoomId>(in_.get(32));
            }
            add_rule(rooms);
        }
        if (has_importance) {
            add_rule(Importance{std::bit_cast<float>(static_cast<std::uint32_t>(in_.get(32)))});
        }
        if (expires) {
            // The archive's tick is 0.
            add_rule(Expiry{
                static_cast<Tick>(std::min(wire::get_sized<std::uint64_t>(in_), max_ticks_left))});
        }
    }

    wire::BitReader in_;
    Archive* archive_;
    schema::Codec codec_{schema::Fidelity::full};
    schema::Value value_;
};

} // namespace

Result<Archive> read_first_format(Bytes contents, std::shared_ptr<const schema::Catalog> catalog) {
    Archive archive{.schema_hash = catalog->hash, .tick_rate = catalog->tick_rate};
    archive.catalog = std::move(catalog);
    if (!FirstFormatReader{contents, archive}.read()) {
        return Error{Cause::bad_data, "the export is damaged: its contents make no sense"};
    }
    return archive;
}

} // namespace entangle::migration
