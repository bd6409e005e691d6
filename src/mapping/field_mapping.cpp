#include "mapping/field_mapping.hpp"

#include "schema/description.hpp"

namespace entangle::mapping {
namespace {

using Kind = FieldMapping::Kind;

bool is_rotation(const Node& node) {
    return node.scalar.kind == wire::Scalar::Kind::rotation;
}

bool is_optional(const Node& node) {
    return node.kind == Node::Kind::optional;
}

/// How many sequences are one inside the other.
int levels_of(const Node& node) {
    return node.is_sequence() ? 1 + levels_of(node.children[0]) : 0;
}

Kind kind_of(const Node& from, const Node& to) {
    if (from.is_sequence() && to.is_sequence()) {
        if (is_optional(to) && levels_of(to) > levels_of(from)) {
            return Kind::wrap;
        }
        if (is_optional(from) && levels_of(from) > levels_of(to)) {
            return Kind::unwrap;
        }
        return !to.is_keyed() || from.kind == to.kind ? Kind::sequence : Kind::fresh;
    }
    if (from.kind != to.kind) {
        return is_optional(to) ? Kind::wrap : is_optional(from) ? Kind::unwrap : Kind::fresh;
    }
    if (from.type_version != to.type_version && to.type_version != 0) {
        return Kind::fresh;
    }
    switch (to.kind) {
    case Node::Kind::scalar:
        return is_rotation(from) == is_rotation(to) ? Kind::number : Kind::fresh;
    case Node::Kind::reference:
        return Kind::copy;
    case Node::Kind::text:
        return Kind::text;
    case Node::Kind::custom:
        return from.version == to.version ? Kind::custom : Kind::fresh;
    case Node::Kind::variant:
        return Kind::variant;
    default:
        return Kind::group;
    }
}

/// How near two alternatives that are no structs are: 2 if their numbers have the same sizes
/// throughout, 1 if only the same kinds, and otherwise 0.
int likeness(const Node& one, const Node& other) {
    if (one.kind != other.kind || one.scalar.kind != other.scalar.kind ||
        one.children.size() != other.children.size()) {
        return 0;
    }
    int least =
        one.scalar.bytes == other.scalar.bytes && one.scalar.is_signed == other.scalar.is_signed
            ? 2
            : 1;
    for (std::size_t place = 0; place < one.children.size(); ++place) {
        const Node& mine = one.children[place];
        const Node& theirs = other.children[place];
        const bool is_renamed =
            one.kind == Node::Kind::group && one.name_of(mine) != other.name_of(theirs);
        least = std::min(least, is_renamed ? 0 : likeness(mine, theirs));
    }
    return least;
}

bool has_name(const Node& alternative, const Node& other) {
    return !other.type_names.empty() &&
           std::ranges::count(alternative.type_names, other.type_names[0]) > 0;
}

const Node* find_member(const Node& group, std::string_view name) {
    const auto found = std::ranges::find(group.children, name,
                                         [&](const Node& member) { return group.name_of(member); });
    return found != group.children.end() ? &*found : nullptr;
}

bool had_name(const Node& member, std::string_view name) {
    return std::ranges::count(member.former_names, name) > 0;
}

/// Whether `member` of `group` is what `other` has under the former name `name`. A namesake in
/// `other` rules that out, unless `other` is from before the namesake was itself renamed.
bool was_called(const Node& group, const Node& member, const Node& other, std::string_view name) {
    if (!had_name(member, name)) {
        return false;
    }
    const std::string_view now = group.name_of(member);
    const Node* namesake = find_member(other, now);
    return namesake == nullptr || (!had_name(*namesake, name) &&
                                   std::ranges::any_of(group.children, [&](const Node& sibling) {
                                       return had_name(sibling, now);
                                   }));
}

bool is_copy(const FieldMapping& mapping) {
    const Node& from = *mapping.from;
    const Node& to = *mapping.to;
    std::uint32_t place = 0;
    return from.kind == to.kind && from.count == to.count &&
           from.children.size() == to.children.size() &&
           std::ranges::all_of(mapping.children, [&](const FieldMapping& child) {
               return child.kind == Kind::copy && child.place == place++;
           });
}

bool may_lose(const FieldMapping& mapping) {
    return mapping.loss || !mapping.dropped.empty() ||
           std::ranges::any_of(mapping.children, may_lose);
}

} // namespace

bool FieldMatcher::can_match(const Node& from, const Node& to) {
    switch (kind_of(from, to)) {
    case Kind::fresh:
        return false;
    case Kind::sequence:
        return to.kind == Node::Kind::map
                   ? can_match(from.key(), to.key()) && can_match(*from.mapped(), *to.mapped())
                   : can_match(from.children[0], to.children[0]);
    case Kind::wrap:
        return can_match(from, to.children[0]);
    case Kind::unwrap:
        return can_match(from.children[0], to);
    default:
        return true;
    }
}

std::optional<LossList::Index> FieldMatcher::add_loss(const Node& from, const std::string& rest,
                                                      LossList::Odds odds) {
    return excused_depth_ > 0 || std::ranges::count(excused_, &from) > 0
               ? std::nullopt
               : std::optional{losses_->add(from.path, rest, odds)};
}

std::optional<LossList::Index> FieldMatcher::add_misfit(const Node& from, const Node& to) {
    return add_loss(from,
                    "is cut to fit, as it is " + schema::describe(to) + " " + terms_->destination,
                    LossList::Odds::possible);
}

FieldMapping FieldMatcher::match(const Node& from, const Node& to,
                                 const schema::Sample& enclosing) {
    ENTANGLE_ASSERT(can_match(from, to), "only nodes that can match are matched");
    FieldMapping mapping{kind_of(from, to), &from, &to};
    const int is_excused = std::ranges::count(excused_, &from) > 0 ? 1 : 0;
    excused_depth_ += is_excused;
    const schema::Sample inside = schema::sample_inside(to, enclosing);
    bool needs_fallback = mapping.kind == Kind::unwrap;
    switch (mapping.kind) {
    case Kind::group:
        match_members(mapping, inside);
        break;
    case Kind::variant:
        match_alternatives(mapping);
        needs_fallback = std::ranges::count(mapping.children, Kind::fresh, &FieldMapping::kind) > 0;
        break;
    case Kind::sequence:
        mapping.children.push_back(to.kind == Node::Kind::map
                                       ? match_entry(from, to)
                                       : match(from.children[0], to.children[0], inside));
        needs_fallback = to.kind == Node::Kind::array && !is_copy(mapping);
        if (from.count > to.count || (to.is_keyed() && may_lose(key_of(mapping)))) {
            mapping.loss = add_misfit(from, to);
        }
        break;
    case Kind::wrap:
        mapping.children.push_back(match(from, to.children[0]));
        break;
    case Kind::unwrap:
        mapping.children.push_back(match(from.children[0], to, enclosing));
        break;
    default:
        match_leaf(mapping);
    }
    if (needs_fallback) {
        put_default(to, enclosing, terms_->fidelities.to, mapping.fallback);
    }
    if (mapping.kind >= Kind::group && mapping.kind < Kind::wrap && is_copy(mapping)) {
        mapping.kind = Kind::copy;
    }
    excused_depth_ -= is_excused;
    return mapping;
}

FieldMapping FieldMatcher::match_entry(const Node& from_map, const Node& to_map) {
    FieldMapping entry{Kind::group, from_map.children.data(), to_map.children.data()};
    entry.children.push_back(match(from_map.key(), to_map.key()));
    entry.children.push_back(match(*from_map.mapped(), *to_map.mapped()));
    entry.children.back().place = 1;
    entry.kind = is_copy(entry) ? Kind::copy : Kind::group;
    return entry;
}

void FieldMatcher::match_leaf(FieldMapping& mapping) {
    const Node& from = *mapping.from;
    const Node& to = *mapping.to;
    const Fidelities fidelities = terms_->fidelities;
    if ((mapping.kind == Kind::number && is_same(from.scalar, to.scalar, fidelities)) ||
        (mapping.kind == Kind::text && from.count == to.count)) {
        mapping.kind = Kind::copy;
    } else if (mapping.kind == Kind::custom) {
        mapping.loss =
            add_loss(from, "is dropped where its serializer cannot read it " + terms_->destination,
                     LossList::Odds::possible);
    } else if (mapping.kind == Kind::number ? may_change(from.scalar, to.scalar, fidelities)
                                            : from.count > to.count) {
        mapping.loss = add_misfit(from, to);
    }
}

std::vector<std::uint32_t> FieldMatcher::pair_members(const Node& from, const Node& to) {
    std::vector<std::uint32_t> sources(to.children.size(), nowhere);
    std::vector<bool> is_taken(from.children.size());
    const auto pair_if = [&](const auto& is_pair) {
        for (std::size_t target = 0; target < sources.size(); ++target) {
            const Node& now = to.children[target];
            for (std::uint32_t source = 0; source < is_taken.size() && sources[target] == nowhere;
                 ++source) {
                const Node& old = from.children[source];
                if (!is_taken[source] && is_pair(old, now) && can_match(old, now)) {
                    sources[target] = source;
                    is_taken[source] = true;
                }
            }
        }
    };
    // Former names come first, since a new field may have taken one. Either side may be the newer.
    pair_if([&](const Node& old, const Node& now) {
        return was_called(to, now, from, from.name_of(old)) ||
               was_called(from, old, to, to.name_of(now));
    });
    pair_if([&](const Node& old, const Node& now) { return from.name_of(old) == to.name_of(now); });
    if (terms_->has_same_hash) {
        for (std::uint32_t place = 0; place < std::min(sources.size(), is_taken.size()); ++place) {
            if (sources[place] == nowhere && !is_taken[place] &&
                can_match(from.children[place], to.children[place])) {
                sources[place] = place;
                guesses_.emplace_back(from.children[place].path, to.children[place].path);
            }
        }
    }
    return sources;
}

void FieldMatcher::match_members(FieldMapping& mapping, const schema::Sample& inside) {
    const Node& from = *mapping.from;
    const Node& to = *mapping.to;
    const std::vector<std::uint32_t> sources = pair_members(from, to);
    std::vector<bool> is_taken(from.children.size());
    for (std::size_t target = 0; target < sources.size(); ++target) {
        const Node& member = to.children[target];
        if (const std::uint32_t source = sources[target]; source != nowhere) {
            mapping.children.push_back(match(from.children[source], member, inside));
            mapping.children.back().place = source;
            is_taken[source] = true;
        } else {
            mapping.children.push_back({.to = &member});
            put_default(member, inside, terms_->fidelities.to, mapping.children.back().fallback);
        }
    }
    for (std::size_t source = 0; source < is_taken.size(); ++source) {
        const Node& member = from.children[source];
        if (!is_taken[source]) {
            const char* why = find_member(to, from.name_of(member)) != nullptr
                                  ? "is of another kind or version "
                                  : "is not ";
            mapping.dropped.push_back(
                {&member, add_loss(member, why + terms_->destination, terms_->odds)});
        }
    }
}

/// A struct goes to the struct of its name. Any other alternative goes to the one that is most like
/// it, or else to the one in its place.
std::vector<std::uint32_t> FieldMatcher::pair_alternatives(const Node& from, const Node& to) {
    const std::vector<Node>& olds = from.children;
    const std::vector<Node>& nows = to.children;
    std::vector<std::uint32_t> targets(olds.size(), nowhere);
    std::vector<bool> is_taken(nows.size());
    const auto try_pair = [&](std::size_t source, std::size_t target, const auto& is_pair) {
        const bool pairs = source < olds.size() && targets[source] == nowhere &&
                           !is_taken[target] && is_pair(olds[source], nows[target]) &&
                           can_match(olds[source], nows[target]);
        if (pairs) {
            targets[source] = static_cast<std::uint32_t>(target);
            is_taken[target] = true;
        }
        return pairs;
    };
    const auto pair_if = [&](const auto& is_pair) {
        for (std::size_t place = 0; place < nows.size(); ++place) {
            try_pair(place, place, is_pair);
        }
        for (std::size_t pair = 0; pair < nows.size() * olds.size(); ++pair) {
            try_pair(pair % olds.size(), pair / olds.size(), is_pair);
        }
    };
    const auto are_plain = [](const Node& old, const Node& now) {
        return old.type_names.empty() && now.type_names.empty();
    };
    pair_if(
        [](const Node& old, const Node& now) { return has_name(old, now) && has_name(now, old); });
    pair_if(
        [](const Node& old, const Node& now) { return has_name(old, now) || has_name(now, old); });
    for (const int least : {2, 1}) {
        pair_if([&](const Node& old, const Node& now) {
            return are_plain(old, now) && likeness(old, now) >= least;
        });
    }
    for (std::size_t place = 0; place < nows.size(); ++place) {
        if (!try_pair(place, place, are_plain) &&
            try_pair(place, place,
                     [&](const Node&, const Node&) { return terms_->has_same_hash; })) {
            guesses_.emplace_back(olds[place].path, nows[place].path);
        }
    }
    return targets;
}

void FieldMatcher::match_alternatives(FieldMapping& mapping) {
    const std::vector<Node>& olds = mapping.from->children;
    const std::vector<Node>& nows = mapping.to->children;
    const std::vector<std::uint32_t> targets = pair_alternatives(*mapping.from, *mapping.to);
    for (std::size_t source = 0; source < olds.size(); ++source) {
        const Node& old = olds[source];
        if (targets[source] == nowhere) {
            mapping.children.push_back(
                {.from = &old,
                 .loss = add_loss(old, "is not " + terms_->destination, terms_->odds)});
        } else {
            mapping.children.push_back(match(old, nows[targets[source]]));
            mapping.children.back().place = targets[source];
        }
    }
}

} // namespace entangle::mapping
