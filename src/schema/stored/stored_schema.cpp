#include "schema/stored/stored_schema.hpp"

#include "schema/stored/foreign_schema.hpp"
#include "schema/value/defaults.hpp"

namespace entangle::schema {
namespace {

// The format holds the numbers of these enums, so kinds may be added only at their ends.
static_assert(static_cast<int>(Node::Kind::variant) == 10 &&
              static_cast<int>(wire::Scalar::Kind::rotation) == 5 &&
              static_cast<int>(Audience::owner) == 2);

/// The writing side of the `transfer_` functions below.
class SchemaOut {
public:
    explicit SchemaOut(base::Buffer& out) : out_{&out} {}

    template <typename... Values>
    void operator()(const Values&... values) {
        (put(values), ...);
    }

    template <typename List, typename Transfer>
    void each(const List& list, const Transfer& transfer) {
        put(list.size());
        std::ranges::for_each(list, transfer);
    }

    template <typename Value, typename Transfer>
    void maybe(const std::optional<Value>& value, const Transfer& transfer) {
        each(std::span{value ? &*value : nullptr, value ? 1U : 0U}, transfer);
    }

    const StoredVersion version = StoredVersion::second;

private:
    template <typename Whole>
    void put(Whole value) {
        base::put_number(*out_, static_cast<std::uint64_t>(value));
    }
    void put(double value) { put(std::bit_cast<std::uint64_t>(value)); }
    void put(const std::string& text) { base::put_bytes(*out_, wire::bytes_of(text)); }
    void put(const base::Buffer& bytes) { base::put_bytes(*out_, bytes); }

    base::Buffer* out_;
};

/// The reading side of the `transfer_` functions below. Its input is untrusted.
class SchemaIn {
public:
    SchemaIn(base::NumberReader& in, StoredVersion stored, std::size_t max_bytes)
        : version{stored}, in_{&in}, room_{max_bytes} {}

    template <typename... Values>
    void operator()(Values&... values) {
        (get(values), ...);
    }

    template <typename List, typename Transfer>
    void each(List& list, const Transfer& transfer) {
        in_->require(++depth_ <= max_depth);
        for (std::uint64_t count = in_->number(); count > 0 && !in_->failed(); --count) {
            constexpr std::size_t bytes = sizeof(typename List::value_type);
            if (in_->require(room_ >= bytes)) {
                room_ -= bytes;
                transfer(list.emplace_back());
            }
        }
        --depth_;
    }

    template <typename Value, typename Transfer>
    void maybe(std::optional<Value>& value, const Transfer& transfer) {
        if (in_->number(1) != 0) {
            transfer(value.emplace());
        }
    }

    const StoredVersion version;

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
        const Bytes bytes = in_->bytes();
        text.assign(reinterpret_cast<const char*>(bytes.data()), bytes.size());
    }
    void get(base::Buffer& buffer) {
        const Bytes bytes = in_->bytes();
        buffer.assign(bytes.begin(), bytes.end());
    }

