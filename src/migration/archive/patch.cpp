#include "migration/archive/patch.hpp"

#include "mapping/mapping.hpp"
#include "migration/archive/footprint.hpp"
#include "schema/description.hpp"

#include <entt/container/dense_set.hpp>

namespace entangle::migration {
namespace {

using mapping::LossList;
using mapping::Mapping;
using mapping::TypeMapping;
using schema::Archetype;
using schema::Catalog;
using schema::Type;

/// Whether some client gets `to` that would not have got `from`.
bool reaches_further(const Type& from, const Type& to) {
    return to.category == schema::Category::component &&
           (from.category == schema::Category::saved ||
            (from.behaviour.audience != schema::Audience::everyone &&
             from.behaviour.audience != to.behaviour.audience));
}

TypeMapping map_component(Mapping& mapping, const Type& from, const Catalog& catalog) {
    const Type* sent = find_by_id(catalog.components, from.id);
    const Type* to = sent != nullptr ? sent : find_by_id(catalog.saved, from.id);
    // A patch may publish a component. But if it has only reused the id, a secret would get out.
    if (to != nullptr && reaches_further(from, *to) && from.name != to->name) {
        return mapping.drop(from,
                            "was private, and its id is that of " + schema::plain_text(to->name));
    }
    if (to != nullptr && to->behaviour.singleton && !from.behaviour.singleton) {
        return mapping.drop(from, "is a singleton");
    }
    return mapping.map(from, to);
}

struct ArchetypeMapping {
    const Archetype* to = nullptr;
    std::optional<LossList::Index> loss;
};

ArchetypeMapping map_archetype(Mapping& mapping, const Archetype& from, const Catalog& catalog) {
    const Archetype* to = catalog.find(from.id);
    if (to == nullptr || to->local != from.local) {
        return {nullptr, mapping.add_loss(from.name, to == nullptr ? "is not"
                                                     : to->local   ? "is local"
                                                                   : "is not local")};
    }
    if (to->settings.version != from.settings.version) {
        return {to,
                mapping.add_loss(from.name, "is taken as it is, though it has another version")};
    }
    return {to};
}

bool is_required(const Archetype& archetype, const Type& type) {
    return std::ranges::any_of(archetype.listings, [&](const schema::Listing& listing) {
        return listing.component == type.index && !listing.optional;
    });
}

/// One call of `patch_archive`.
class Patcher {
public:
    Patcher(Archive from, std::shared_ptr<const Catalog> catalog, const std::string& destination,
            std::size_t max_bytes, LossList& losses)
        : from_{std::move(from)},
          to_{std::move(catalog), from_.schema_hash, from_.tick_rate, from_.tick, from_.world},
          losses_{&losses},
          mapping_{{mapping::in_full, destination, from_.schema_hash == to_.catalog->hash}, losses},
          room_{max_bytes} {}

    /// Returns nothing if the room runs out.
    std::optional<Patched> run() {
        for (const Archetype& archetype : from_.catalog->archetypes) {
            archetypes_.push_back(map_archetype(mapping_, archetype, *to_.catalog));
        }
        for (const SavedColumn& column : from_.components) {
            types_.push_back(map_component(mapping_, *column.type, *to_.catalog));
        }
        choose_entities();
        const std::vector<std::uint32_t> orphans = find_orphans();
        for (std::size_t place = 0; place < types_.size(); ++place) {
            if (SavedColumn column = convert(from_.components[place], &types_[place]);
                !column.holders.empty()) {
                to_.components.push_back(std::move(column));
            }
        }
        std::ranges::sort(to_.components, {}, [](const SavedColumn& column) {
            return std::pair{column.type->category, column.type->index};
        });
        for (SavedColumn& column : from_.rules) {
            to_.rules.push_back(convert(column, nullptr));
        }
        for (const SavedColumn& column : to_.components) {
            const double bytes = is_full_ ? 0 : footprint_of(column);
            is_full_ = is_full_ || bytes > static_cast<double>(room_);
            room_ -= is_full_ ? room_ : std::min(room_, static_cast<std::size_t>(bytes));
        }
        hide(orphans);
        add_required();
        return is_full_ ? std::nullopt : std::optional{Patched{std::move(to_), mapping_.guesses()}};
    }

private:
    static constexpr std::uint32_t lost = ~std::uint32_t{0};

