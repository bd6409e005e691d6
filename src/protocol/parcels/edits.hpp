#pragma once

// The edits that take a parcel from the client's baseline to the present, one for each snapshot
// that changed it. The client may be past the baseline, and passes over the edits that it has.

#include "protocol/cadence.hpp"
#include "schema/value/value_checker.hpp"

namespace entangle::protocol {

/// The most edits of one parcel in a record.
inline constexpr std::size_t max_edits = 256;

/// Replaces a stretch of a value's bits, or of its references.
struct Replacement {
    /// A place in the value as it was before the whole edit.
    std::size_t from = 0;
    std::size_t removed = 0;
    std::size_t inserted = 0;

    bool operator==(const Replacement&) const = default;

    /// `done` is where the one before ended. What is inserted follows.
    template <typename Writer>
    void write(Writer& out, std::size_t done, bool of_bits) const {
        out.flag(true);
        wire::put_sized(out, static_cast<std::uint32_t>(from - done));
        wire::put_count(out, removed, of_bits ? 4 : 0);
        out.flag(inserted == removed);
        if (inserted != removed) {
            wire::put_count(out, inserted, of_bits ? 4 : 0);
        }
    }

    /// Returns nothing at the end of a list. Its `from` counts from the end of the one before.
    static std::optional<Replacement> read(wire::BitReader& in, bool of_bits) {
        if (!in.flag()) {
            return std::nullopt;
        }
        Replacement read{wire::get_sized<std::uint32_t>(in),
                         wire::get_count(in, wire::low_bits(31), of_bits ? 4 : 0)};
        read.inserted =
            in.flag() ? read.removed : wire::get_count(in, wire::low_bits(31), of_bits ? 4 : 0);
        if (read.inserted > in.remaining()) {
            in.fail();
        }
        return in.failed() ? std::nullopt : std::optional{read};
    }
};

/// Writes an edit's rising replacements of one kind. `put_inserted(count)` writes the next of what
/// they insert.
template <typename Writer, typename PutInserted>
void put_replacements(Writer& out, std::span<const Replacement> replacements, bool of_bits,
                      const PutInserted& put_inserted) {
    for (std::size_t done = 0; const Replacement& each : replacements) {
        each.write(out, std::exchange(done, each.from + each.removed), of_bits);
        put_inserted(each.inserted);
    }
    out.flag(false);
}

/// Dates an edit. `previous` is the snapshot of the record's edit before, or 0. All that
/// follow an edit of `now` are of `now` too.
inline void put_edit_date(wire::BitWriter& out, SnapshotNumber snapshot, SnapshotNumber previous,
                          SnapshotNumber now) {
    if (previous != now) {
        wire::put_count(out, previous == 0 ? now - snapshot : snapshot - previous - 1);
    }
}

/// A parcel as the client has it, and the snapshot that it dates from.
struct HeldParcel {
    const schema::Value* value = nullptr;
    SnapshotNumber snapshot = 0;
};

/// Reads edits. It keeps scratch space, so each thread needs its own.
class EditReader {
public:
    /// Reads one parcel's edits in a record of snapshot `now`, or fails the reader. Returns whether
    /// any is newer than what is held. Nothing is copied yet.
    bool read(const schema::Node& node, wire::BitReader& in, SnapshotNumber now, HeldParcel held);
    /// Checks the value that `read` has just found, without making it.
    [[nodiscard]] bool is_sound(const schema::Node& node, const schema::Value& held,
                                const wire::BitReader& in, schema::ValueChecker& checker) const;
    /// Makes that value.
    void apply(const schema::Value& held, const wire::BitReader& in, schema::Value& edited) const;

private:
    using Stretch = wire::Stretch;

    /// Without `stretches` the replacements are passed over.
    void read_replacements(wire::BitReader& in, bool of_bits, std::vector<Stretch>* stretches);

    /// What the edited value consists of.
    std::vector<Stretch> bits_;
    std::vector<Stretch> refs_;
    std::vector<Stretch> next_;
    std::vector<NetRef> inserted_refs_;
};

} // namespace entangle::protocol
