#include "recording/cells.hpp"

#include "schema/compile_type.hpp"

namespace entangle::recording {
namespace {

using schema::Node;
using schema::Value;
using wire::Lane;

bool has_length(const Node& node) {
    return node.kind == Node::Kind::list || node.kind == Node::Kind::optional;
}

std::size_t fixed_length(const Node& node) {
    return node.kind == Node::Kind::group ? node.children.size() : node.count;
}

/// A length takes a cell if it varies. So does a fixed one of 0, so that all work costs input.
bool stores_length(const Node& node) {
    return has_length(node) || fixed_length(node) == 0;
}

const Node& member_of(const Node& node, std::size_t index) {
    return node.children[node.kind == Node::Kind::group ? index : 0];
}

bool is_one_parcel(const schema::Layout::Part& part) {
    return part.once && part.parcel_count > 0;
}

/// Walks untrusted cells.
class CellReader {
public:
    explicit CellReader(const Cells& cells) : rest_{cells} {}

    void walk(const Node& node, CellVisitor& visitor) {
        switch (node.kind) {
        case Node::Kind::scalar:
            visitor.number(node, lanes(node.scalar).data());
            break;
        case Node::Kind::reference:
            visitor.reference(reference());
            break;
        case Node::Kind::text:
            visitor.bytes(node, bytes(take(node.count)));
            break;
        case Node::Kind::custom: {
            const Cell length = take(node.count + 1);
            visitor.bytes(node, length > 0 ? std::optional{bytes(length - 1)} : std::nullopt);
            break;
        }
        default:
            const std::size_t members = length(node);
            visitor.open(node, members);
            for (std::size_t index = 0; index < members && sound_; ++index) {
                visitor.member(node, index);
                walk(member_of(node, index), visitor);
            }
            visitor.close(node);
        }
    }

    std::array<Lane, wire::Scalar::max_lanes> lanes(const wire::Scalar& scalar) {
        std::array<Lane, wire::Scalar::max_lanes> lanes{};
        for (unsigned lane = 0, count = scalar.lane_count(); lane < count; ++lane) {
            lanes[lane] = take(wire::low_bits(scalar.lane_format(lane).width));
        }
        sound_ &= scalar.holds(lanes.data());
        return lanes;
    }

    std::size_t length(const Node& node) {
        return stores_length(node) ? take(fixed_length(node)) : fixed_length(node);
    }

    [[nodiscard]] bool finished() const { return sound_ && rest_.empty(); }

private:
    Cell take(std::uint64_t max = ~Cell{0}) {
        sound_ &= !rest_.empty() && rest_.front() <= max;
        return sound_ ? std::exchange(rest_, rest_.subspan(1)).front() : 0;
    }

    NetRef reference() {
        const std::uint64_t low = take();
        const NetRef ref{NetId{low | std::uint64_t{take()} << 32U}, Epoch{take()}};
        sound_ &= ref ? ref.epoch >= Epoch::first : ref.epoch <= Epoch::first;
        return ref;
    }

    std::span<const Cell> bytes(std::size_t count) {
        const std::span<const Cell> start = rest_;
        for (std::size_t index = 0; index < count && sound_; ++index) {
            take(0xFF);
        }
        return start.first(sound_ ? count : 0);
    }

    std::span<const Cell> rest_;
    bool sound_ = true;
};

/// Writes what `schema::Codec` would.
class ValueWriter final : public CellVisitor {
public:
    explicit ValueWriter(Value& value) : value_{&value} {
        value.bits.clear();
        value.refs.clear();
    }

    void number(const Node& node, const Lane* lanes) override {
        for (unsigned lane = 0; lane < node.scalar.lane_count(); ++lane) {
            wire::put_lane(value_->bits, lanes[lane], node.scalar.lane_format(lane));
        }
    }

    void reference(NetRef ref) override { value_->refs.push_back(ref); }

    void bytes(const Node& node, std::optional<std::span<const Cell>> bytes) override {
        if (node.kind == Node::Kind::custom) {
            value_->bits.flag(bytes.has_value());
        }
        value_->bits.put(bytes ? bytes->size() : 0, wire::bits_for(node.count));
        for (const Cell byte : bytes.value_or(std::span<const Cell>{})) {
            value_->bits.put(byte, 8);
        }
    }

