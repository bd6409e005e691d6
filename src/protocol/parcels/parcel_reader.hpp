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

/// Reads parcels of any form. It keeps scratch space, so each thread needs its own.
class ParcelReader {
public:
    /// Takes a parcel out of untrusted bits, or fails the reader. Returns false, and leaves `value`
    /// alone, for edits that add nothing to what is `held`.
    bool read(const schema::Node& node, ParcelForm form, wire::BitReader& in, SnapshotNumber now,
              HeldParcel held, schema::Value& value) {
        if (form == ParcelForm::plain) {
            checker_.read(node, in, value);
        } else if (form == ParcelForm::packed) {
            unpacker_.get(node, in, value.bits);
            checker_.read_refs(node, in, value);
        } else if (edits_.read(node, in, now, held)) {
            edits_.apply(*held.value, in, value);
            if (!checker_.is_sound(node, value)) {
                in.fail();
            }
        } else {
            return false;
        }
        return true;
    }

    /// Passes over a parcel, with its form, that this library wrote. It runs none of the game's
    /// code.
    void skip(const schema::Node& node, wire::BitReader& in, SnapshotNumber now) {
        const ParcelForm form = get_form(in, node);
        if (form == ParcelForm::edits) {
            edits_.read(node, in, now, {});
            return;
        }
        for (std::size_t refs = form == ParcelForm::plain ? schema::skip_bits(node, in)
                                                          : unpacker_.skip(node, in).refs;
             refs > 0; --refs) {
            static_cast<void>(schema::get_ref(in));
        }
    }

private:
    schema::ValueChecker checker_;
    Unpacker unpacker_;
    EditReader edits_;
};

} // namespace entangle::protocol
