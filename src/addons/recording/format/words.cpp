#include "addons/recording/format/words.hpp"

#include "base/assert.hpp"
#include "schema/compile_type.hpp"
#include "schema/value/value_checker.hpp"

namespace entangle::recording {
namespace {

using schema::Node;
using schema::Value;
using wire::Lane;

bool has_length(const Node& node) {
    return node.is_sequence() && node.kind != Node::Kind::array;
}

std::size_t fixed_length(const Node& node) {
    return node.kind == Node::Kind::group ? node.children.size() : node.count;
}

/// A length takes a word if it can vary. A fixed length of 0 takes one too, so that every node uses
/// up input and a small file cannot cause unbounded work.
bool stores_length(const Node& node) {
    return has_length(node) || fixed_length(node) == 0;
}

const Node& member_of(const Node& node, std::size_t index) {
    return node.children[node.kind == Node::Kind::group ? index : 0];
}

bool is_one_parcel(const schema::Layout::Part& part) {
    return part.once && part.parcel_count > 0;
}

/// Walks untrusted words. After the first invalid one it reads zeros, and `finished` is false.
class WordReader {
public:
    explicit WordReader(const Words& words) : rest_{words} {}

    void walk(const Node& node, WordVisitor& visitor) {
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
            const Word length = take(node.count + 1);
            visitor.bytes(node, length > 0 ? std::optional{bytes(length - 1)} : std::nullopt);
            break;
        }
        case Node::Kind::variant: {
            const Word index = take(node.count - 1);
            visitor.open(node, index);
            walk(node.children[index], visitor);
            visitor.close(node);
            break;
        }
        default:
            const std::size_t members = length(node);
            visitor.open(node, members);
            for (std::size_t index = 0; index < members && valid_; ++index) {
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
        valid_ &= scalar.holds(lanes.data());
        return lanes;
    }

    std::size_t length(const Node& node) {
        return stores_length(node) ? take(fixed_length(node)) : fixed_length(node);
    }

    [[nodiscard]] bool finished() const { return valid_ && rest_.empty(); }

private:
    Word take(std::uint64_t max = ~Word{0}) {
        valid_ &= !rest_.empty() && rest_.front() <= max;
        return valid_ ? std::exchange(rest_, rest_.subspan(1)).front() : 0;
    }

    NetRef reference() {
        const std::uint64_t low = take();
        const NetRef ref{NetId{low | std::uint64_t{take()} << 32U}, Epoch{take()}};
        valid_ &= ref ? ref.epoch >= Epoch::first : ref.epoch <= Epoch::first;
        return ref;
    }

    std::span<const Word> bytes(std::size_t count) {
        const std::span<const Word> start = rest_;
        for (std::size_t index = 0; index < count && valid_; ++index) {
            take(0xFF);
        }
        return start.first(valid_ ? count : 0);
    }

    std::span<const Word> rest_;
    bool valid_ = true;
};

/// Writes the visited value as `schema::Codec` would.
class ValueWriter final : public WordVisitor {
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

    void bytes(const Node& node, std::optional<std::span<const Word>> bytes) override {
        if (node.kind == Node::Kind::custom) {
            value_->bits.flag(bytes.has_value());
        }
        value_->bits.put(bytes ? bytes->size() : 0, wire::bits_for(node.count));
        for (const Word byte : bytes.value_or(std::span<const Word>{})) {
            value_->bits.put(byte, 8);
        }
    }

