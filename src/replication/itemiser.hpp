#pragma once

#include "replication/ledger.hpp"
#include "replication/view.hpp"

namespace entangle::replication {

/// Splits a list of records, in the frame that wrote it, into what each stretch is for.
///
/// It reads the framing, but measures lanes by coding them again from the store and skipping as
/// much. A wrong count therefore loses its place, and the sum comes out wrong: nothing is ever
/// booked as "the rest".
class Itemiser {
public:
    Itemiser(const Store& store, const Ledger& ledger) : store_{&store}, ledger_{&ledger} {}

    /// Appends the expenses of the records at the reader, in their order.
    void itemise(wire::BitReader& in, const View& view, std::vector<Expense>& expenses);

private:
    struct Subject {
        const Store::State* state;
        Layout::Share share;
        std::array<Frame, 3> frames;
    };

    /// A writer that books what it is given, and skips as much of the packet.
    struct LaneBooker {
        Itemiser* itemiser;
        Account account = overhead::change_flags;

        void lane(std::size_t index) {
            const std::vector<Account>& accounts = itemiser->lane_accounts_;
            account = index < accounts.size() ? accounts[index] : Account{overhead::change_flags};
        }
        void put(std::uint64_t /*value*/, unsigned count) const {
            itemiser->book_and_skip(account, count);
        }
    };

    void prefetch_after(const View& view, SlotIndex slot) const;
    void take_record(const View& view, SlotIndex slot, Op op);
    void take_head(const Subject& subject, Op op);
    void take_whole_lanes(const Subject& subject);
    void take_update(const Subject& subject, bool woken);
    void take_parcels(const Layout& layout, bool flagged);

    void list_lane_accounts(const Layout& layout);
    /// Books what has been read since the last expense.
    void book_read(Account account);
    void book_and_skip(Account account, std::size_t bits);

    const Store* store_;
    const Ledger* ledger_;

    // Of the list under way.
    wire::BitReader* in_ = nullptr;
    std::size_t booked_ = 0;
    std::vector<Expense>* expenses_ = nullptr;
    const Layout* listed_ = nullptr;
    std::vector<Account> lane_accounts_;

    schema::Selection selection_;
    schema::Codec codec_;
    schema::Value value_;
};

} // namespace entangle::replication
