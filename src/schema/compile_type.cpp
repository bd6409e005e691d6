#include "schema/compile_type.hpp"

#include "schema/compile_scalar.hpp"

#include <ranges>

namespace entangle::schema {
namespace {

using detail::Member;
using detail::Shape;

/// The most that one component, message or input may take on the wire.
constexpr std::size_t max_value_bytes = std::size_t{4} << 20U;
constexpr std::size_t max_nesting = 16;
/// Longer arrays travel as parcels, since every lane costs history on both sides.
constexpr std::size_t max_array_in_lanes = 16;

/// Combines a field's options. Where two set the same thing, the later wins.
detail::FieldChoices merge(const std::vector<FieldOption>& options) {
    detail::FieldChoices merged;
    const auto take = [](auto& to, const auto& from) { to = from ? from : to; };
    for (const FieldOption& given : options) {
        const detail::FieldChoices& option = detail::Access::choice(given);
        take(merged.precision, option.precision);
        take(merged.min, option.min);
        take(merged.max, option.max);
        take(merged.angle_bits, option.angle_bits);
        take(merged.rotation_bits, option.rotation_bits);
        take(merged.max_length, option.max_length);
        take(merged.max_size, option.max_size);
        take(merged.fine_precision, option.fine_precision);
        take(merged.fine_angle_bits, option.fine_angle_bits);
        take(merged.fine_rotation_bits, option.fine_rotation_bits);
        merged.has_fine |= option.has_fine;
        take(merged.tolerance, option.tolerance);
        take(merged.wrap_low, option.wrap_low);
        take(merged.wrap_high, option.wrap_high);
        merged.is_discrete |= option.is_discrete;
    }
    return merged;
}

bool contains(const Member& member, Shape shape) {
    return member.shape == shape || (member.shape != Shape::rotation &&
                                     std::ranges::any_of(member.children, [&](const Member& m) {
                                         return contains(m, shape);
                                     }));
}

/// The name of an option that nothing in the member could use, or null.
const char* useless_option(const Member& member, const detail::FieldChoices& option) {
    const bool real = contains(member, Shape::real);
    const bool blends = real || contains(member, Shape::rotation);
    const std::array<std::pair<bool, const char*>, 9> options{{
        {option.tolerance && !blends, "tolerance"},
        {option.wrap_low && !real, "wraps"},
        {option.is_discrete && !blends, "discrete"},
        {option.precision && !real, "precision"},
        {option.angle_bits && !real, "angle"},
        {option.min && !real && !contains(member, Shape::integer), "range"},
        {option.rotation_bits && !contains(member, Shape::rotation), "rotation"},
        {option.max_length && !contains(member, Shape::text), "max_length"},
        {option.max_size && !contains(member, Shape::list) && !contains(member, Shape::set) &&
             !contains(member, Shape::map),
         "max_size"},
    }};
    const auto found = std::ranges::find_if(options, [](const auto& entry) { return entry.first; });
    return found == options.end() ? nullptr : found->second;
}

bool has_tolerance(const Node& node) {
    return node.options.tolerance > 0 || std::ranges::any_of(node.children, has_tolerance);
}

/// The scalar with the option's `predicted_at` in force, if that applies to its kind.
Result<std::optional<wire::Scalar>> refine(const wire::Scalar& scalar, const Member& member,
                                           detail::FieldChoices option) {
    using Kind = wire::Scalar::Kind;
    if (scalar.kind == Kind::stepped && option.fine_precision) {
        option.precision = option.fine_precision;
    } else if (scalar.kind == Kind::angle && option.fine_angle_bits) {
        option.angle_bits = option.fine_angle_bits;
    } else if (scalar.kind == Kind::rotation && option.fine_rotation_bits) {
        option.rotation_bits = option.fine_rotation_bits;
    } else {
        return std::optional<wire::Scalar>{};
    }
    const Result<wire::Scalar> fine = compile_scalar(member, option);
    if (!fine) {
        return fine.error();
    }
    if (fine->step >= scalar.step && fine->bits <= scalar.bits) {
        return invalid("predicted_at() must be finer than what all are sent");
    }
    return std::optional{*fine};
}

/// An upper bound on the node's encoded size, as a double because nested bounds multiply.
double max_bytes(const Node& node) {
    double inside = 0;
    for (const Node& child : node.children) {
        inside += max_bytes(child);
    }
    const auto count = static_cast<double>(node.count);
    switch (node.kind) {
    case Node::Kind::scalar: {
        double bits = 0;
        for (unsigned lane = 0; lane < node.scalar.lane_count(); ++lane) {
            bits += node.scalar.lane_format(lane).width;
        }
        return bits / 8;
    }
    case Node::Kind::reference:
        return 12;
    case Node::Kind::text:
    case Node::Kind::custom:
        return count;
    case Node::Kind::group:
        return inside;
    case Node::Kind::variant:
        return 1 + std::ranges::max(node.children | std::views::transform(max_bytes));
    default:
        return count * std::max(inside, 0.125);
    }
}

/// Builds a type's tree of nodes from its declared fields.
class NodeCompiler {
public:
    explicit NodeCompiler(const Draft& draft) : draft_{&draft} {}

