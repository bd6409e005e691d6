#include "diagnostics/record_accountant.hpp"

namespace entangle::diagnostics {

using protocol::Op;
using protocol::SlotIndex;

void RecordAccountant::break_down(wire::BitReader& in, const server::ClientScope& scope,
                                  std::vector<BitCost>& costs) {
    in_ = &in;
    booked_ = in.position();
    costs_ = &costs;
    // The last list's layout may have been swept since.
    delta_.layout = nullptr;
    if (const auto addressing = protocol::get_opening(in)) {
        get_records(in, *addressing, [&](SlotIndex slot, Op op) {
            return take_record(scope, slot, op, addressing->op_bits(op));
        });
    }
    ENTANGLE_ASSERT(!in.failed(), "a list of records reads back as it was written");
    book_read(overhead::addressing);
}

bool RecordAccountant::take_record(const server::ClientScope& scope, SlotIndex slot, Op op,
                                   std::size_t op_bits) {
    const std::size_t op_start = in_->position() - op_bits;
    costs_->push_back({overhead::addressing, op_start - std::exchange(booked_, op_start)});
    if (op == Op::ending) {
        op = protocol::EndingHeader::read(*in_).op;
    } else if (op == Op::paced) {
        op = protocol::PacedHeader::read(*in_).op;
    }
    book_read(overhead::record_kinds);
    prefetch_after(scope, slot);
    if (is_removal(op)) {
        return true;
    }
    const server::Row& row = history_->row(scope.slots().source_of(slot));
    const schema::Layout::Share& share = row.layout->share(scope.slots().is_owned(slot));
    list_accounts(*share.layout);
    delta_ = {share.layout, row.lanes + share.first_lane};
    if (is_delta(op)) {
        const bool found = history_->find_delta(row, share, scope.acked(slot), delta_);
        ENTANGLE_ASSERT(found, "a delta's baselines are in the history");
    }
    walk_record(op, *this);
    return true;
}

/// The writer mostly copies shared records, so no row that the next records need is in the cache.
void RecordAccountant::prefetch_after(const server::ClientScope& scope, SlotIndex slot) const {
    constexpr SlotIndex spacing = 4;
    const auto row_of = [&](SlotIndex later) {
        const auto entity =
            later < scope.entities().size() ? scope.entities()[later] : server::none;
        return entity != server::none ? &history_->row(entity) : nullptr;
    };
    if (const server::Row* row = row_of(slot + 2 * spacing)) {
        base::prefetch_object(*row);
    }
    if (const server::Row* row = row_of(slot + spacing)) {
        const wire::Ages ages =
            choose_baselines(scope.acked(slot + spacing), history_->baseline_range(*row));
        history_->prefetch_past(*row, ages);
    }
}

void RecordAccountant::identity() {
    NetRef ref;
    get_identity(*in_, ref, history_->catalog(), history_->cadence());
    book_read(overhead::identity);
}

bool RecordAccountant::shape() {
    protocol::EntityMeta meta;
    const bool owned = get_meta(*in_, meta, history_->cadence().tick_of(history_->newest()));
    schema::get_selection(*in_, *delta_.layout->archetype, history_->catalog(), owned, selection_);
    book_read(overhead::shape);
    return true;
}

bool RecordAccountant::moving_lanes() {
    const std::size_t start = in_->position();
    put_moving_lanes(*this, delta_);
    return in_->position() > start;
}

void RecordAccountant::filler() {
    in_->skip(1);
    book_read(overhead::record_kinds);
}

bool RecordAccountant::parcel_flag(std::uint32_t /*index*/) {
    const bool present = in_->flag();
    book_read(overhead::change_flags);
    return present;
}

void RecordAccountant::parcel(std::uint32_t index) {
    parcels_.skip(*delta_.layout->parcels[index].node, *in_, history_->newest());
    book_read(parcel_accounts_[index]);
}

void RecordAccountant::list_accounts(const schema::Layout& layout) {
    if (delta_.layout == &layout) {
        return;
    }
    lane_accounts_.clear();
    parcel_accounts_.clear();
    for (const schema::Layout::Part& part : layout.parts) {
        const Account whole = accounts_->component(*layout.archetype, *part.type);
        Account account = whole;
        for (const schema::Leaf& leaf : part.type->leaves) {
            lane_accounts_.insert(lane_accounts_.end(), part.once ? 0 : leaf.scalar.lane_count(),
                                  ++account);
        }
        for (std::uint32_t index = 0; index < part.parcel_count; ++index) {
            parcel_accounts_.push_back(part.once ? whole : ++account);
        }
    }
}

void RecordAccountant::book_read(Account account) {
    if (in_->position() > booked_) {
        costs_->push_back({account, in_->position() - booked_});
        booked_ = in_->position();
    }
}

} // namespace entangle::diagnostics
