#pragma once

#include "server/history/value_differ.hpp"
#include "server/types.hpp"

namespace entangle::server {

/// The latest changes of one parcel, for as long as they are smaller together than the parcel.
class EditLog {
public:
    /// Forgets all. Only a client that has the value of this snapshot can be sent later edits.
    void restart(SnapshotNumber snapshot);
    /// Logs what a snapshot has done to the value, which is now `after`.
    void add(SnapshotNumber snapshot, Difference& difference, const schema::Value& after);

    /// About how many bits the edits since a client's baseline take, if the log has them all.
    [[nodiscard]] std::optional<std::size_t> cost_since(SnapshotNumber baseline) const;

    /// Writes those edits, without the flag after the last that says whether another follows.
    /// `show` may replace each reference, to hide it from the client.
    template <typename Show>
    void write(wire::BitWriter& out, const schema::Node& node, SnapshotNumber baseline,
               SnapshotNumber now, const Show& show) const {
        for (SnapshotNumber previous = 0; const Edit& edit : since(baseline)) {
            protocol::put_edit_date(out, edit.snapshot, std::exchange(previous, edit.snapshot),
                                    now);
            schema::Extent at = edit.first_inserted;
            put_replacements(out, of_bits(edit), true, [&](std::size_t count) {
                out.append(inserted_.bits.padded_bytes(), std::exchange(at.bits, at.bits + count),
                           count);
            });
            if (node.has_references()) {
                put_replacements(out, of_refs(edit), false, [&](std::size_t count) {
                    schema::put_refs(out, std::span{inserted_.refs}.subspan(at.refs, count), show);
                    at.refs += count;
                });
            }
            if (&edit != &edits_.back()) {
                out.flag(true);
            }
        }
    }

    /// About how many bits a value of this size takes.
    [[nodiscard]] static std::size_t cost_of(schema::Extent size) {
        return size.bits + size.refs * 16;
    }

private:
    struct Edit {
        SnapshotNumber snapshot = 0;
        /// Its replacements of bits, then those of references.
        std::size_t first_replacement = 0;
        std::size_t bit_replacements = 0;
        std::size_t ref_replacements = 0;
        schema::Extent first_inserted;
        std::size_t cost = 0;
    };

    [[nodiscard]] std::span<const Edit> since(SnapshotNumber baseline) const {
        return {std::ranges::upper_bound(edits_, baseline, {}, &Edit::snapshot), edits_.end()};
    }
    [[nodiscard]] std::span<const Replacement> of_bits(const Edit& edit) const {
        return std::span{replacements_}.subspan(edit.first_replacement, edit.bit_replacements);
    }
    [[nodiscard]] std::span<const Replacement> of_refs(const Edit& edit) const {
        return std::span{replacements_}.subspan(edit.first_replacement + edit.bit_replacements,
                                                edit.ref_replacements);
    }
    void absorb_last(Difference& difference);
    void drop_oldest(std::size_t count);

    /// The oldest baseline that the edits start from.
    SnapshotNumber floor_ = 0;
    std::vector<Edit> edits_;
    std::vector<Replacement> replacements_;
    schema::Value inserted_;
    std::size_t cost_ = 0;
};

} // namespace entangle::server
