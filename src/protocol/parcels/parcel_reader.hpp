#pragma once

#include "protocol/parcels/edits.hpp"
#include "protocol/parcels/packing.hpp"
#include "schema/value/value_checker.hpp"

namespace entangle::protocol {

/// How a record gives a parcel.
enum class ParcelForm : std::uint8_t { plain, edits, packed };

/// A parcel with no collection in it is always plain, and does not say so.
inline void put_form(wire::BitWriter& out, const schema::Node& node, ParcelForm form) {
    ENTANGLE_ASSERT(node.has_collection() || form == ParcelForm::plain,
                    "only a collection is edited or packed");
    if (node.has_collection()) {
        out.flag(form != ParcelForm::plain);
    }
    if (form != ParcelForm::plain) {
        out.flag(form == ParcelForm::packed);
    }
}

inline ParcelForm get_form(wire::BitReader& in, const schema::Node& node) {
    if (!node.has_collection() || !in.flag()) {
        return ParcelForm::plain;
    }
    return in.flag() ? ParcelForm::packed : ParcelForm::edits;
}

/// A parcel that has been checked, and not yet made.
struct CheckedParcel {
    const schema::Node* node = nullptr;
    ParcelForm form{};
    /// Where it starts, after its form.
    std::size_t position = 0;
    SnapshotNumber now = 0;
    HeldParcel held;
    /// Not known of edits.
    schema::Extent size;
};

/// Reads parcels of any form in two steps, so that a datagram is known to be sound before any of
/// its values takes memory. It keeps scratch space, so each thread needs its own.
class ParcelReader {
public:
    /// Passes over a parcel in untrusted bits, or fails the reader. Returns nothing for that, and
    /// for edits that add nothing to what is `held`.
    std::optional<CheckedParcel> check(const schema::Node& node, ParcelForm form,
                                       wire::BitReader& in, SnapshotNumber now, HeldParcel held) {
        CheckedParcel parcel{&node, form, in.position(), now, held};
        if (form == ParcelForm::plain) {
            parcel.size = checker_.check(node, in);
        } else if (form == ParcelForm::packed) {
            parcel.size = unpacker_.check(node, in);
        } else if (!edits_.read(node, in, now, held)) {
            return std::nullopt;
        } else if (!edits_.is_sound(node, *held.value, in, checker_)) {
            in.fail();
        }
        return in.failed() ? std::nullopt : std::optional{parcel};
    }

    /// Makes the value from the bytes in which it was checked. Returns false if the game's
    /// serializer refuses a custom value that was packed, which it could not be shown before.
    [[nodiscard]] bool make(const CheckedParcel& parcel, Bytes bytes, schema::Value& value) {
        const schema::Node& node = *parcel.node;
        wire::BitReader in{bytes, parcel.position};
        if (parcel.form == ParcelForm::packed) {
            unpacker_.get(node, in, parcel.size, value);
            return !node.contains(schema::Node::Kind::custom) || checker_.is_sound(node, value);
        }
        if (parcel.form == ParcelForm::plain) {
            value.clear();
            schema::get_value(in, parcel.size, value);
        } else {
            edits_.read(node, in, parcel.now, parcel.held);
            edits_.apply(*parcel.held.value, in, value);
        }
        return true;
    }

    /// Passes over a parcel, with its form, that this library wrote. It runs none of the game's
    /// code.
    void skip(const schema::Node& node, wire::BitReader& in, SnapshotNumber now) {
        const ParcelForm form = get_form(in, node);
        if (form == ParcelForm::edits) {
            edits_.read(node, in, now, {});
        } else if (form == ParcelForm::packed) {
            unpacker_.check(node, in);
        } else {
            schema::skip_refs(in, schema::skip_bits(node, in));
        }
    }

private:
    schema::ValueChecker checker_;
    Unpacker unpacker_;
    EditReader edits_;
};

} // namespace entangle::protocol
