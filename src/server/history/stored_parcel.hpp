#pragma once

#include "base/prefetch.hpp"
#include "protocol/parcels/parcel_reader.hpp"
#include "schema/value/block_memo.hpp"
#include "server/history/edit_log.hpp"

#include <mutex>

namespace entangle::server {

/// One parcel of one entity, in each form that a client may be sent.
class StoredParcel {
public:
    [[nodiscard]] const schema::Value& value() const { return value_; }
    /// When clients last had to be sent the value; 0 before it is first written.
    [[nodiscard]] SnapshotNumber changed() const { return changed_; }

    /// Whether a client must be sent the value. Its slot was `relinked` when the entities that it
    /// may be told of last changed, which matters only for a parcel that can name any.
    [[nodiscard]] bool is_outdated(SnapshotNumber acked, SnapshotNumber relinked,
                                   bool has_references) const {
        return changed_ > acked || (relinked > acked && has_references);
    }

    /// Takes a value that differs, and that clients are to be sent.
    void change(const schema::Node& node, const schema::Value& value, SnapshotNumber now,
                ValueDiffer& differ);
    /// Takes a value that goes out only with later spawns.
    void set(const schema::Node& node, const schema::Value& value);
    /// Has every client sent the whole value.
    void renew(SnapshotNumber now);
    void prefetch() const {
        base::prefetch(value_.refs.data());
        base::prefetch(edits_ ? static_cast<const void*>(edits_.get())
                              : value_.bits.bytes().data());
    }
    /// Null unless the value is large.
    [[nodiscard]] schema::BlockMemo* memo() { return large_ ? &large_->memo : nullptr; }

    /// Writes the shortest form for a client that has the value of `baseline`, or 0 for none.
    /// `show` may replace each reference, to hide it. Threads may call this at once.
    template <typename Show>
    void write(wire::BitWriter& out, const schema::Node& node, SnapshotNumber baseline,
               SnapshotNumber now, const Show& show) const {
        const protocol::ParcelForm form = best_form(node, baseline);
        put_form(out, node, form);
        if (form == protocol::ParcelForm::edits) {
            edits_->write(out, node, baseline, now, show);
            out.flag(false);
            return;
        }
        const wire::BitWriter& bits =
            form == protocol::ParcelForm::packed ? large_->packed : value_.bits;
        out.append(bits.padded_bytes(), 0, bits.size());
        schema::put_refs(out, value_.refs, show);
    }

    /// The same for a client that may hold as hidden the single references that are `revealed`.
    /// Those go in an edit of their own, unless the whole value is shorter.
    template <typename Show>
    void write_relinked(wire::BitWriter& out, const schema::Node& node, SnapshotNumber baseline,
                        SnapshotNumber now, const Show& show,
                        std::span<const Replacement> revealed) const {
        if (!is_worth_relinking(node, baseline, revealed.size())) {
            write(out, node, 0, now, show);
            return;
        }
        put_form(out, node, protocol::ParcelForm::edits);
        if (changed_ > baseline) {
            edits_->write(out, node, baseline, now, show);
            out.flag(true);
        }
        protocol::put_edit_date(out, now, changed_ > baseline ? changed_ : 0, now);
        out.flag(false); // No bits are replaced.
        auto next = revealed.begin();
        protocol::put_replacements(out, revealed, false, [&](std::size_t count) {
            schema::put_refs(out, std::span{value_.refs}.subspan(next++->from, count), show);
        });
        out.flag(false); // No edit follows.
    }

private:
    /// What only a large value has.
    struct Large {
        schema::BlockMemo memo;
        /// The packed form is made when a client first needs it.
        std::mutex mutex;
        bool is_packed = false;
        wire::BitWriter packed;
    };

    [[nodiscard]] protocol::ParcelForm best_form(const schema::Node& node,
                                                 SnapshotNumber baseline) const;
    [[nodiscard]] bool is_worth_relinking(const schema::Node& node, SnapshotNumber baseline,
                                          std::size_t revealed) const;

    schema::Value value_;
    SnapshotNumber changed_ = 0;
    /// Null until a collection first changes.
    std::unique_ptr<EditLog> edits_;
    std::unique_ptr<Large> large_;
};

} // namespace entangle::server