    bool spend(std::size_t count, std::size_t bytes) {
        is_full_ = is_full_ || (count > 0 && bytes > room_ / count);
        room_ -= is_full_ ? room_ : count * bytes;
        return !is_full_;
    }

    /// The entities that were there only to hold singletons, all of which are lost.
    [[nodiscard]] std::vector<bool> find_emptied() const {
        std::vector<bool> is_emptied(from_.entities.size());
        for (const bool is_kept : {false, true}) {
            for (std::size_t place = 0; place < types_.size(); ++place) {
                const TypeMapping& type = types_[place];
                if (is_kept ? type.to != nullptr : type.from->behaviour.singleton) {
                    for (const std::uint32_t holder : from_.components[place].holders) {
                        is_emptied[holder] = !is_kept;
                    }
                }
            }
        }
        return is_emptied;
    }

    void choose_entities() {
        const std::vector<bool> is_emptied = find_emptied();
        places_.reserve(from_.entities.size());
        to_.entities.reserve(from_.entities.size());
        for (const auto& [ref, lineage] : from_.entities) {
            const ArchetypeMapping& archetype = archetypes_[lineage.archetype->index];
            if (archetype.loss) {
                losses_->count(*archetype.loss);
            }
            if (archetype.to == nullptr ||
                (is_emptied[places_.size()] && archetype.to->id == no_archetype)) {
                lost_ids_.insert(ref.id);
                places_.push_back(lost);
            } else {
                places_.push_back(static_cast<std::uint32_t>(to_.entities.size()));
                to_.entities.push_back({ref, {lineage.origin, archetype.to}});
            }
        }
        for (const auto& [id, lineage] : from_.outsiders) {
            const Archetype* archetype =
                lineage.archetype != nullptr ? archetypes_[lineage.archetype->index].to : nullptr;
            if (lineage.archetype != nullptr && archetype == nullptr) {
                lost_ids_.insert(id);
            }
            to_.outsiders[id] = {lineage.origin, archetype};
        }
    }

    /// The entities whose parent or leader is lost. That may have been all that hid them.
    [[nodiscard]] std::vector<std::uint32_t> find_orphans() const {
        std::vector<std::uint32_t> orphans;
        for (const auto* columns : {&from_.components, &from_.rules}) {
            for (const SavedColumn& column : *columns) {
                if (lost_ids_.empty() ||
                    (column.type != &rule_type<Group>() && column.type->id != first_reserved_id)) {
                    continue;
                }
                column.each([&](std::uint32_t holder, const schema::Value& value) {
                    if (places_[holder] != lost && !value.refs.empty() &&
                        lost_ids_.contains(value.refs[0].id)) {
                        orphans.push_back(places_[holder]);
                    }
                    return true;
                });
            }
        }
        return orphans;
    }

    void hide(std::span<const std::uint32_t> orphans) {
        if (orphans.empty()) {
            return;
        }
        SavedColumn& hidden = rule_column(to_, rule_type<OwnerOnly>());
        entt::dense_set<std::uint32_t> already;
        already.insert(hidden.holders.begin(), hidden.holders.end());
        for (const std::uint32_t orphan : orphans) {
            if (already.insert(orphan).second) {
                hidden.add(orphan, {});
                losses_->count(
                    mapping_.add_loss(to_.entities[orphan].lineage.archetype->name,
                                      "is made OwnerOnly, as its parent or leader is not"));
            }
        }
    }

    /// A rule has no mapping.
    SavedColumn convert(SavedColumn& column, const TypeMapping* type) {
        if (type != nullptr && type->to == nullptr) {
            const auto is_kept = [&](std::uint32_t holder) {
                return places_[holder] != lost || type->from->behaviour.singleton;
            };
            if (const auto count = std::ranges::count_if(column.holders, is_kept); count > 0) {
                losses_->count(type->loss, static_cast<std::uint64_t>(count));
            }
            return {};
        }
        const bool is_copy = type == nullptr || type->is_copy();
        SavedColumn converted{type != nullptr ? type->to : column.type};
        spend(column.holders.size(), converted.type->value->size);
        if (is_copy && lost_ids_.empty()) {
            spend(1, column.values.bytes().size());
            return {converted.type, std::move(column.holders), std::move(column.values)};
        }
        column.each([&](std::uint32_t holder, schema::Value& value) {
            if (places_[holder] == lost) {
                return true;
            }
            for (NetRef& ref : value.refs) {
                ref = lost_ids_.contains(ref.id) ? NetRef{} : ref;
            }
            if (!is_copy) {
                mapping_.convert(*type, value, value_);
            }
            converted.add(places_[holder], is_copy ? value : value_);
            return spend(1, (is_copy ? value : value_).bytes());
        });
        return converted;
    }

