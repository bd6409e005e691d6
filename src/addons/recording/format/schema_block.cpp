#include "addons/recording/format/schema_block.hpp"

#include "protocol/handshake.hpp"
#include "schema/compile_type.hpp"
#include "schema/description.hpp"

namespace entangle::recording {
namespace {

using schema::Node;
using wire::Scalar;

// The file holds the numbers of these enums, so kinds may be added only at their ends.
static_assert(static_cast<int>(Node::Kind::variant) == 10 &&
              static_cast<int>(Scalar::Kind::rotation) == 5 &&
              static_cast<int>(schema::Audience::owner) == 2);

/// Stands in for each of the game's types. No entity ever has one.
struct Absent {};

/// The writing side of the `transfer_` functions below.
class SchemaOut {
public:
    explicit SchemaOut(Buffer& out) : out_{&out} {}

    template <typename... Values>
    void operator()(const Values&... values) {
        (put(values), ...);
    }

    template <typename List, typename Transfer>
    void each(const List& list, const Transfer& transfer) {
        put(list.size());
        std::ranges::for_each(list, transfer);
    }

private:
    template <typename Whole>
    void put(Whole value) {
        put_number(*out_, static_cast<std::uint64_t>(value));
    }
    void put(double value) { put(std::bit_cast<std::uint64_t>(value)); }
    void put(const std::string& text) {
        put(text.size());
        std::ranges::copy(wire::bytes_of(text), std::back_inserter(*out_));
    }

    Buffer* out_;
};

/// The reading side of the `transfer_` functions below. Its input is untrusted.
class SchemaIn {
public:
    explicit SchemaIn(NumberReader& in) : in_{&in} {}

    template <typename... Values>
    void operator()(Values&... values) {
        (get(values), ...);
    }

    template <typename List, typename Transfer>
    void each(List& list, const Transfer& transfer) {
        in_->require(++depth_ <= max_depth);
        for (std::uint64_t count = in_->number(); count > 0 && !in_->failed(); --count) {
            transfer(list.emplace_back());
        }
        --depth_;
    }

private:
    static constexpr int max_depth = 128;

    template <typename Whole>
    void get(Whole& value) {
        const std::uint64_t number = in_->number();
        value = static_cast<Whole>(number);
        in_->require(static_cast<std::uint64_t>(value) == number);
    }
    void get(double& value) { value = std::bit_cast<double>(in_->number()); }
    void get(std::string& text) {
        const Bytes bytes = in_->take(in_->size(in_->remaining()));
        text.assign(reinterpret_cast<const char*>(bytes.data()), bytes.size());
    }

