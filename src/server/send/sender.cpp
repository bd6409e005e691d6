#include "server/send/sender.hpp"

#include "server/sessions/outcomes.hpp"

namespace entangle::server {
namespace {

/// Clients move slowly, so their order is worked out only once in this many sends.
constexpr std::uint64_t arrangement_period = 32;

} // namespace

void Sender::arrange(std::span<Session* const> sessions) {
    // Any order of the indices is correct, so the order need not follow sessions that come and go.
    if (order_.size() > sessions.size()) {
        std::erase_if(order_, [&](const auto& entry) { return entry.second >= sessions.size(); });
    }
    while (order_.size() < sessions.size()) {
        order_.emplace_back(0, order_.size());
    }
    if ((sends_ + 1) % arrangement_period == 0) {
        for (auto& [locality, index] : order_) {
            const Session& session = *sessions[index];
            locality =
                session.has_joined() ? scopes_->interest().book().locality(session.viewer) : 0;
        }
        std::ranges::sort(order_);
    }
}

/// Starts loading the next five clients' state. Each stage needs addresses that the one before
/// loaded.
void Sender::prefetch(std::span<Session* const> sessions, std::span<const Turn> coming) const {
    if (coming.size() <= 5) {
        return;
    }
    const auto ahead = [&](std::size_t steps) -> const Session& {
        return *sessions[coming[steps].second];
    };
    const auto with_scope = [&](std::size_t steps, const auto& stage) {
        if (ahead(steps).has_joined()) {
            stage((*scopes_)[ahead(steps).viewer]);
        }
    };
    ahead(5).prefetch();
    with_scope(4, [](const ClientScope& scope) { base::prefetch_object(scope); });
    ahead(3).connection.prefetch_sending();
    with_scope(3, [](const ClientScope& scope) { scope.prefetch_blocks(); });
    with_scope(2, [](const ClientScope& scope) { scope.prefetch_slots(); });
    with_scope(1, [&](const ClientScope& scope) { scope.prefetch_rows(scopes_->history()); });
}

std::span<const Sender::Turn> Sender::take_turns(std::span<Session* const> sessions,
                                                 std::size_t count) {
    const std::size_t size = sessions.size();
    if (count == size) {
        return order_;
    }
    const auto first = static_cast<std::size_t>(
        std::ranges::lower_bound(sessions, next_turn_, {}, &Session::id) - sessions.begin());
    next_turn_ = sessions[(first + count) % size]->id();
    turns_.clear();
    std::ranges::copy_if(order_, std::back_inserter(turns_), [&](const Turn& turn) {
        return (turn.second + size - first) % size < count;
    });
    return turns_;
}

void Sender::choose_turns(std::span<Session* const> sessions, Time now) {
    const SnapshotNumber snapshots = scopes_->history().newest() - written_;
    written_ += snapshots;
    arrange(sessions);
    chosen_ = take_turns(sessions, load_->take_quota(sessions.size(), now));
    ++sends_;
    sends_skipped_ += std::uint64_t{snapshots} * sessions.size() - chosen_.size();
    intervals_ = spacing_.next(snapshots) * load_->sends_per_turn();
}

void Sender::write(std::span<Session* const> sessions, Time now) {
    ENTANGLE_ASSERT(written_ == scopes_->history().newest(),
                    "clients are chosen before they are written");
    const std::span turns = chosen_;
    writers_.run(turns.size(), 1, [&](PacketWriter& writer, std::size_t first, std::size_t end) {
        for (std::size_t place = first; place < end; ++place) {
            prefetch(sessions, turns.subspan(place, end - place));
            Session& session = *sessions[turns[place].second];
            connection::Connection& connection = session.connection;
            take_outcomes(session, *scopes_);
            if (session.is_reachable()) {
                writer.write(session, connection.begin_send(session.budget, now, intervals_), now);
            }
        }
    });
}

void Sender::send_interim(std::span<Session* const> sessions, Transport& transport, Time now) {
    if (now < next_interim_) {
        return;
    }
    next_interim_ = now + interim_interval / 2;
    for (Session* session : sessions) {
        if (!session->is_reachable() || now - session->last_sent < interim_interval) {
            continue;
        }
        take_outcomes(*session, *scopes_);
        // The game's budget is for each snapshot, so messages wait for one unless the end is near.
        const std::size_t budget =
            session->departure ? session->connection.begin_send(session->budget, now) : 0;
        interim_writer_.write_interim(*session, budget, now);
    }
    bytes_sent_ += interim_writer_.flush(transport);
}

void Sender::send_last(Session& session, Transport& transport, Time now) {
    session.connection.dither().stop_holding();
    take_outcomes(session, *scopes_);
    if (session.peer && session.connection.outbox().has_unsent()) {
        interim_writer_.write_interim(session, std::numeric_limits<std::size_t>::max(), now);
        bytes_sent_ += interim_writer_.flush(transport);
    }
}

void Sender::send(Transport& transport) {
    ENTANGLE_ASSERT(written_ == scopes_->history().newest(),
                    "packets are sent after they are written");
    writers_.collect([&](PacketWriter& writer) {
        bytes_sent_ += writer.flush(transport);
        for (const Demand::Entry& entry : writer.demand().entries()) {
            demand_.add(entry);
        }
        writer.demand().clear();
    });
    // A client whose acknowledgements come unevenly goes back and forth between a few tables.
    demand_.fade();
}

} // namespace entangle::server
