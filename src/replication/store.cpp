#include "replication/store.hpp"

namespace entangle::replication {
namespace {

constexpr EntityIndex news_per_word = 8;
static_assert(sizeof(Store::News) == 1);
constexpr std::size_t page_lanes = 16'384;

} // namespace

Store::Store(const schema::Catalog& catalog, const Cadence& cadence)
    : catalog_{&catalog}, cadence_{cadence}, layouts_{catalog, schema::Layouts::Shares::with} {}

void Store::begin_frame() {
    ++frame_;
    layouts_.sweep([&](auto keep) {
        for (const State& state : states_) {
            keep(state.layout);
        }
    });
    std::ranges::fill(news_, News{});
    std::swap(changed_, changed_before_);
    changed_.clear();
    woken_.clear();
}

void Store::end_frame() {
    for (const EntityIndex index : moving_) {
        const State& state = states_[index];
        if (news_[index].changed == 0 && state.last_change == frame_ - 1) {
            const unsigned concern = (state.concerned[0] == frame_ - 1 ? 1U : 0U) |
                                     (state.concerned[1] == frame_ - 1 ? 2U : 0U);
            touch(index, static_cast<Concern>(concern));
            news_[index].moving = 0;
        }
    }
    moving_.clear();
    for (EntityIndex first = 0; first < news_.size(); first += news_per_word) {
        std::uint64_t any = 0;
        std::memcpy(&any, &news_[first], sizeof any);
        for (EntityIndex index = first; any != 0; ++index, any >>= 8U) {
            const News news = news_[index];
            if (news.concerns_others != 0) {
                changed_.push_back(index);
            }
            if (news.woken != 0) {
                woken_.push_back(index);
            }
            if (news.moving != 0) {
                moving_.push_back(index);
            }
        }
    }
}

/// Takes a wider row before making one, or else each width would keep its own busiest moment's.
void Store::allocate_row(State& state) {
    state.room = state.width = static_cast<std::uint32_t>(state.layout->lanes.size());
    free_rows_.resize(std::max<std::size_t>(free_rows_.size(), state.width + 1));
    while (state.room < free_rows_.size() && free_rows_[state.room].empty()) {
        ++state.room;
    }
    if (state.room < free_rows_.size()) {
        state.row = free_rows_[state.room].back();
        free_rows_[state.room].pop_back();
    } else {
        state.room = state.width;
        const std::size_t length = std::size_t{1 + cadence_.window} * state.width;
        if (page_rest_.size() < length + wire::pack_lanes) {
            // History is left uninitialised, so that the system commits only what changes touch.
            const std::size_t size = std::max(page_lanes, 8 * length);
            pages_.push_back(std::make_unique_for_overwrite<Lane[]>(size));
            page_rest_ = {pages_.back().get(), size};
        }
        state.row = page_rest_.data();
        page_rest_ = page_rest_.subspan(length);
    }
    std::fill_n(state.row, state.width, 0);
}

EntityIndex Store::add(entt::entity entity, NetRef ref, const Layout& layout) {
    if (free_.empty()) {
        free_.push_back(static_cast<EntityIndex>(states_.size()));
        states_.emplace_back();
        standings_.emplace_back();
        details_.emplace_back();
        news_.resize((states_.size() / news_per_word + 1) * news_per_word);
        for (auto* list : {&changed_, &changed_before_, &woken_, &moving_}) {
            list->reserve(states_.capacity());
        }
    }
    const EntityIndex index = free_.back();
    free_.pop_back();
    // Its first values count as already there, since no client has anything earlier.
    states_[index] = {.layout = &layout,
                      .last_change = frame_,
                      .forgotten = frame_,
                      .reshaped = frame_,
                      .concerned = {frame_, frame_}};
    allocate_row(states_[index]);
    standings_[index] = {};
    details_[index] = {.ref = ref, .entity = entity, .born = frame_};
    details_[index].parcels.resize(layout.parcels.size());

    const auto place = static_cast<std::size_t>(entt::to_entity(entity));
    indices_.resize(std::max(indices_.size(), place + 1), {entt::null, none});
    indices_[place] = {entity, index};
    return index;
}

void Store::remove(EntityIndex index) {
    State& state = states_[index];
    free_rows_[state.room].push_back(state.row);
    state = {};
    indices_[entt::to_entity(details_[index].entity)] = {entt::null, none};
    details_[index] = {};
    free_.push_back(index);
}

void Store::save_row(EntityIndex index) {
    State& state = states_[index];
    const Frame gap = frame_ - state.last_change;
    const Frame kept = gap < cadence_.window ? cadence_.window - gap : 0;
    if (const std::uint64_t dropped = state.changes >> kept; dropped != 0) {
        state.forgotten = state.last_change - kept - static_cast<Frame>(std::countr_zero(dropped));
    }
    state.changes = (kept == 0 ? 0 : (state.changes & wire::low_bits(kept)) << gap) | 1U;
    state.last_change = frame_;
    wire::copy_lanes(state.row, state.width, plane(state, frame_));
    standings_[index].travel_before_last_change = standings_[index].travel;
    news_[index] = {
        .changed = 1, .woken = (state.changes & 7U) != 7U, .moving = state.layout->interpolated};
}

void Store::reshape(EntityIndex index, const Layout& layout) {
    touch(index, Concern::all);
    State& state = states_[index];
    if (std::exchange(state.reshaped, frame_) != frame_) {
        ++details_[index].profile.serial;
    }
    if (state.layout != &layout) {
        const State before = state;
        state.layout = &layout;
        allocate_row(state);
        move_parts(before, state, details_[index].parcels);
        free_rows_[before.room].push_back(before.row);
    }
}

/// History moves too, so that lag compensation can look back past a change of components.
void Store::move_parts(const State& from, const State& to, std::vector<Parcel>& parcels) const {
    std::vector<Parcel> moved(to.layout->parcels.size());
    for (const Layout::Part& part : to.layout->parts) {
        const Layout::Part* old = from.layout->find(*part.type);
        if (old == nullptr) {
            continue;
        }
        for (std::uint64_t changes = to.changes; changes != 0; changes &= changes - 1) {
            const Frame frame = to.last_change - static_cast<Frame>(std::countr_zero(changes));
            std::copy_n(plane(from, frame) + old->first_lane, part.lane_count,
                        plane(to, frame) + part.first_lane);
        }
        std::copy_n(from.row + old->first_lane, part.lane_count, to.row + part.first_lane);
        const auto first = parcels.begin() + old->first_parcel;
        std::move(first, first + part.parcel_count, moved.begin() + part.first_parcel);
    }
    parcels = std::move(moved);
}

void Store::backfill(EntityIndex index, const Layout::Part& part) {
    const State& state = states_[index];
    for (std::uint64_t changes = state.changes; changes != 0; changes &= changes - 1) {
        const Frame frame = state.last_change - static_cast<Frame>(std::countr_zero(changes));
        std::copy_n(state.row + part.first_lane, part.lane_count,
                    plane(state, frame) + part.first_lane);
    }
}

} // namespace entangle::replication
