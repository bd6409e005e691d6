#include "replication/itemiser.hpp"

namespace entangle::replication {

void Itemiser::itemise(wire::BitReader& in, const View& view, std::vector<Expense>& expenses) {
    in_ = &in;
    booked_ = in.position();
    expenses_ = &expenses;
    listed_ = nullptr;
    if (in.flag()) {
        const Addressing addressing = get_addressing(in);
        Op op{};
        for (SlotIndex slot = 0; (op = addressing.get_address(in, slot)) != Op::end; ++slot) {
            if (in.failed() || slot >= view.entities().size()) {
                return;
            }
            const std::size_t kind_bits = op_codes[static_cast<std::size_t>(op)].length;
            expenses.push_back({overhead::addressing, in.position() - kind_bits - booked_});
            booked_ = in.position() - kind_bits;
            book_read(overhead::record_kinds);
            prefetch_after(view, slot);
            take_record(view, slot, op);
        }
    }
    book_read(overhead::addressing);
}

/// The writer mostly copies shared records, so nothing that the next ones need is in the cache.
void Itemiser::prefetch_after(const View& view, SlotIndex slot) const {
    constexpr SlotIndex spacing = 4;
    const auto state_of = [&](SlotIndex later) {
        const EntityIndex entity = later < view.entities().size() ? view.entities()[later] : none;
        return entity != none ? &store_->state(entity) : nullptr;
    };
    if (const Store::State* state = state_of(slot + 2 * spacing)) {
        base::prefetch_object(*state);
    }
    if (const Store::State* state = state_of(slot + spacing)) {
        base::prefetch(state->row);
        for (const Frame frame : view.baselines(slot + spacing)) {
            base::prefetch(frame != 0 ? store_->row_at(*state, frame) : state->row);
        }
    }
}

void Itemiser::take_record(const View& view, SlotIndex slot, Op op) {
    const EntityIndex entity = view.entities()[slot];
    if (entity == none) {
        return;
    }
    const Store::State& state = store_->state(entity);
    const bool owned = (view.block_of(slot).special & bit_of(slot)) != 0 && view.slot(slot).owned;
    const Subject subject{&state, state.layout->share(owned), view.baselines(slot)};
    list_lane_accounts(*subject.share.layout);
    if (op == Op::spawn || op == Op::reshape) {
        take_head(subject, op);
    }
    if (op == Op::update || op == Op::wake) {
        take_update(subject, op == Op::wake);
    } else {
        take_whole_lanes(subject);
    }
    if (op != Op::update) {
        take_parcels(*subject.share.layout, op != Op::spawn);
    }
}

void Itemiser::take_head(const Subject& subject, Op op) {
    if (NetRef ref; op == Op::spawn) {
        get_identity(*in_, ref, store_->catalog(), store_->cadence());
        book_read(overhead::identity);
    }
    Profile profile;
    const bool owned = get_profile(*in_, profile, store_->cadence().tick_of(store_->frame()));
    schema::get_selection(*in_, *subject.share.layout->archetype, store_->catalog(), owned,
                          selection_);
    book_read(overhead::shape);
}

void Itemiser::take_whole_lanes(const Subject& subject) {
    const Lane* row = subject.state->row + subject.share.first_lane;
    for (std::size_t lane = 0; lane < lane_accounts_.size(); ++lane) {
        wire::BitCounter counter;
        wire::put_lane(counter, row[lane], subject.share.layout->lanes[lane]);
        book_and_skip(lane_accounts_[lane], counter.size);
    }
}

void Itemiser::take_update(const Subject& subject, bool woken) {
    const Frame now = store_->frame();
    const wire::Ages ages =
        ages_of(subject.frames, now, subject.state->reshaped, store_->cadence().window);
    wire::Baselines rows{};
    if (subject.frames[0] == 0 ||
        !store_->find_rows(*subject.state, {now - ages[0], now - ages[1], now - ages[2]},
                           subject.share.first_lane, rows)) {
        in_->fail();
        return;
    }
    const Lane* row = subject.state->row + subject.share.first_lane;
    const Layout& layout = *subject.share.layout;
    LaneBooker booker{this};
    wire::put_moving_lanes(booker, layout.row_format, row, rows, wire::Extrapolator{ages});
    if (woken) {
        wire::put_still_lanes(booker, layout.row_format, row, rows, layout.parcels.empty());
    }
}

void Itemiser::take_parcels(const Layout& layout, bool flagged) {
    for (const Layout::Part& part : layout.parts) {
        const Account whole = ledger_->component(*layout.archetype, *part.type);
        const auto first = static_cast<Account>(whole + 1 + part.type->leaves.size());
        for (std::uint32_t index = 0; index < part.parcel_count; ++index) {
            const bool present = !flagged || in_->flag();
            book_read(overhead::change_flags);
            if (present) {
                codec_.read(*layout.parcels[part.first_parcel + index].node, *in_, value_);
                book_read(part.once ? whole : first + index);
            }
        }
    }
}

void Itemiser::list_lane_accounts(const Layout& layout) {
    if (std::exchange(listed_, &layout) == &layout) {
        return;
    }
    lane_accounts_.clear();
    for (const Layout::Part& part : layout.parts) {
        Account account = ledger_->component(*layout.archetype, *part.type);
        for (const schema::Leaf& leaf : part.type->leaves) {
            lane_accounts_.insert(lane_accounts_.end(), part.once ? 0 : leaf.scalar.lane_count(),
                                  ++account);
        }
    }
}

void Itemiser::book_read(Account account) {
    if (in_->position() > booked_) {
        expenses_->push_back({account, in_->position() - booked_});
        booked_ = in_->position();
    }
}

void Itemiser::book_and_skip(Account account, std::size_t bits) {
    in_->skip(bits);
    book_read(account);
}

} // namespace entangle::replication
