#include "mapping/converter.hpp"

#include "schema/value/key_order.hpp"

namespace entangle::mapping {

using schema::Extent;

void Converter::convert(const FieldMapping& mapping, Fidelities fidelities, const Value& in,
                        Value& out) {
    ENTANGLE_ASSERT(&in != &out, "a value is not converted in place");
    fidelities_ = fidelities;
    source_ = &in;
    out.clear();
    Cursor cursor{wire::BitReader{in.bits.padded_bytes()}};
    put(mapping, cursor, out);
    ENTANGLE_ASSERT(cursor.place() == in.size(), "only a sound value is converted");
}

void Converter::note_misfit(const FieldMapping& mapping) {
    ++misfits_;
    if (mapping.loss) {
        losses_->count(*mapping.loss);
    }
}

void Converter::put(const FieldMapping& mapping, Cursor& in, Value& out) {
    using Kind = FieldMapping::Kind;
    switch (mapping.kind) {
    case Kind::fresh:
        out.append(mapping.fallback);
        break;
    case Kind::copy: {
        const Extent start = in.place();
        skip(*mapping.from, in);
        out.append(*source_, start, in.place());
        break;
    }
    case Kind::number:
        if (!convert_number(*mapping.from, *mapping.to, fidelities_, in.bits, out.bits)) {
            note_misfit(mapping);
        }
        break;
    case Kind::text:
    case Kind::custom:
        put_bytes(mapping, in, out);
        break;
    case Kind::group:
        put_group(mapping, in, out);
        break;
    case Kind::sequence:
        mapping.to->is_keyed() ? put_keyed(mapping, in, out) : put_sequence(mapping, in, out);
        break;
    case Kind::variant:
        put_variant(mapping, in, out);
        break;
    case Kind::wrap:
        out.bits.flag(true);
        put(mapping.children[0], in, out);
        break;
    case Kind::unwrap:
        in.bits.flag() ? put(mapping.children[0], in, out) : out.append(mapping.fallback);
    }
}

void Converter::put_bytes(const FieldMapping& mapping, Cursor& in, Value& out) {
    const Node& to = *mapping.to;
    const bool is_custom = to.kind == Node::Kind::custom;
    const bool is_present = !is_custom || in.bits.flag();
    bytes_.resize(schema::get_length(in.bits, mapping.from->count));
    in.bits.get_bytes(std::as_writable_bytes(std::span{bytes_}));
    std::string_view kept = wire::clip(bytes_, to.count);
    bool fits = kept.size() == bytes_.size();
    if (is_custom) {
        // Only the game's serializer can check its bytes, so it reads them into a spare object.
        fits = fits && (!is_present || !to.serializer ||
                        to.serializer->read(to.access->make_array(1).get(), wire::bytes_of(kept)));
        kept = fits ? kept : std::string_view{};
        out.bits.flag(is_present && fits);
    }
    out.bits.put(kept.size(), wire::bits_for(to.count));
    out.bits.append(wire::bytes_of(kept));
    if (!fits) {
        note_misfit(mapping);
    }
}

void Converter::put_group(const FieldMapping& mapping, Cursor& in, Value& out) {
    const std::size_t first = members_.size();
    for (const Node& member : mapping.from->children) {
        members_.push_back(in);
        skip(member, in);
    }
    for (const FieldMapping& member : mapping.children) {
        Cursor at = member.from != nullptr ? members_[first + member.place] : in;
        put(member, at, out);
    }
    members_.erase(members_.begin() + static_cast<std::ptrdiff_t>(first), members_.end());
    for (const FieldMapping::Dropped& member : mapping.dropped) {
        if (member.loss) {
            losses_->count(*member.loss);
        }
    }
}

void Converter::put_sequence(const FieldMapping& mapping, Cursor& in, Value& out) {
    const Node& to = *mapping.to;
    const std::size_t size = schema::get_size(in.bits, *mapping.from);
    const std::size_t kept = std::min(size, to.count);
    if (to.kind != Node::Kind::array) {
        out.bits.put(kept, wire::bits_for(to.count));
    }
    for (std::size_t index = 0; index < kept; ++index) {
        put(mapping.children[0], in, out);
    }
    if (kept < size) {
        skip(mapping.from->children[0], in, size - kept);
        note_misfit(mapping);
    } else if (to.kind == Node::Kind::array && kept < to.count) {
        wire::BitReader rest{mapping.fallback.bits.padded_bytes()};
        const std::size_t refs = schema::skip_bits(to.children[0], rest, fidelities_.to, kept);
        out.append(mapping.fallback, {rest.position(), refs}, mapping.fallback.size());
    }
}

/// An entry whose key does not fit is left out, since it would stand for another.
void Converter::put_keyed(const FieldMapping& mapping, Cursor& in, Value& out) {
    const Node& to = *mapping.to;
    Entries& entries = depth_ < entries_.size() ? entries_[depth_] : entries_.emplace_back();
    ++depth_;
    entries.value.clear();
    auto& spans = entries.spans;
    spans.clear();
    const std::size_t size = schema::get_size(in.bits, *mapping.from);
    for (std::size_t index = 0; index < size; ++index) {
        const Extent start = entries.value.size();
        const std::uint64_t misfits_before = misfits_;
        put(key_of(mapping), in, entries.value);
        const bool key_fits = misfits_ == misfits_before;
        if (to.kind == Node::Kind::map) {
            put(mapping.children[0].children[1], in, entries.value);
        }
        if (key_fits) {
            spans.emplace_back(start, entries.value.size());
        }
    }
    --depth_;

    // Entities keep their order. Other keys may have changed theirs, or have become equal.
    if (to.key().kind != Node::Kind::reference) {
        const auto order = [&](const auto& one, const auto& other) {
            wire::BitReader left{entries.value.bits.padded_bytes(), one.first.bits};
            wire::BitReader right{entries.value.bits.padded_bytes(), other.first.bits};
            return schema::compare_keys(to.key(), left, right);
        };
        std::ranges::sort(spans, [&](const auto& one, const auto& other) {
            const std::strong_ordering by_key = order(one, other);
            return std::is_eq(by_key) ? one.first.bits < other.first.bits : std::is_lt(by_key);
        });
        const auto is_repeat = [&](const auto& one, const auto& other) {
            return std::is_eq(order(one, other));
        };
        spans.erase(std::ranges::unique(spans, is_repeat).begin(), spans.end());
    }
    spans.resize(std::min(spans.size(), to.count));
    out.bits.put(spans.size(), wire::bits_for(to.count));
    for (const auto& [start, end] : spans) {
        out.append(entries.value, start, end);
    }
    if (spans.size() < size) {
        note_misfit(mapping);
    }
}

void Converter::put_variant(const FieldMapping& mapping, Cursor& in, Value& out) {
    const FieldMapping& held = mapping.children[schema::get_alternative(in.bits, *mapping.from)];
    if (held.to == nullptr) {
        skip(*held.from, in);
        out.append(mapping.fallback);
        note_misfit(held);
        return;
    }
    out.bits.put(held.place, wire::bits_for(mapping.to->count - 1));
    put(held, in, out);
}

} // namespace entangle::mapping
