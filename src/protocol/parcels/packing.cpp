#include "protocol/parcels/packing.hpp"

namespace entangle::protocol {
namespace {

using schema::Extent;
using schema::Node;

/// Elements that earlier ones stand for.
struct Repeat {
    /// A copy moves on through the earlier elements. Otherwise all are the same one.
    bool is_copy = false;
    std::size_t distance = 0;
    std::size_t count = 0;

    /// `usual` is the distance of the last copy.
    template <typename Writer>
    void write(Writer& out, std::size_t usual) const {
        out.flag(true);
        out.flag(is_copy);
        if (is_copy) {
            out.flag(distance == usual);
        }
        if (!is_copy || distance != usual) {
            wire::put_count(out, distance - 1, is_copy ? 4 : 1);
        }
        wire::put_count(out, count - 1, 3);
    }

    /// After the first flag, with `before` elements done and `left` to go.
    static Repeat read(wire::BitReader& in, std::size_t usual, std::size_t before,
                       std::size_t left) {
        Repeat repeat{in.flag(), usual};
        if (!repeat.is_copy || !in.flag()) {
            repeat.distance = 1 + wire::get_count(in, packing_window - 1, repeat.is_copy ? 4 : 1);
        }
        repeat.count = 1 + wire::get_count(in, left - 1, 3);
        if (repeat.distance > before) {
            in.fail();
        }
        return repeat;
    }
};

/// Shorter sequences take no flags, nor do those whose elements have no bits. The order of keys is
/// checked before anything is unpacked, so those that are references cannot be left out.
bool may_repeat(const Node* element, std::size_t size) {
    return size > 2 && (element == nullptr || ((!element->fixed || element->fixed->bits > 0) &&
                                               !element->may_have_entity_keys()));
}

std::size_t skip_element(const Node* element, wire::BitReader& in) {
    return element != nullptr ? schema::skip_bits(*element, in) : (in.skip(8), 0);
}

/// Finds the repeats in one sequence, from its first element to its last.
class RepeatFinder {
public:
    RepeatFinder(const Node* element, std::size_t size, wire::BitReader in)
        : bytes_{in.bytes()},
          by_element_(std::bit_ceil(std::min<std::size_t>(2 * size, 1024))),
          by_pair_(by_element_.size()) {
        starts_.reserve(size + 1);
        symbols_.reserve(size);
        for (starts_.push_back(in.position()); symbols_.size() < size;) {
            wire::BitReader bits = in;
            skip_element(element, in);
            starts_.push_back(in.position());
            symbols_.push_back(symbol_of(bits, in.position() - bits.position()));
        }
    }

    /// The repeat from here that saves the most bits; its count is 0 if none saves any.
    [[nodiscard]] Repeat best(std::size_t at, std::size_t usual) const {
        Repeat best;
        std::size_t saved = 0;
        const auto consider = [&](bool is_copy, std::size_t distance) {
            if (distance == 0 || distance > std::min(at, packing_window)) {
                return;
            }
            Repeat repeat{is_copy, distance};
            while (at + repeat.count < symbols_.size() &&
                   are_equal(at + repeat.count, at - distance + (is_copy ? repeat.count : 0))) {
                ++repeat.count;
            }
            if (repeat.count == 0) {
                return;
            }
            wire::BitCounter cost;
            repeat.write(cost, usual);
            if (const std::size_t plain = starts_[at + repeat.count] - starts_[at] + repeat.count;
                plain > cost.size + saved) {
                saved = plain - cost.size;
                best = repeat;
            }
        };
        consider(false, at - by_element_[place_of(symbols_[at])]);
        consider(true, usual);
        consider(true, at > 0 ? at - by_pair_[place_of_pair(at)] : 0);
        return best;
    }

    /// Lets later repeats start from an element.
    void pass(std::size_t at) {
        by_element_[place_of(symbols_[at])] = at;
        if (at > 0 && symbols_[at - 1] != symbols_[at]) {
            by_pair_[place_of_pair(at)] = at;
        }
    }

    [[nodiscard]] std::size_t bits_of(std::size_t at, std::size_t count) const {
        return starts_[at + count] - starts_[at];
    }

private:
    static constexpr std::uint64_t mixer = 0x9E37'79B9'7F4A'7C15U;

    /// Stands for a short element exactly, and is a hash of a longer one.
    static std::uint64_t symbol_of(wire::BitReader& in, std::size_t size) {
        std::uint64_t symbol = 0;
        for (; size > wire::max_word_bits; size -= wire::max_word_bits) {
            symbol = std::rotl((symbol ^ in.get(wire::max_word_bits)) * mixer, 29) | 1U;
        }
        return (symbol * mixer) ^ (in.get(static_cast<unsigned>(size)) | std::uint64_t{1} << size);
    }

