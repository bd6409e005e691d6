#include "addons/mesh/ghosts/seats.hpp"

namespace entangle::mesh {

void Seats::resize(std::size_t entities) {
    while (seats_.size() < entities) {
        seats_.emplace_back(&memory_);
    }
    is_seated_.resize(seats_.size());
}

void Seats::keep(server::EntityIndex index, RunId run, Time until) {
    for (Seat& seat : seats_[index]) {
        if (seat.holder->run == run) {
            seat.until = std::max(seat.until, until);
            return;
        }
    }
    const Roster::Member* member = context_.roster.find(run);
    if (run == context_.self() || member == nullptr || member->head.is_over()) {
        return;
    }
    Holder& to = holder(run);
    if (to.free_slots.empty()) {
        to.free_slots.push_back(to.slots++);
    }
    seats_[index].push_back({&to, to.free_slots.back(), true, false, until});
    to.free_slots.pop_back();
    is_seated_[index] = 1;
}

void Seats::free(const Seat& seat, GhostOp op) {
    seat.holder->free_slots.push_back(seat.slot);
    if (!seat.is_new) {
        put_op(seat.holder->records, op, seat.slot);
    }
}

void Seats::forget(RunId run) {
    const auto found = holders_.find(run);
    if (found == holders_.end()) {
        return;
    }
    for (server::EntityIndex index = 0; found->second.has_seats() && index < seats_.size();
         ++index) {
        if (any(index)) {
            free_if(index, GhostOp::closed,
                    [&](const Seat& seat) { return seat.holder->run == run; });
        }
    }
    holders_.erase(found);
}

void Seats::send() {
    // An empty frame keeps the link open for ghosts that never change.
    constexpr Duration idle_interval = std::chrono::seconds{1};
    for (auto& [run, to] : holders_) {
        if (to.records.size() == 0 && to.changed.empty() &&
            (!to.has_seats() || context_.now - to.last_sent < idle_interval)) {
            continue;
        }
        frame_.clear();
        frame_.put(to_number(Topic::ghosts), 8);
        wire::put_sized(frame_, static_cast<std::uint64_t>(context_.tick()));
        put_op(to.records, GhostOp::end_of_ops);
        put_slots(to.records, to.changed);
        frame_.append(to.records.padded_bytes(), 0, to.records.size());
        frame_.append(to.deltas.padded_bytes(), 0, to.deltas.size());
        to.records.clear();
        to.changed.clear();
        to.deltas.clear();
        to.last_sent = context_.now;
        links_->send(run, frame_.bytes());
    }
}

} // namespace entangle::mesh