    /// An entity that lacks a component which its archetype had then too has had it removed.
    void add_required() {
        std::vector<std::vector<const Type*>> added(from_.catalog->archetypes.size());
        for (const Archetype& old : from_.catalog->archetypes) {
            const Archetype* now = archetypes_[old.index].to;
            for (const schema::Listing& listing :
                 now != nullptr ? std::span{now->listings} : std::span<const schema::Listing>{}) {
                const Type& type = to_.catalog->components[listing.component];
                const Type* was = find_by_id(from_.catalog->components, type.id);
                const auto mapped = std::ranges::find(types_, was, &TypeMapping::from);
                const bool is_lost = mapped != types_.end() && mapped->to == nullptr;
                if (!listing.optional && !type.refines &&
                    (was == nullptr || is_lost || !is_required(old, *was))) {
                    added[old.index].push_back(&type);
                }
            }
        }
        std::map<const Type*, std::vector<std::uint32_t>> holders;
        for (std::size_t place = 0; place < places_.size() && !is_full_; ++place) {
            for (const Type* type : added[from_.entities[place].lineage.archetype->index]) {
                if (places_[place] != lost && spend(1, type->value->size)) {
                    holders[type].push_back(places_[place]);
                }
            }
        }
        for (auto& [type, list] : holders) {
            to_.added.push_back({type, std::move(list)});
        }
    }

    Archive from_;
    Archive to_;
    LossList* losses_;
    Mapping mapping_;
    std::size_t room_;
    bool is_full_ = false;
    /// By the old catalog's archetypes, the old columns, and the old entities.
    std::vector<ArchetypeMapping> archetypes_;
    std::vector<TypeMapping> types_;
    std::vector<std::uint32_t> places_;
    entt::dense_set<NetId> lost_ids_;
    schema::Value value_;
};

} // namespace

Result<Patched> patch_archive(Archive archive, std::shared_ptr<const Catalog> catalog,
                              const std::string& destination, std::size_t max_bytes,
                              LossList& losses) {
    if (archive.schema_hash != catalog->hash && !mapping::are_related(*archive.catalog, *catalog)) {
        return Error{Cause::schema_mismatch,
                     "the save is of another game: none of its types is " + destination};
    }
    const bool has_entities = !archive.entities.empty();
    std::optional<Patched> patched =
        Patcher{std::move(archive), std::move(catalog), destination, max_bytes, losses}.run();
    if (!patched) {
        return Error{Cause::limit_exceeded, "the save's components need more than the limit of " +
                                                std::to_string(max_bytes) +
                                                " bytes (LoadSettings::max_bytes)"};
    }
    if (has_entities && patched->archive.entities.empty() && losses.total() > 0) {
        return Error{Cause::schema_mismatch,
                     "nothing of the save would be left: " + mapping::summarise(losses.met())};
    }
    return *std::move(patched);
}

std::vector<Loss> foresee_losses(const Catalog& from, const Catalog& to,
                                 const std::string& destination) {
    LossList losses;
    Mapping mapping{{mapping::in_full, destination, from.hash == to.hash}, losses};
    for (const Archetype& archetype : from.archetypes) {
        map_archetype(mapping, archetype, to);
    }
    for (const auto* types : {&from.components, &from.saved}) {
        for (const Type& type : *types) {
            if (!type.refines) {
                map_component(mapping, type, to);
            }
        }
    }
    std::vector<Loss> foreseen = losses.possible();
    for (const std::string& guess : mapping.guesses()) {
        foreseen.push_back({guess.substr(0, guess.find(' ')), guess});
    }
    return foreseen;
}

} // namespace entangle::migration