    base::NumberReader* in_;
    std::size_t room_;
    int depth_ = 0;
};

// These functions are the format, for writing and for reading.

void transfer_scalar(auto& io, auto& scalar) {
    io(scalar.kind, scalar.bytes, scalar.is_signed, scalar.bounded, scalar.bits, scalar.low,
       scalar.span, scalar.step, scalar.steps_per_unit);
}

void transfer_node(auto& io, auto& node) {
    io(node.path, node.kind);
    if (io.version != StoredVersion::first) {
        io.each(node.former_names, [&](auto& name) { io(name); });
        io.each(node.type_names, [&](auto& name) { io(name); });
        io(node.type_version, node.stored_default);
    }
    if (node.kind != Node::Kind::scalar) {
        io(node.count, node.version);
        io.each(node.children, [&](auto& child) { transfer_node(io, child); });
        return;
    }
    transfer_scalar(io, node.scalar);
    if (io.version != StoredVersion::first) {
        io.maybe(node.fine, [&](auto& fine) { transfer_scalar(io, fine); });
    }
}

void transfer_type(auto& io, auto& type, auto& root, auto& upgrades) {
    auto& is = type.behaviour;
    io(type.id, is.audience, is.once, is.predicted, is.interpolated, is.singleton, is.waits,
       is.reliable, is.ordered, is.on_timeline, is.repeats);
    transfer_node(io, root);
    if (io.version != StoredVersion::first) {
        io(type.version);
        io.maybe(type.refines, [&](auto& index) { io(index); });
        io.each(upgrades, [&](auto& upgrade) {
            io(upgrade.version);
            transfer_node(io, upgrade.old);
        });
    }
}

void transfer_archetype(auto& io, auto& archetype, auto& listings) {
    io(archetype.id.value, archetype.name, archetype.settings.version,
       archetype.settings.freeze_out_of_view);
    io.each(listings,
            [&](auto& listing) { io(listing.component, listing.once, listing.optional); });
    if (io.version != StoredVersion::first) {
        io(archetype.local);
    }
}

void transfer_lists(auto& io, auto& lists, const auto& type, const auto& archetype) {
    for (auto* types : {&lists.components, &lists.messages, &lists.inputs}) {
        io.each(*types, type);
    }
    io.each(lists.archetypes, archetype);
    if (io.version != StoredVersion::first) {
        io.each(lists.saved, type);
    }
}

/// A struct's default is that of its members, so only those that are no struct store one.
void store_defaults(Node& node, const Sample& enclosing) {
    const Sample inside = sample_inside(node, enclosing);
    for (Node& child : node.children) {
        if (node.kind == Node::Kind::group && child.kind != Node::Kind::group && inside) {
            Value actual;
            Value zero;
            put_default(child, inside, Fidelity::wire, actual);
            put_default(child, {}, Fidelity::wire, zero);
            wire::BitWriter bits;
            put_value(bits, actual == zero ? Value{} : actual);
            child.stored_default.assign(bits.bytes().begin(), bits.bytes().end());
        }
        store_defaults(child, inside);
    }
}

template <typename Element>
std::vector<const Element*> addresses_of(std::span<const Element> list) {
    std::vector<const Element*> addresses(list.size());
    std::ranges::transform(list, addresses.begin(), [](const Element& each) { return &each; });
    return addresses;
}

} // namespace

Excerpt Excerpt::sent(const Catalog& catalog) {
    return {.catalog = &catalog,
            .components = addresses_of<Type>(catalog.components),
            .messages = addresses_of<Type>(catalog.messages),
            .inputs = addresses_of<Type>(catalog.inputs),
            .archetypes =
                addresses_of(std::span{catalog.archetypes}.first(catalog.sent_archetypes))};
}

Excerpt Excerpt::whole(const Catalog& catalog) {
    Excerpt all = sent(catalog);
    all.saved = addresses_of<Type>(catalog.saved);
    all.archetypes = addresses_of<Archetype>(catalog.archetypes);
    all.has_upgrades = true;
    return all;
}

void put_schema(base::Buffer& out, const Excerpt& excerpt) {
    SchemaOut io{out};
    const auto put_type = [&](const Type* type) {
        const auto upgrades =
            std::span{type->upgrades}.first(excerpt.has_upgrades ? type->upgrades.size() : 0);
        std::optional<Node> with_defaults;
        if (excerpt.has_defaults && type->category != Category::component) {
            store_defaults(with_defaults.emplace(type->root), {});
        }
        transfer_type(io, *type, with_defaults ? *with_defaults : type->root, upgrades);
    };
    const auto put_archetype = [&](const Archetype* archetype) {
        std::vector<Listing> listings;
        for (Listing listing : archetype->listings) {
            const auto& kept = excerpt.components;
            const auto place = std::ranges::lower_bound(kept, listing.component, {}, &Type::index);
            if (place != kept.end() && (*place)->index == listing.component) {
                listing.component = static_cast<std::uint32_t>(place - kept.begin());
                listings.push_back(listing);
            }
        }
        transfer_archetype(io, *archetype, listings);
    };
    io(excerpt.catalog->tick_rate);
    transfer_lists(io, excerpt, put_type, put_archetype);
}

std::shared_ptr<Catalog> read_schema(Bytes bytes, StoredVersion version, std::size_t max_bytes) {
    base::NumberReader numbers{bytes};
    SchemaIn io{numbers, version, max_bytes};
    auto catalog = std::make_shared<Catalog>();
    io(catalog->tick_rate);
    transfer_lists(
        io, *catalog, [&](Type& type) { transfer_type(io, type, type.root, type.upgrades); },
        [&](Archetype& archetype) { transfer_archetype(io, archetype, archetype.listings); });
    return !numbers.failed() && numbers.remaining() == 0 && complete(*catalog, max_bytes) ? catalog
                                                                                          : nullptr;
}

} // namespace entangle::schema