    [[nodiscard]] bool are_equal(std::size_t one, std::size_t other) const {
        const std::size_t size = bits_of(one, 1);
        return symbols_[one] == symbols_[other] && size == bits_of(other, 1) &&
               (size <= wire::max_word_bits ||
                wire::common_bits(bytes_, starts_[one], bytes_, starts_[other], size) == size);
    }

    [[nodiscard]] std::size_t place_of(std::uint64_t symbol) const {
        return static_cast<std::size_t>(symbol * mixer >> 40U) & (by_element_.size() - 1);
    }
    [[nodiscard]] std::size_t place_of_pair(std::size_t at) const {
        return place_of(symbols_[at - 1] * mixer + symbols_[at]);
    }

    Bytes bytes_;
    std::vector<std::size_t> starts_;
    std::vector<std::uint64_t> symbols_;
    /// By hash: the latest element of that kind, and the latest change from one kind to another.
    std::vector<std::size_t> by_element_;
    std::vector<std::size_t> by_pair_;
};

void pack(wire::BitWriter& out, const Node* node, wire::BitReader& in);

void pack_elements(wire::BitWriter& out, const Node* element, std::size_t size,
                   wire::BitReader& in) {
    if (!may_repeat(element, size)) {
        for (; size > 0; --size) {
            pack(out, element, in);
        }
        return;
    }
    RepeatFinder finder{element, size, in};
    for (std::size_t at = 0, usual = 1; at < size;) {
        const Repeat repeat = finder.best(at, usual);
        if (repeat.count == 0) {
            out.flag(false);
            pack(out, element, in);
        } else {
            repeat.write(out, usual);
            usual = repeat.is_copy ? repeat.distance : usual;
            in.skip(finder.bits_of(at, repeat.count));
        }
        for (const std::size_t end = at + std::max<std::size_t>(repeat.count, 1); at < end; ++at) {
            finder.pass(at);
        }
    }
}

/// `node` is null for a byte.
void pack(wire::BitWriter& out, const Node* node, wire::BitReader& in) {
    const auto keep = [&, start = in.position()] {
        out.append(in.bytes(), start, in.position() - start);
    };
    if (node == nullptr || !node->has_collection()) {
        skip_element(node, in);
        keep();
    } else if (node->kind == Node::Kind::group) {
        for (const Node& child : node->children) {
            pack(out, &child, in);
        }
    } else if (node->kind == Node::Kind::variant) {
        const Node& alternative = node->children[schema::get_alternative(in, *node)];
        keep();
        pack(out, &alternative, in);
    } else if (node->is_keyed()) {
        std::size_t size = schema::get_size(in, *node);
        for (keep(); size > 0; --size) {
            const std::size_t key = in.position();
            schema::skip_bits(node->key(), in);
            out.append(in.bytes(), key, in.position() - key);
            if (const Node* mapped = node->mapped()) {
                pack(out, mapped, in);
            }
        }
    } else {
        const bool of_bytes = !node->is_sequence();
        const std::size_t size =
            of_bytes ? schema::get_byte_count(in, *node) : schema::get_size(in, *node);
        keep();
        pack_elements(out, of_bytes ? nullptr : node->children.data(), size, in);
    }
}

} // namespace

void put_packed(wire::BitWriter& out, const Node& node, const wire::BitWriter& bits) {
    const std::size_t end = out.size() + bits.size() / max_packing_ratio;
    wire::BitReader in{bits.padded_bytes()};
    pack(out, &node, in);
    while (out.size() < end) {
        out.flag(false);
    }
}

Extent Unpacker::check(const Node& node, wire::BitReader& in) {
    wire::BitReader again = in;
    walk_whole(node, in);
    schema::check_refs(node, in, size_.refs, [&](const schema::RefSource& refs) {
        refs_ = &refs;
        walk_whole(node, again);
        refs_ = nullptr;
        return !again.failed();
    });
    return size_;
}

void Unpacker::get(const Node& node, wire::BitReader& in, Extent size, schema::Value& value) {
    value.clear();
    // Repeats read the buffer that they write to, so it must not move.
    value.bits.give_back(value.bits.borrow(size.bits));
    out_ = &value.bits;
    walk_whole(node, in);
    out_ = nullptr;
    schema::get_refs(in, size.refs, value.refs);
}

void Unpacker::walk_whole(const Node& node, wire::BitReader& in) {
    const std::size_t start = in.position();
    in_ = &in;
    size_ = {};
    max_bits_ = static_cast<std::size_t>(std::min<std::uint64_t>(
        std::uint64_t{in.remaining() + 1} * max_packing_ratio, wire::low_bits(31)));
    walk(node);
    in.skip(std::max(start + size_.bits / max_packing_ratio, in.position()) - in.position());
}

void Unpacker::walk(const Node& node) {
    wire::BitReader& in = *in_;
    const std::size_t start = in.position();
    if (!node.has_collection()) {
        walk_plain(node);
    } else if (node.kind == Node::Kind::group) {
        for (const Node& child : node.children) {
            walk(child);
        }
    } else if (node.kind == Node::Kind::variant) {
        const Node& alternative = node.children[schema::get_alternative(in, node)];
        keep(start);
        walk(alternative);
    } else if (node.is_keyed()) {
        const std::size_t size = schema::get_size(in, node);
        keep(start);
        walk_entries(node, size);
    } else {
        const bool of_bytes = !node.is_sequence();
        const std::size_t size =
            of_bytes ? schema::get_byte_count(in, node) : schema::get_size(in, node);
        keep(start);
        walk_elements(of_bytes ? nullptr : node.children.data(), size);
    }
}

void Unpacker::walk_entries(const Node& node, std::size_t size) {
    const auto walk_key = [&] {
        const std::size_t before = size_.refs;
        walk_plain(node.key());
        return before;
    };
    if (out_ == nullptr) {
        schema::walk_entries(node, size, *in_, refs_, walk_key,
                             [&](const Node& mapped) { walk(mapped); });
        return;
    }
    // `check` has found the keys in order.
    for (; size > 0; --size) {
        walk_key();
        if (const Node* mapped = node.mapped()) {
            walk(*mapped);
        }
    }
}

void Unpacker::walk_plain(const Node& node) {
    const std::size_t start = in_->position();
    keep(start,
         out_ != nullptr ? schema::skip_bits(node, *in_) : checker_.check_bits(node, *in_).refs);
}

void Unpacker::walk_elements(const Node* element, std::size_t size) {
    wire::BitReader& in = *in_;
    const bool flagged = may_repeat(element, size);
    const std::size_t ring = starts_.size();
    const std::optional<Extent> each = element != nullptr ? element->fixed : Extent{8, 0};
    const std::size_t mask =
        std::bit_ceil(flagged && !each ? std::min(size, packing_window) + 1 : 1) - 1;
    starts_.resize(ring + mask + 1);
    const auto start_of = [&](std::size_t at) -> Extent& { return starts_[ring + (at & mask)]; };
    start_of(0) = size_;
    for (std::size_t at = 0, usual = 1; at < size && !in.failed();) {
        if (!flagged || !in.flag()) {
            if (element != nullptr) {
                walk(*element);
            } else {
                in.skip(8);
                keep(in.position() - 8);
            }
            start_of(++at) = size_;
            continue;
        }
        const Repeat run = Repeat::read(in, usual, at, size - at);
        usual = run.is_copy ? run.distance : usual;
        if (each) {
            // After its first, each element of a run is like the one before.
            repeat_evenly(*each, run.distance, run.is_copy ? run.count : 1);
            repeat_evenly(*each, 1, run.is_copy ? 0 : run.count - 1);
            at += run.count;
            continue;
        }
        for (std::size_t done = 0; done < run.count && !in.failed(); ++done) {
            const std::size_t source = at - (run.is_copy || done == 0 ? run.distance : 1);
            repeat(start_of(source), start_of(source + 1) - start_of(source));
            start_of(++at) = size_;
        }
    }
    starts_.resize(ring);
}

void Unpacker::keep(std::size_t start, std::size_t refs) {
    const std::size_t bits = in_->position() - start;
    if (out_ != nullptr) {
        out_->append(in_->bytes(), start, bits);
    }
    size_ = size_ + Extent{bits, refs};
    // Each reference takes a bit or more after the packed form.
    if (size_.refs > in_->remaining()) {
        in_->fail();
    }
}

/// Each copy can take twice as much as the last, since it repeats that too.
void Unpacker::repeat_evenly(Extent each, std::size_t distance, std::size_t count) {
    const Extent from = size_ - each * distance;
    for (std::size_t done = 0; done < count && !in_->failed();) {
        const std::size_t length = std::min(count - done, distance + done);
        repeat(from, each * length);
        done += length;
    }
}

void Unpacker::repeat(Extent from, Extent size) {
    if (out_ != nullptr) {
        out_->append(out_->padded_bytes(), from.bits, size.bits);
    }
    size_ = size_ + size;
    if (size_.bits > max_bits_ || size_.refs > in_->remaining()) {
        in_->fail();
    }
}

} // namespace entangle::protocol
