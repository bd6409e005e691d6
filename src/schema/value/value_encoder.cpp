#include "schema/value/value_encoder.hpp"

#include "schema/value/key_order.hpp"

namespace entangle::schema {

const Node* ValueEncoder::encode_erased(const Node& node, const void* object, Value& value,
                                        const RefOf& ref_of, BlockMemo* memo) {
    value.clear();
    named_.clear();
    sources_.clear();
    misfits_.clear();
    too_long_ = nullptr;
    refs_ = &value.refs;
    ref_of_ = &ref_of;
    memo_ = memo;
    if (memo != nullptr) {
        memo->begin();
    }
    put(node, static_cast<const std::byte*>(object), value.bits);
    if (memo != nullptr) {
        memo->end();
    }
    return misfits_.empty() ? nullptr : misfits_.front();
}

void ValueEncoder::put(const Node& node, const std::byte* enclosing, wire::BitWriter& out) {
    const std::byte* object = enclosing + node.offset;
    switch (node.kind) {
    case Node::Kind::scalar:
        put_scalar(node, object, out);
        break;
    case Node::Kind::reference:
        sources_.push_back(reinterpret_cast<const entt::entity*>(object));
        refs_->push_back((*ref_of_)(named_.emplace_back(*sources_.back())));
        break;
    case Node::Kind::text: {
        const std::string& text = *reinterpret_cast<const std::string*>(object);
        const std::string_view kept = wire::clip(text, node.count);
        put_size(node, text.size(), kept.size(), out);
        out.append(wire::bytes_of(kept));
        break;
    }
    case Node::Kind::group:
        for (const Node& child : node.children) {
            put(child, object, out);
        }
        break;
    case Node::Kind::custom:
        put_custom(node, object, out);
        break;
    case Node::Kind::variant: {
        const std::size_t index = node.container->size(object);
        out.put(index, wire::bits_for(node.count - 1));
        put(node.children[index], static_cast<const std::byte*>(node.container->data(object)), out);
        break;
    }
    default:
        node.is_keyed() ? put_keyed(node, object, out) : put_sequence(node, object, out);
    }
}

void ValueEncoder::put_scalar(const Node& node, const std::byte* object, wire::BitWriter& out) {
    const wire::Scalar& scalar = node.scalar;
    if (const unsigned parts = full_parts(scalar, fidelity_); parts > 0) {
        for (unsigned part = 0; part < parts; ++part) {
            const double value = scalar.load_real(object, part);
            if (!std::isfinite(value)) {
                misfits_.push_back(&node);
            }
            wire::put_wide(out, std::bit_cast<std::uint64_t>(value), 64);
        }
        return;
    }
    ScalarLanes lanes{};
    if (!scalar.quantise(object, lanes.data())) {
        misfits_.push_back(&node);
    }
    for (unsigned lane = 0, count = scalar.lane_count(); lane < count; ++lane) {
        wire::put_lane(out, lanes[lane], scalar.lane_format(lane));
    }
}

void ValueEncoder::put_sequence(const Node& node, const std::byte* object, wire::BitWriter& out) {
    std::size_t size = node.count;
    if (node.kind != Node::Kind::array) {
        const std::size_t held = node.container->size(object);
        size = put_size(node, held, std::min(held, node.count), out);
        object = size > 0 ? static_cast<const std::byte*>(node.container->data(object)) : nullptr;
    }
    const auto put_elements = [&](std::size_t first, std::size_t end, wire::BitWriter& bits) {
        for (; first < end; ++first) {
            put(node.children[0], object + first * node.stride, bits);
        }
    };
    if (node.has_verbatim_elements()) {
        out.append(Bytes{object, size * node.stride});
        return;
    }
    if (memo_ == nullptr || !BlockMemo::suits(node, size)) {
        put_elements(0, size, out);
        return;
    }
    const std::size_t length = BlockMemo::block_bytes / node.stride;
    for (std::size_t first = 0; first < size; first += length) {
        const std::size_t end = std::min(first + length, size);
        memo_->put(node, {object + first * node.stride, object + end * node.stride}, out,
                   [&](wire::BitWriter& bits) { put_elements(first, end, bits); });
    }
}

void ValueEncoder::list_entries(const Node& node, const std::byte* object) {
    const Node& key = node.key();
    const auto first = std::ssize(entries_);
    std::size_t held = 0;
    const auto add = [&](const void* key_object, const void* value) {
        Entry entry{key_object, value, {}, keys_.size()};
        ++held;
        if (key.kind != Node::Kind::reference) {
            // An entry's place is not yet known, so the memo could not find its blocks again.
            BlockMemo* const memo = std::exchange(memo_, nullptr);
            put(key, static_cast<const std::byte*>(key_object), keys_);
            memo_ = memo;
            entry.bits = keys_.size() - entry.first_bit;
        } else if (entry.ref = (*ref_of_)(
                       named_.emplace_back(*static_cast<const entt::entity*>(key_object)));
                   !entry.ref) {
            return;
        }
        wire::BitReader bits{keys_.padded_bytes(), entry.first_bit};
        entry.rank = key.kind == Node::Kind::scalar ? get_rank(bits, key) : to_number(entry.ref.id);
        entries_.push_back(entry);
    };
    node.keyed->each(object, std::ref(add));
    if (held > node.count) {
        note_too_long(node);
    }

    const auto order = [&](const Entry& one, const Entry& other) {
        if (key.kind == Node::Kind::reference || key.kind == Node::Kind::scalar) {
            return one.rank <=> other.rank;
        }
        wire::BitReader left{keys_.padded_bytes(), one.first_bit};
        wire::BitReader right{keys_.padded_bytes(), other.first_bit};
        return compare_keys(key, left, right);
    };
    const auto is_out_of_order = [&](const Entry& one, const Entry& next) {
        return std::is_gteq(order(one, next));
    };
    const std::ranges::subrange listed{entries_.begin() + first, entries_.end()};
    if (std::ranges::adjacent_find(listed, is_out_of_order) != listed.end()) {
        std::ranges::sort(listed, [&](const Entry& one, const Entry& other) {
            const std::strong_ordering by_key = order(one, other);
            return std::is_eq(by_key) ? one.first_bit < other.first_bit : std::is_lt(by_key);
        });
        // Keys that were clamped may have become equal.
        const auto is_repeat = [&](const Entry& one, const Entry& other) {
            return std::is_eq(order(one, other));
        };
        entries_.erase(std::ranges::unique(listed, is_repeat).begin(), entries_.end());
    }
}

void ValueEncoder::put_keyed(const Node& node, const std::byte* object, wire::BitWriter& out) {
    const std::size_t first = entries_.size();
    const std::size_t first_bit = keys_.size();
    list_entries(node, object);
    const std::size_t size = std::min(entries_.size() - first, node.count);
    out.put(size, wire::bits_for(node.count));
    for (std::size_t index = first; index < first + size; ++index) {
        const Entry entry = entries_[index];
        out.append(keys_.padded_bytes(), entry.first_bit, entry.bits);
        if (entry.ref) {
            refs_->push_back(entry.ref);
            sources_.push_back(static_cast<const entt::entity*>(entry.key));
        }
        if (const Node* mapped = node.mapped()) {
            put(*mapped, static_cast<const std::byte*>(entry.value), out);
        }
    }
    entries_.resize(first);
    keys_.truncate(first_bit);
}

void ValueEncoder::put_custom(const Node& node, const std::byte* object, wire::BitWriter& out) {
    custom_.clear();
    node.serializer->write(object, custom_);
    // A serializer's output cannot be cut short. If too long it is left out, and the receiver keeps
    // the value that it has.
    const bool fits = custom_.size() <= node.count;
    out.flag(fits);
    const std::size_t size = put_size(node, custom_.size(), fits ? custom_.size() : 0, out);
    out.append(Bytes{custom_}.first(size));
}

void ValueEncoder::note_too_long(const Node& node) {
    misfits_.push_back(&node);
    too_long_ = too_long_ == nullptr ? &node : too_long_;
}

std::size_t ValueEncoder::put_size(const Node& node, std::size_t size, std::size_t kept,
                                   wire::BitWriter& out) {
    if (kept < size) {
        note_too_long(node);
    }
    out.put(kept, wire::bits_for(node.count));
    return kept;
}

} // namespace entangle::schema