    Result<> structure(Node& node, const detail::TypeDeclaration& declaration) {
        if (depth_ == max_nesting) {
            return at_field(node.path, "structs nest more than 16 deep, or contain themselves");
        }
        node.access = declaration.value;
        if (declaration.serializer) {
            if (!declaration.fields.empty()) {
                return at_field(node.path, "it has both fields and a serializer");
            }
            node.kind = Node::Kind::custom;
            node.serializer = declaration.serializer;
            node.version = declaration.serializer->version;
            node.count = declaration.serializer->max_bytes;
        }
        ++depth_;
        for (const detail::FieldDeclaration& field : declaration.fields) {
            const std::string path = node.path + "." + field.member.name;
            const detail::FieldChoices option = merge(field.options);
            const auto same_place = [&](const Node& n) { return n.offset == field.member.offset; };
            if (std::ranges::any_of(node.children, same_place)) {
                return at_field(path, "the member is registered twice");
            }
            if (Result<> added = add_child(node, field.member, path, option); !added) {
                return added;
            }
            node.children.back().former_names = field.former_names;
            if (const char* name = useless_option(field.member, option)) {
                return at_field(path, std::string{name} + "() does not apply to its type");
            }
            if (option.has_fine && !has_fine(node.children.back())) {
                return at_field(path, "predicted_at() takes a precision(), angle() or rotation() "
                                      "of the kind that the field has");
            }
            if (option.has_fine && declaration.category != Category::structure &&
                !declaration.behaviour.predicted) {
                return at_field(path, "predicted_at() needs a component that is predicted()");
            }
            if (option.tolerance && declaration.category != Category::structure &&
                !declaration.behaviour.predicted) {
                return at_field(path, "tolerance() needs a component that is predicted()");
            }
        }
        --depth_;
        return {};
    }

    /// Null unless the game has registered the type.
    [[nodiscard]] const detail::TypeDeclaration* find_declaration(entt::id_type type) const {
        for (const Category category : {Category::structure, Category::component, Category::message,
                                        Category::input, Category::saved}) {
            for (const detail::TypeDeclaration& declaration : draft_->types) {
                if (declaration.category == category && declaration.value->type == type &&
                    declaration.twin != Twin::shared_input) {
                    return &declaration;
                }
            }
        }
        return nullptr;
    }

private:
    Result<> add_child(Node& parent, const Member& member, const std::string& path,
                       const detail::FieldChoices& option) {
        Node& node = parent.children.emplace_back();
        node.path = path;
        node.offset = member.offset;
        if (const detail::TypeDeclaration* declaration =
                member.type_name.empty() ? nullptr : find_declaration(member.type)) {
            node.type_version = declaration->version;
            if (parent.kind == Node::Kind::variant) {
                node.type_names = declaration->former_names;
                node.type_names.insert(node.type_names.begin(), declaration->name);
            }
            return structure(node, *declaration);
        }
        switch (member.shape) {
        case Shape::reference:
            node.kind = Node::Kind::reference;
            return {};
        case Shape::text:
            node.kind = Node::Kind::text;
            node.count = option.max_length.value_or(0);
            return node.count > 0 ? Result<>{} : at_field(path, "a string needs a max_length()");
        case Shape::list:
        case Shape::optional:
        case Shape::array:
            return sequence(node, member, option);
        case Shape::vector:
            return vector(node, member, option);
        case Shape::set:
        case Shape::map:
            return keyed(node, member, option);
        case Shape::variant:
            return variant(node, member, option);
        case Shape::structure:
            return at_field(path, std::string{member.type_name} +
                                      " is not registered; use structure<T>() or an Adapter");
        default:
            const Result<> compiled = number(node, member, option);
            return compiled ? compiled : at_field(path, compiled.error().message);
        }
    }