    void open(const Node& node, std::size_t members) override {
        if (has_length(node)) {
            value_->bits.put(members, wire::bits_for(node.count));
        }
    }

private:
    Value* value_;
};

/// Reads what `schema::Codec` wrote.
void append_bits(const Node& node, wire::BitReader& in, const NetRef*& refs, Cells& cells) {
    if (node.kind == Node::Kind::scalar) {
        for (unsigned lane = 0; lane < node.scalar.lane_count(); ++lane) {
            cells.push_back(wire::get_lane(in, node.scalar.lane_format(lane)));
        }
    } else if (node.kind == Node::Kind::reference) {
        const auto id = static_cast<std::uint64_t>(refs->id);
        cells.insert(cells.end(), {static_cast<Cell>(id), static_cast<Cell>(id >> 32U),
                                   static_cast<Cell>(refs->epoch)});
        ++refs;
    } else if (node.kind == Node::Kind::text || node.kind == Node::Kind::custom) {
        const bool is_text = node.kind == Node::Kind::text;
        const bool present = is_text || in.flag();
        const std::size_t length = schema::get_length(in, node.count);
        const std::size_t start = cells.size();
        cells.push_back(static_cast<Cell>(present ? length + (is_text ? 0 : 1) : 0));
        std::generate_n(std::back_inserter(cells), length,
                        [&] { return static_cast<Cell>(in.get(8)); });
        cells.resize(present ? cells.size() : start + 1);
    } else {
        const std::size_t members =
            has_length(node) ? schema::get_length(in, node.count) : fixed_length(node);
        cells.insert(cells.end(), stores_length(node) ? 1 : 0, static_cast<Cell>(members));
        for (std::size_t index = 0; index < members; ++index) {
            append_bits(member_of(node, index), in, refs, cells);
        }
    }
}

void append_value(const Node& node, const Value& value, Cells& cells) {
    wire::BitReader in{value.bits.bytes()};
    const NetRef* refs = value.refs.data();
    append_bits(node, in, refs, cells);
}

void gather(const Node& node, const Lane*& lanes, const Value* const*& parcels, Cells& cells) {
    if (node.kind == Node::Kind::scalar) {
        for (unsigned count = node.scalar.lane_count(); count > 0; --count) {
            cells.push_back(*lanes++);
        }
    } else if (schema::is_parcel(node)) {
        append_value(node, **parcels++, cells);
    } else {
        cells.insert(cells.end(), stores_length(node) ? 1 : 0, 0);
        for (std::size_t index = 0; index < fixed_length(node); ++index) {
            gather(member_of(node, index), lanes, parcels, cells);
        }
    }
}

void scatter(const Node& node, CellReader& in, Lane*& lanes, Value*& parcels) {
    if (node.kind == Node::Kind::scalar) {
        lanes = std::copy_n(in.lanes(node.scalar).begin(), node.scalar.lane_count(), lanes);
    } else if (schema::is_parcel(node)) {
        ValueWriter writer{*parcels++};
        in.walk(node, writer);
    } else {
        for (std::size_t index = 0, members = in.length(node); index < members; ++index) {
            scatter(member_of(node, index), in, lanes, parcels);
        }
    }
}

} // namespace

bool fits(const Node& node, const Cells& cells) {
    CellReader in{cells};
    CellVisitor nobody;
    in.walk(node, nobody);
    return in.finished();
}

void visit(const Node& node, const Cells& cells, CellVisitor& visitor) {
    CellReader{cells}.walk(node, visitor);
}

void to_cells(const Node& node, const Value& value, Cells& cells) {
    cells.clear();
    append_value(node, value, cells);
}

void from_cells(const Node& node, const Cells& cells, Value& value) {
    ValueWriter writer{value};
    visit(node, cells, writer);
}

void to_cells(const schema::Layout::Part& part, const Lane* row, const Value* const* parcels,
              Cells& cells) {
    row += part.first_lane;
    parcels += part.first_parcel;
    cells.clear();
    is_one_parcel(part) ? append_value(part.type->root, **parcels, cells)
                        : gather(part.type->root, row, parcels, cells);
}

void from_cells(const schema::Layout::Part& part, const Cells& cells, Lane* row, Value* parcels) {
    row += part.first_lane;
    parcels += part.first_parcel;
    CellReader in{cells};
    is_one_parcel(part) ? from_cells(part.type->root, cells, *parcels)
                        : scatter(part.type->root, in, row, parcels);
}

} // namespace entangle::recording