    NumberReader* in_;
    int depth_ = 0;
};

// These two functions are the format, for writing and for reading.

void transfer_node(auto& io, auto& node) {
    io(node.path, node.kind);
    if (auto& scalar = node.scalar; node.kind == Node::Kind::scalar) {
        io(scalar.kind, scalar.bytes, scalar.is_signed, scalar.bounded, scalar.bits, scalar.low,
           scalar.span, scalar.step, scalar.steps_per_unit);
    } else {
        io(node.count, node.version);
        io.each(node.children, [&](auto& child) { transfer_node(io, child); });
    }
}

void transfer_catalog(auto& io, auto& catalog, auto& archetypes) {
    io(catalog.tick_rate);
    for (auto* types : {&catalog.components, &catalog.messages, &catalog.inputs}) {
        io.each(*types, [&](auto& type) {
            auto& is = type.behaviour;
            io(type.id, is.audience, is.once, is.predicted, is.interpolated, is.singleton, is.waits,
               is.reliable, is.ordered, is.on_timeline, is.repeats);
            transfer_node(io, type.root);
        });
    }
    io.each(archetypes, [&](auto& archetype) {
        io(archetype.id.value, archetype.name, archetype.settings.version,
           archetype.settings.freeze_out_of_view);
        io.each(archetype.listings,
                [&](auto& listing) { io(listing.component, listing.once, listing.optional); });
    });
}

bool is_valid(const Scalar& scalar) {
    const bool real = scalar.bytes == 4 || scalar.bytes == 8;
    const bool plain_real = real && !scalar.bounded;
    constexpr std::int64_t max_low = std::int64_t{1} << 50;
    switch (scalar.kind) {
    case Scalar::Kind::boolean:
        return scalar.bytes == 1 && !scalar.bounded;
    case Scalar::Kind::integer:
        return real || scalar.bytes == 1 || scalar.bytes == 2;
    case Scalar::Kind::exact:
        return plain_real;
    case Scalar::Kind::stepped:
        return real && scalar.span >> 32U == 0 && scalar.low > -max_low && scalar.low < max_low;
    case Scalar::Kind::angle:
        return plain_real && scalar.bits >= 2 && scalar.bits <= 24;
    case Scalar::Kind::rotation:
        return plain_real && scalar.bits >= 4 && scalar.bits <= 20;
    }
    return false;
}

bool is_valid(const Node& node) {
    const bool is_group = node.kind == Node::Kind::group;
    const bool is_variant = node.kind == Node::Kind::variant;
    const auto is_valid_child = [&](const Node& child) {
        return child.path.starts_with(is_group ? node.path + "." : node.path) && is_valid(child);
    };
    const auto is_entry = [](const Node& entry) {
        return entry.kind == Node::Kind::group && entry.children.size() == 2;
    };
    return node.kind <= Node::Kind::variant && std::in_range<std::uint32_t>(node.count) &&
           (node.kind != Node::Kind::scalar || is_valid(node.scalar)) &&
           (node.kind != Node::Kind::optional || node.count == 1) &&
           (is_variant ? node.count > 0 && node.children.size() == node.count
                       : is_group || node.children.size() == (node.is_sequence() ? 1 : 0)) &&
           (node.kind != Node::Kind::map || is_entry(node.children[0])) &&
           (!node.is_keyed() || schema::is_key(node.key())) &&
           std::ranges::all_of(node.children, is_valid_child);
}

/// Roughly the memory that the node needs once `split_type` has unrolled its short arrays.
double split_bytes(const Node& node) {
    double inside = 0;
    for (const Node& child : node.children) {
        inside += split_bytes(child);
    }
    const bool repeats = node.kind == Node::Kind::array && !schema::is_parcel(node);
    return static_cast<double>(sizeof node + node.path.size()) +
           inside * static_cast<double>(repeats ? node.count : 1);
}

template <typename List, typename Key>
bool is_rising(const List& list, Key key) {
    return std::ranges::adjacent_find(list, std::greater_equal{}, key) == list.end();
}

/// Checks the types that were read, and derives what the file omits. `room` is the memory left.
bool complete_types(std::vector<schema::Type>& types, schema::Category category, double& room) {
    for (std::uint32_t index = 0; schema::Type & type : types) {
        type.category = category;
        type.index = index++;
        type.name = type.root.path;
        type.value = &detail::value_access<Absent>;
        type.storage = &detail::storage_access<Absent>;
        room -= split_bytes(type.root);
        if (room < 0 || !is_valid(type.root) || type.behaviour.audience > schema::Audience::owner ||
            !schema::split_type(type)) {
            return false;
        }
    }
    return is_rising(types, &schema::Type::id);
}

bool complete_archetypes(schema::Catalog& catalog) {
    for (schema::Archetype& archetype : catalog.archetypes) {
        archetype.index = catalog.sent_archetypes++;
        const std::vector<schema::Listing>& listings = archetype.listings;
        if (!is_rising(listings, &schema::Listing::component) ||
            (!listings.empty() && listings.back().component >= catalog.components.size())) {
            return false;
        }
    }
    return is_rising(catalog.archetypes, [](const schema::Archetype& a) { return a.id.value; }) &&
           !catalog.archetypes.empty() && catalog.marked().id == no_archetype;
}

} // namespace

Block schema_block(const schema::Catalog& catalog, Source source) {
    Block block{{.kind = BlockKind::schema}};
    const std::span sent{catalog.archetypes.data(), catalog.sent_archetypes};
    SchemaOut out{block.raw};
    out(source, protocol::protocol_version);
    transfer_catalog(out, catalog, sent);
    return block;
}

std::optional<StoredSchema> read_schema(Bytes raw, std::size_t max_bytes) {
    NumberReader numbers{raw};
    SchemaIn in{numbers};
    StoredSchema stored;
    schema::Catalog& catalog = stored.catalog;
    in(stored.source, stored.protocol);
    transfer_catalog(in, catalog, catalog.archetypes);

    auto room = static_cast<double>(max_bytes);
    if (numbers.failed() || numbers.remaining() > 0 || stored.source > Source::client ||
        catalog.tick_rate < 1 || catalog.tick_rate > 1000 ||
        !complete_types(catalog.components, schema::Category::component, room) ||
        !complete_types(catalog.messages, schema::Category::message, room) ||
        !complete_types(catalog.inputs, schema::Category::input, room) ||
        !complete_archetypes(catalog)) {
        return std::nullopt;
    }
    catalog.hash = schema::hash_of(schema::describe(catalog));
    return stored;
}

} // namespace entangle::recording