    void open(const Node& node, std::size_t members) override {
        if (node.kind == Node::Kind::variant) {
            value_->bits.put(members, wire::bits_for(node.count - 1));
        } else if (has_length(node)) {
            value_->bits.put(members, wire::bits_for(node.count));
        }
    }

private:
    Value* value_;
};

/// Appends the words of a value that `schema::Codec` wrote. A custom value's length is stored plus
/// one, with 0 for a value that is absent.
void append_bits(const Node& node, wire::BitReader& in, const NetRef*& refs, Words& words) {
    if (node.kind == Node::Kind::scalar) {
        for (unsigned lane = 0; lane < node.scalar.lane_count(); ++lane) {
            words.push_back(wire::get_lane(in, node.scalar.lane_format(lane)));
        }
    } else if (node.kind == Node::Kind::reference) {
        const auto id = static_cast<std::uint64_t>(refs->id);
        words.insert(words.end(), {static_cast<Word>(id), static_cast<Word>(id >> 32U),
                                   static_cast<Word>(refs->epoch)});
        ++refs;
    } else if (node.kind == Node::Kind::text || node.kind == Node::Kind::custom) {
        const bool is_text = node.kind == Node::Kind::text;
        const bool present = is_text || in.flag();
        const std::size_t length = schema::get_length(in, node.count);
        const std::size_t start = words.size();
        words.push_back(static_cast<Word>(present ? length + (is_text ? 0 : 1) : 0));
        std::generate_n(std::back_inserter(words), length,
                        [&] { return static_cast<Word>(in.get(8)); });
        words.resize(present ? words.size() : start + 1);
    } else if (node.kind == Node::Kind::variant) {
        const std::size_t index = schema::get_alternative(in, node);
        words.push_back(static_cast<Word>(index));
        append_bits(node.children[index], in, refs, words);
    } else {
        const std::size_t members =
            has_length(node) ? schema::get_length(in, node.count) : fixed_length(node);
        words.insert(words.end(), stores_length(node) ? 1 : 0, static_cast<Word>(members));
        for (std::size_t index = 0; index < members; ++index) {
            append_bits(member_of(node, index), in, refs, words);
        }
    }
}

void append_value(const Node& node, const Value& value, Words& words) {
    wire::BitReader in{value.bits.bytes()};
    const NetRef* refs = value.refs.data();
    append_bits(node, in, refs, words);
}

/// Appends the words of a component, advancing `lanes` and `parcels` past its part.
void gather(const Node& node, const Lane*& lanes, const Value* const*& parcels, Words& words) {
    if (node.kind == Node::Kind::scalar) {
        for (unsigned count = node.scalar.lane_count(); count > 0; --count) {
            words.push_back(*lanes++);
        }
    } else if (schema::is_parcel(node)) {
        append_value(node, **parcels++, words);
    } else {
        words.insert(words.end(), stores_length(node) ? 1 : 0, 0);
        for (std::size_t index = 0; index < fixed_length(node); ++index) {
            gather(member_of(node, index), lanes, parcels, words);
        }
    }
}

/// The inverse of `gather`.
void scatter(const Node& node, WordReader& in, Lane*& lanes, Value*& parcels) {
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

bool fits(const Node& node, const Words& words) {
    WordReader in{words};
    WordVisitor nobody;
    in.walk(node, nobody);
    if (!in.finished() || !node.has_keys()) {
        return in.finished();
    }
    Value value;
    ValueWriter writer{value};
    WordReader{words}.walk(node, writer);
    return schema::ValueChecker{}.is_sound(node, value);
}

void visit(const Node& node, const Words& words, WordVisitor& visitor) {
    ENTANGLE_ASSERT(fits(node, words),
                    "only words that were checked against their type are visited");
    WordReader{words}.walk(node, visitor);
}

void to_words(const Node& node, const Value& value, Words& words) {
    words.clear();
    append_value(node, value, words);
}

void from_words(const Node& node, const Words& words, Value& value) {
    ValueWriter writer{value};
    visit(node, words, writer);
}

void to_words(const schema::Layout::Part& part, const Lane* row, const Value* const* parcels,
              Words& words) {
    row += part.first_lane;
    parcels += part.first_parcel;
    words.clear();
    is_one_parcel(part) ? append_value(part.type->root, **parcels, words)
                        : gather(part.type->root, row, parcels, words);
}

void from_words(const schema::Layout::Part& part, const Words& words, Lane* row, Value* parcels) {
    row += part.first_lane;
    parcels += part.first_parcel;
    WordReader in{words};
    is_one_parcel(part) ? from_words(part.type->root, words, *parcels)
                        : scatter(part.type->root, in, row, parcels);
}

} // namespace entangle::recording
