#pragma once

#include "diagnostics/traffic_accounts.hpp"
#include "server/scope/client_scope.hpp"

namespace entangle::diagnostics {

/// Splits a list of records into runs of bits by account. It must run in the snapshot that wrote
/// them.
///
/// It reads all but the lanes, which it measures by encoding them again from the history, and
/// skips. A wrong count therefore loses its place and shows in the sum: nothing is booked as "the
/// rest".
class RecordAccountant {
public:
    RecordAccountant(const server::SnapshotHistory& history, const TrafficAccounts& accounts)
        : history_{&history}, accounts_{&accounts} {}

    /// Appends the costs of the list at the reader, in their order.
    void break_down(wire::BitReader& in, const server::ClientScope& scope,
                    std::vector<BitCost>& costs);

    // The sections of a record, for `walk_record`.
    void identity();
    bool shape();
    void absolute_lanes() { put_absolute_lanes(*this, delta_); }
    void pivots() { put_pivots(*this, delta_, restated_); }
    bool moving_lanes();
    void filler();
    void still_lanes(protocol::Op op) { put_still_lanes(*this, op, delta_); }
    [[nodiscard]] std::size_t parcel_count() const { return delta_.layout->parcels.size(); }
    bool parcel_flag(std::uint32_t index);
    void parcel(std::uint32_t index);

    // A bit writer for the lanes, which books what it is given and skips as much of the list.
    void lane(std::size_t index) {
        account_ =
            index < lane_accounts_.size() ? lane_accounts_[index] : Account{overhead::change_flags};
    }
    void put(std::uint64_t /*value*/, unsigned count) {
        in_->skip(count);
        book_read(account_);
    }

private:
    bool take_record(const server::ClientScope& scope, protocol::SlotIndex slot, protocol::Op op,
                     std::size_t op_bits);
    void prefetch_after(const server::ClientScope& scope, protocol::SlotIndex slot) const;
    void list_accounts(const schema::Layout& layout);
    /// Books all that has been read since the last cost.
    void book_read(Account account);

    const server::SnapshotHistory* history_;
    const TrafficAccounts* accounts_;

    // Of the list under way.
    wire::BitReader* in_ = nullptr;
    std::size_t booked_ = 0;
    std::vector<BitCost>* costs_ = nullptr;
    protocol::Delta delta_;
    wire::RestatedBaselines restated_;
    Account account_ = 0;
    /// For the layout of `delta_`.
    std::vector<Account> lane_accounts_;
    std::vector<Account> parcel_accounts_;
    schema::Selection selection_;
    protocol::ParcelReader parcels_;
};

} // namespace entangle::diagnostics
