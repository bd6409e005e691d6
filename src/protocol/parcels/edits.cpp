#include "protocol/parcels/edits.hpp"

namespace entangle::protocol {

bool EditReader::read(const schema::Node& node, wire::BitReader& in, SnapshotNumber now,
                      HeldParcel held) {
    const schema::Extent size = held.value != nullptr ? held.value->size() : schema::Extent{};
    bits_.assign(1, {.size = size.bits});
    refs_.assign(1, {.size = size.refs});
    inserted_refs_.clear();
    bool is_new = false;
    SnapshotNumber snapshot = now - wire::get_count(in, now);
    for (std::size_t count = 1; !in.failed(); ++count) {
        is_new = held.value != nullptr && snapshot > held.snapshot;
        read_replacements(in, true, is_new ? &bits_ : nullptr);
        if (node.has_references()) {
            read_replacements(in, false, is_new ? &refs_ : nullptr);
        }
        if (!in.flag()) {
            break;
        }
        if (count == max_edits) {
            in.fail();
        } else if (snapshot < now) {
            snapshot += 1 + wire::get_count(in, now - snapshot - 1);
        }
    }
    return is_new && !in.failed();
}

void EditReader::read_replacements(wire::BitReader& in, bool of_bits,
                                   std::vector<Stretch>* stretches) {
    std::span<Stretch> rest = stretches != nullptr ? *stretches : std::span<Stretch>{};
    const auto take = [&](std::size_t count, bool kept) {
        for (; count > 0 && !rest.empty(); rest = rest.subspan(rest[0].size == 0 ? 1 : 0)) {
            const Stretch taken{rest[0].is_inserted, rest[0].from, std::min(count, rest[0].size)};
            next_.insert(next_.end(), kept ? 1 : 0, taken);
            rest[0].from += taken.size;
            rest[0].size -= taken.size;
            count -= taken.size;
        }
        if (count > 0 && stretches != nullptr) {
            in.fail();
        }
    };
    next_.clear();
    while (const std::optional<Replacement> replacement = Replacement::read(in, of_bits)) {
        take(replacement->from, true);
        take(replacement->removed, false);
        next_.push_back(
            {true, of_bits ? in.position() : inserted_refs_.size(), replacement->inserted});
        if (of_bits) {
            in.skip(replacement->inserted);
        } else {
            schema::get_refs(in, replacement->inserted, inserted_refs_);
        }
    }
    if (stretches != nullptr) {
        next_.insert(next_.end(), rest.begin(), rest.end());
        stretches->swap(next_);
    }
}

bool EditReader::is_sound(const schema::Node& node, const schema::Value& held,
                          const wire::BitReader& in, schema::ValueChecker& checker) const {
    std::size_t ref_count = 0;
    for (const Stretch& stretch : refs_) {
        ref_count += stretch.size;
    }
    auto stretch = refs_.begin();
    std::size_t before = 0;
    const auto ref_at = [&](std::size_t place) {
        for (; place >= before + stretch->size; ++stretch) {
            before += stretch->size;
        }
        return (stretch->is_inserted ? inserted_refs_ : held.refs)[stretch->from + place - before];
    };
    return checker.is_sound(node, {held.bits.padded_bytes(), in.bytes(), bits_}, ref_count,
                            std::cref(ref_at));
}

void EditReader::apply(const schema::Value& held, const wire::BitReader& in,
                       schema::Value& edited) const {
    edited.clear();
    for (const auto& [is_inserted, from, size] : bits_) {
        edited.bits.append(is_inserted ? in.bytes() : held.bits.padded_bytes(), from, size);
    }
    for (const auto& [is_inserted, from, size] : refs_) {
        const std::span refs =
            std::span{is_inserted ? inserted_refs_ : held.refs}.subspan(from, size);
        edited.refs.insert(edited.refs.end(), refs.begin(), refs.end());
    }
}

} // namespace entangle::protocol
