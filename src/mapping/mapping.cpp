#include "mapping/mapping.hpp"

#include "schema/time_scale.hpp"

#include "schema/description.hpp"

namespace entangle::mapping {
namespace {

/// The nodes of which a mapping takes all, and those of which it takes nothing.
struct Division {
    std::vector<const Node*> taken;
    std::vector<const Node*> left;

    void add(const FieldMapping& mapping) {
        const std::size_t left_before = left.size();
        for (const FieldMapping::Dropped& member : mapping.dropped) {
            left.push_back(member.node);
        }
        for (const FieldMapping& child : mapping.children) {
            add(child);
        }
        if (mapping.from != nullptr && mapping.to != nullptr && left.size() == left_before) {
            taken.push_back(mapping.from);
        }
    }
};

/// Resets the second of two objects to the first, and returns it.
void* reset(const Node& node, const std::shared_ptr<void>& pair) {
    void* working = static_cast<std::byte*>(pair.get()) + node.access->size;
    node.access->assign(working, pair.get());
    return working;
}

bool shares_a_name(const Type& from, const Type* to) {
    return to != nullptr &&
           (from.name == to->name || std::ranges::any_of(to->root.children, [&](const Node& own) {
                return std::ranges::any_of(from.root.children, [&](const Node& theirs) {
                    return from.root.name_of(theirs) == to->root.name_of(own);
                });
            }));
}

} // namespace

TypeMapping Mapping::drop(const Type& from, const std::string& why) {
    return {.from = &from, .loss = add_loss(from.name, why)};
}

FieldMapping Mapping::match(const Node& from, const Node& to, Fidelity fidelity,
                            std::vector<const Node*> excused) {
    Terms terms = terms_;
    terms.fidelities.to = fidelity;
    terms.has_same_hash &= is_hashed_;
    FieldMatcher matcher{terms, *losses_};
    matcher.excuse(std::move(excused));
    FieldMapping mapping{.to = &to};
    if (FieldMatcher::can_match(from, to)) {
        mapping = matcher.match(from, to);
    } else {
        put_default(to, {}, fidelity, mapping.fallback);
    }
    for (const auto& [old, now] : matcher.guesses()) {
        guesses_.push_back(schema::plain_text(old) + " is taken for " + schema::plain_text(now) +
                           ", which is in its place; say so with formerly()");
    }
    return mapping;
}

TypeMapping Mapping::map(const Type& from, const Type* to) {
    if (to == nullptr) {
        return drop(from, "is not");
    }
    is_hashed_ = from.category != schema::Category::saved && to->category == from.category;
    if (from.version == to->version) {
        return FieldMatcher::can_match(from.root, to->root)
                   ? TypeMapping{&from,
                                 to,
                                 {},
                                 match(from.root, to->root, terms_.fidelities.to, {})}
                   : drop(from, "is " + schema::describe(to->root));
    }
    const auto upgrade = std::ranges::find(to->upgrades, from.version, &schema::Upgrade::version);
    const std::string versions = "of version " + std::to_string(from.version);
    if (upgrade == to->upgrades.end() || !FieldMatcher::can_match(from.root, upgrade->old)) {
        return drop(from,
                    versions + " has no upgrade_from() to version " + std::to_string(to->version));
    }

    // What the function reads is its to lose, and all else the new type's.
    Division division;
    division.add(match(from.root, upgrade->old, Fidelity::full, {&from.root}));
    TypeMapping mapping{&from, to,
                        losses_->add(from.name, versions + " is cut to fit after its upgrade",
                                     LossList::Odds::possible),
                        match(from.root, to->root, Fidelity::full, division.taken)};
    mapping.upgrading = {&*upgrade, match(from.root, upgrade->old, Fidelity::full, division.left)};
    if (mapping.fields.from == nullptr && !division.left.empty()) {
        mapping.fields.loss = add_loss(division.left[0]->path, "is not");
    }
    if (upgrade->function) {
        mapping.upgrading->olds = upgrade->old.access->make_array(2);
        mapping.upgrading->values = to->root.access->make_array(2);
    }
    return mapping;
}

bool Mapping::convert(const TypeMapping& mapping, const Value& in, Value& out) {
    ENTANGLE_ASSERT(mapping.to != nullptr, "a type that is lost is not converted");
    const std::uint64_t before = converter_.misfits();
    if (mapping.upgrading) {
        return upgrade(mapping, in, out);
    }
    converter_.convert(mapping.fields, terms_.fidelities, in, out);
    return converter_.misfits() == before;
}

bool Mapping::upgrade(const TypeMapping& mapping, const Value& in, Value& out) {
    const auto& [upgrade, to_old, olds, values] = *mapping.upgrading;
    const Node& root = mapping.to->root;
    const auto convert_in_full = [&](const FieldMapping& fields, Value& converted) {
        if (fields.from != nullptr) {
            converter_.convert(fields, {terms_.fidelities.from, Fidelity::full}, in, converted);
            return;
        }
        // One of the two versions has a serializer, and the other fields or another serializer.
        converted = fields.fallback;
        if (fields.loss) {
            losses_->count(*fields.loss);
        }
    };
    convert_in_full(to_old, scratch_);
    convert_in_full(mapping.fields, out);
    // A tool has only the function's description, and needs only the losses.
    if (!upgrade->function) {
        return true;
    }

    stand_ins_.clear();
    const auto stand_in = [&](NetRef ref) {
        const auto next = static_cast<entt::entity>(stand_ins_.size());
        return ref == NetRef{} ? entt::null : stand_ins_.try_emplace(ref, next).first->second;
    };
    void* old = reset(upgrade->old, olds);
    void* value = reset(root, values);
    decoder_.decode(upgrade->old, scratch_, old, stand_in);
    decoder_.decode(root, out, value, stand_in);
    upgrade->function(old, value);
    const Node* misfit = encoder_.encode(root, value, out, [&](entt::entity entity) {
        const auto place = static_cast<std::size_t>(entity);
        return place < stand_ins_.size()
                   ? stand_ins_.begin()[static_cast<std::ptrdiff_t>(place)].first
                   : NetRef{};
    });
    if (misfit != nullptr) {
        losses_->count(mapping.loss);
    }
    return misfit == nullptr;
}

bool are_related(const schema::Catalog& from, const schema::Catalog& to) {
    bool has_any = false;
    for (const auto* types : {&from.components, &from.saved}) {
        for (const Type& type : *types) {
            // Any game may have these two.
            if (type.id == first_reserved_id || type.id == schema::TimeScale::id) {
                continue;
            }
            has_any = true;
            if (shares_a_name(type, find_by_id(to.components, type.id)) ||
                shares_a_name(type, find_by_id(to.saved, type.id))) {
                return true;
            }
        }
    }
    return !has_any || std::ranges::any_of(to.archetypes, [&](const schema::Archetype& own) {
        const schema::Archetype* theirs = from.find(own.id);
        return own.id != no_archetype && theirs != nullptr && theirs->name == own.name;
    });
}

} // namespace entangle::mapping