    static Result<> number(Node& node, const Member& member, const detail::FieldChoices& option) {
        const Result<wire::Scalar> scalar = compile_scalar(member, option);
        if (!scalar) {
            return scalar.error();
        }
        const auto fine = refine(*scalar, member, option);
        if (!fine) {
            return fine.error();
        }
        const Result<LocalOptions> options = compile_local_options(*scalar, option);
        if (!options) {
            return options.error();
        }
        node.kind = Node::Kind::scalar;
        node.scalar = *scalar;
        node.fine = *fine;
        node.options = *options;
        return {};
    }

    Result<> sequence(Node& node, const Member& member, const detail::FieldChoices& option) {
        node.stride = member.stride;
        node.container = member.container;
        if (member.shape == Shape::optional) {
            node.kind = Node::Kind::optional;
            node.count = 1;
            return add_child(node, member.children[0], node.path, option);
        }
        node.kind = member.shape == Shape::list ? Node::Kind::list : Node::Kind::array;
        node.count = member.shape == Shape::list ? option.max_size.value_or(0) : member.count;
        if (member.shape == Shape::list && node.count == 0) {
            return at_field(node.path, "a vector needs a max_size()");
        }
        return add_child(node, member.children[0], node.path + "[]", option);
    }

    Result<> vector(Node& node, const Member& member, const detail::FieldChoices& option) {
        for (std::size_t part = 0; part < member.children.size(); ++part) {
            const std::string name = part < 4 ? std::string(1, "xyzw"[part]) : std::to_string(part);
            const std::string path = node.path + "." + name;
            if (Result<> added = add_child(node, member.children[part], path, option); !added) {
                return added;
            }
        }
        return {};
    }

    /// The options are for a map's values. Its keys are sent exactly.
    Result<> keyed(Node& node, const Member& member, const detail::FieldChoices& option) {
        const bool is_map = member.shape == Shape::map;
        node.kind = is_map ? Node::Kind::map : Node::Kind::set;
        node.keyed = member.keyed;
        node.count = option.max_size.value_or(0);
        if (node.count == 0) {
            return at_field(node.path,
                            is_map ? "a map needs a max_size()" : "a set needs a max_size()");
        }
        const std::string path = node.path + "[]";
        Result<> added;
        if (is_map) {
            Node& entry = node.children.emplace_back(Node{.path = path});
            added = add_child(entry, member.children[0], path + ".key",
                              {.max_length = option.max_length, .max_size = option.max_size});
            added = added ? add_child(entry, member.children[1], path + ".value", option) : added;
        } else {
            added = add_child(node, member.children[0], path, option);
        }
        if (added && !is_key(node.key())) {
            return at_field(node.path, "a key is an entity, or is made of bools, integers, enums "
                                       "and strings");
        }
        return added;
    }

    Result<> variant(Node& node, const Member& member, const detail::FieldChoices& option) {
        node.kind = Node::Kind::variant;
        node.container = member.container;
        node.count = member.children.size();
        for (std::size_t index = 0; index < node.count; ++index) {
            const std::string path = node.path + "." + std::to_string(index);
            if (Result<> added = add_child(node, member.children[index], path, option); !added) {
                return added;
            }
        }
        return {};
    }

