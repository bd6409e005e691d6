#include "addons/mesh/ghosts/ghost_sender.hpp"

namespace entangle::mesh {
namespace {

using server::EntityIndex;

/// About how often the seats of an entity that is changing are reviewed. Any other's wait twice
/// that.
constexpr Duration review_interval = std::chrono::milliseconds{200};

void put_ended(wire::BitWriter& out, NetRef ref) {
    put_op(out, GhostOp::ended);
    schema::put_ref(out, ref);
}

} // namespace

void GhostSender::send_snapshot() {
    const auto extent = static_cast<EntityIndex>(history_->extent());
    seats_->resize(extent);
    marks_.resize(extent);
    sent_extras_.resize(extent);
    for (const EntityIndex index : history_->ended()) {
        end(index);
    }
    seat_arrivals();
    if (context_.roster.members().size() > 1) {
        place_due();
        locator_->each_follower([&](entt::entity follower) { seat_like_root(follower); });
    }
    extras_->each_holder([&](entt::entity holder) {
        if (const EntityIndex index = history_->index_of(holder); seats_->any(index)) {
            marks_[index] |= has_extras;
        }
    });
    write_all();
    seats_->send();
}

void GhostSender::place_due() {
    const auto snapshots = static_cast<std::uint32_t>(context_.ticks_in(review_interval)) /
                           history_->cadence().ticks_per_snapshot;
    const std::uint32_t interval = std::bit_ceil(snapshots);
    listed_.clear();
    for (EntityIndex index = 0; index < history_->extent(); ++index) {
        // Neighbours in memory take their turn together.
        const std::uint32_t phase = (index / 16 + history_->newest()) & (2 * interval - 1);
        if (phase == 0 || (history_->flags(index).changed != 0 &&
                           (phase == interval || history_->is_reshaped(index)))) {
            listed_.push_back(index);
        }
    }
    std::erase_if(listed_, [&](EntityIndex index) {
        return locator_->is_ghost(history_->info(index).entity) && !seats_->any(index);
    });
    base::pipeline(
        listed_.size(),
        [&](std::size_t at) {
            base::prefetch(&history_->row(listed_[at]));
            seats_->prefetch_list(listed_[at]);
        },
        [&](std::size_t at) {
            base::prefetch(locator_->position_of(history_->info(listed_[at]).entity));
            seats_->prefetch_seats(listed_[at]);
        },
        [&](std::size_t at) {
            place(listed_[at]);
            if (seats_->any(listed_[at])) {
                review_extras(listed_[at]);
            }
        });
}

void GhostSender::write_all() {
    listed_.clear();
    for (EntityIndex index = 0; index < history_->extent(); ++index) {
        if (seats_->any(index)) {
            listed_.push_back(index);
        }
    }
    base::pipeline(
        listed_.size(),
        [&](std::size_t at) {
            base::prefetch_object(history_->row(listed_[at]));
            seats_->prefetch_list(listed_[at]);
        },
        [&](std::size_t at) {
            history_->prefetch_past(history_->row(listed_[at]), std::array{1U});
            seats_->prefetch_seats(listed_[at]);
        },
        [&](std::size_t at) { write(listed_[at], false); });
}

void GhostSender::end(EntityIndex index) {
    if (seats_->any(index)) {
        // The last state goes with the rules that the holders have.
        marks_[index] = 0;
        write(index, true);
        for (const Seats::Seat& seat : seats_->of(index)) {
            put_ended(seat.holder->records, history_->info(index).ref);
        }
        seats_->free_if(index, GhostOp::closed, [](const Seats::Seat&) { return true; });
    }
    marks_[index] = 0;
    sent_extras_[index].clear();
}

void GhostSender::seat_arrivals() {
    for (const auto& [ref, holders] : std::exchange(arrivals_, {})) {
        const EntityIndex index = history_->find_target(ref);
        for (const RunId run : holders) {
            if (index != server::none) {
                seats_->keep(index, run, seat_end());
            } else if (run != context_.self() && !context_.roster.is_over(run)) {
                put_ended(seats_->records_for(run), ref);
            }
        }
        if (index != server::none) {
            place(index);
        }
    }
}

void GhostSender::place(EntityIndex index) {
    const entt::entity entity = history_->info(index).entity;
    if (entity == entt::null || history_->index_of(entity) != index || locator_->is_ghost(entity) ||
        history_->row(index).layout->singleton) {
        return;
    }
    const entt::entity root = locator_->root_of(entity);
    if (root != entity && !locator_->is_ghost(root)) {
        return;
    }
    seat_around(index, root);
    if (seats_->any(index)) {
        seats_->free_if(index, GhostOp::left,
                        [&](const Seats::Seat& seat) { return seat.until < context_.now; });
    }
}

void GhostSender::seat_around(EntityIndex index, entt::entity root) {
    const Time until = seat_end();
    const auto seat_in = [&](CellId cell) {
        for (const RunId run : (*cells_)[cell].interested) {
            seats_->keep(index, run, until);
        }
    };
    if (!owners_->empty()) {
        seats_->keep(index, owners_->server_of(context_.host.entities.owner_of(root)), until);
    }
    const Spot spot = locator_->spot_of(root);
    const std::optional<float> reach = locator_->reach_of(root, spot);
    if (!reach) {
        for (const auto& [run, member] : context_.roster.members()) {
            seats_->keep(index, run, until);
        }
    } else if (spot.position) {
        cells_->each_near(*spot.position, std::max(*reach, context_.settings.ghost_distance),
                          seat_in);
    } else if (spot.cell) {
        seat_in(*spot.cell);
    }
}

/// A follower without its leader would be seen by its own rules.
void GhostSender::seat_like_root(entt::entity follower) {
    const EntityIndex index = history_->index_of(follower);
    if (index == server::none || locator_->is_ghost(follower)) {
        return;
    }
    const entt::entity root = locator_->root_of(follower);
    const EntityIndex leader = history_->index_of(root);
    if (root == follower || leader == server::none || locator_->is_ghost(root) ||
        !(seats_->any(leader) || seats_->any(index))) {
        return;
    }
    for (const Seats::Seat& seat : seats_->of(leader)) {
        seats_->keep(index, seat.holder->run, seat.until);
    }
    seats_->free_if(index, GhostOp::left, [&](const Seats::Seat& seat) {
        return std::ranges::count(seats_->of(leader), seat.holder, &Seats::Seat::holder) == 0;
    });
}

void GhostSender::review_extras(EntityIndex index) {
    if (extras_->has_viewpoint(history_->info(index).entity) || !sent_extras_[index].empty()) {
        marks_[index] |= is_due;
    }
}

bool GhostSender::read_extras(EntityIndex index) {
    if (marks_[index] == 0) {
        return false;
    }
    const Bytes extras = extras_->encode(history_->info(index).entity);
    // The next snapshot must notice if they have gone.
    marks_[index] = (marks_[index] & has_extras) != 0 ? is_due : 0;
    if (std::ranges::equal(extras, sent_extras_[index])) {
        return false;
    }
    sent_extras_[index].assign(extras.begin(), extras.end());
    return true;
}

void GhostSender::write(EntityIndex index, bool is_last) {
    if (!is_last && seats_->of(index).back().is_new) {
        review_extras(index);
    }
    const bool has_new_extras = read_extras(index);
    const bool has_changed = history_->flags(index).changed != 0 &&
                             history_->row(index).last_change == history_->newest();
    const bool is_reshaped = has_changed && history_->row(index).reshaped == history_->newest();
    for (Seats::Seat& seat : seats_->of(index)) {
        wire::BitWriter& out = seat.holder->records;
        const bool wants_whole = std::exchange(seat.wants_whole, false);
        if (std::exchange(seat.is_new, false) || wants_whole || is_reshaped ||
            (is_last && has_changed)) {
            const server::ServerLifecycle& lifecycle = context_.host.lifecycle;
            const std::uint64_t origin = lifecycle.run_of(history_->info(index).entity);
            put_op(out, GhostOp::whole, seat.slot);
            put_whole(out, *history_, index, origin != lifecycle.run_of(entt::null) ? origin : 0,
                      sent_extras_[index]);
        } else if (has_changed || has_new_extras) {
            seat.holder->changed.push_back(seat.slot);
            put_delta(seat.holder->deltas, *history_, index,
                      has_new_extras ? &sent_extras_[index] : nullptr);
        }
    }
}

void GhostSender::escort(entt::entity entity, RunId run) {
    if (const EntityIndex index = history_->index_of(entity); index != server::none) {
        seats_->keep(index, run, seat_end());
    }
}

void GhostSender::arrived(entt::entity entity, std::vector<RunId> holders) {
    if (const NetRef ref = context_.host.entities.shared_ref(entity)) {
        arrivals_[ref] = std::move(holders);
    }
}

std::vector<RunId> GhostSender::hand_off(entt::entity entity, RunId to) {
    const NetRef ref = context_.host.entities.ref(entity);
    std::vector<RunId> holders;
    if (auto arrival = arrivals_.extract(ref)) {
        holders = std::move(arrival.mapped());
    }
    if (const EntityIndex index = history_->index_of(entity); seats_->any(index)) {
        seats_->free_if(index, GhostOp::closed, [&](const Seats::Seat& seat) {
            holders.push_back(seat.holder->run);
            return true;
        });
    }
    std::erase_if(
        holders, [&](RunId run) { return run == context_.self() || context_.roster.is_over(run); });
    for (const RunId run : holders) {
        wire::BitWriter& out = seats_->records_for(run);
        put_op(out, GhostOp::moved);
        schema::put_ref(out, ref);
        wire::put_sized(out, to_number(to));
    }
    holders.push_back(context_.self());
    return holders;
}

} // namespace entangle::mesh