    const Draft* draft_;
    std::size_t depth_ = 0;
};

/// Adds the node to the type's leaves or parcels, flattening groups and short arrays.
void split_node(Type& type, const Node& node, std::size_t base, const std::string& path) {
    const std::size_t offset = base + node.offset;
    if (node.kind == Node::Kind::scalar) {
        Leaf& leaf = type.leaves.emplace_back(
            Leaf{node.scalar, static_cast<std::uint32_t>(type.lanes.size()), node.options, path});
        for (std::uint32_t& part : leaf.scalar.offsets) {
            part += static_cast<std::uint32_t>(offset);
        }
        for (unsigned lane = 0; lane < node.scalar.lane_count(); ++lane) {
            type.lanes.push_back(node.scalar.lane_format(lane));
        }
    } else if (node.kind == Node::Kind::group) {
        for (const Node& child : node.children) {
            split_node(type, child, offset, path + child.path.substr(node.path.size()));
        }
    } else if (!is_parcel(node)) {
        for (std::size_t index = 0; index < node.count; ++index) {
            split_node(type, node.children[0], offset + index * node.stride,
                       path + "[" + std::to_string(index) + "]");
        }
    } else {
        Node& parcel = type.parcels.emplace_back(node);
        parcel.offset = offset;
        parcel.path = path;
    }
}

void take_any_version(Node& node) {
    node.type_version = 0;
    std::ranges::for_each(node.children, take_any_version);
}

Result<> compile_upgrades(Type& type, const detail::TypeDeclaration& declaration,
                          const Draft& draft) {
    for (const auto& [version, old, function] : declaration.upgrades) {
        if (version >= type.version ||
            std::ranges::count(type.upgrades, version, &Upgrade::version) > 0) {
            return at_field(type.name, "upgrade_from() takes each version below its own once");
        }
        NodeCompiler compiler{draft};
        const detail::TypeDeclaration* described =
            old->type == type.value->type ? &declaration : compiler.find_declaration(old->type);
        if (described == nullptr) {
            return at_field(type.name, not_registered(old->type_name, "a structure").message);
        }
        Node root{.path = type.name};
        if (Result<> compiled = compiler.structure(root, *described); !compiled) {
            return compiled;
        }
        take_any_version(root);
        root.measure();
        type.upgrades.push_back({version, std::move(root), function});
    }
    return {};
}

Result<> list_presses(Type& type, const detail::TypeDeclaration& declaration) {
    if (declaration.has_stray_latch) {
        return at_field(type.name, "latching() must follow a press()");
    }
    for (const detail::FieldDeclaration& field : declaration.fields) {
        for (const detail::Latch& latch : field.latches) {
            if (std::ranges::none_of(declaration.fields, [&](const detail::FieldDeclaration& each) {
                    return each.member.offset == latch.offset && !each.is_press;
                })) {
                return at_field(type.name + "." + field.member.name,
                                "latching() takes a member that is a field(), and no press");
            }
        }
        if (field.is_press) {
            type.presses.push_back({field.member.offset, field.latches});
        }
    }
    return {};
}

} // namespace

Error at_field(const std::string& path, const std::string& why) {
    return invalid(path + ": " + why);
}

bool has_fine(const Node& node) {
    return node.fine || std::ranges::any_of(node.children, has_fine);
}

Result<Type> compile_type(const detail::TypeDeclaration& declaration, const Draft& draft) {
    Type type{.category = declaration.category,
              .id = declaration.id,
              .name = declaration.name,
              .behaviour = declaration.behaviour,
              .version = declaration.version,
              .twin = declaration.twin,
              .attachment = declaration.attachment,
              .value = declaration.value,
              .storage = declaration.storage,
              .presented = declaration.presented};
    type.root.path = declaration.name;
    if (Result<> listed = list_presses(type, declaration); !listed) {
        return listed.error();
    }
    if (Result<> compiled = NodeCompiler{draft}.structure(type.root, declaration); !compiled) {
        return compiled.error();
    }
    if (Result<> split = split_type(type); !split) {
        return split.error();
    }
    if (const auto parcel = std::ranges::find_if(type.parcels, has_tolerance);
        parcel != type.parcels.end() && type.behaviour.predicted) {
        return at_field(parcel->path, "tolerance() does not apply inside a vector, an optional "
                                      "or an array of over 16, nor inside a map or variant");
    }
    if (Result<> upgraded = compile_upgrades(type, declaration, draft); !upgraded) {
        return upgraded.error();
    }
    return type;
}

Result<> split_type(Type& type) {
    if (max_bytes(type.root) > static_cast<double>(max_value_bytes)) {
        return at_field(type.name, "its bounds allow more than the limit of 4 MiB for one value");
    }
    type.root.measure();
    split_node(type, type.root, 0, type.name);
    return {};
}

bool is_parcel(const Node& node) {
    return node.kind == Node::Kind::array
               ? node.count > max_array_in_lanes
               : node.kind != Node::Kind::scalar && node.kind != Node::Kind::group;
}

} // namespace entangle::schema
