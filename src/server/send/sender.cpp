#include "server/send/sender.hpp"

namespace entangle::server {
namespace {

/// Clients move slowly, so their order is worked out only once in this many snapshots.
constexpr SnapshotNumber arrangement_period = 32;

} // namespace

void Sender::arrange(std::span<Session* const> sessions) {
    // Any order of the indices is correct, so the order need not follow sessions that come and go.
    if (order_.size() > sessions.size()) {
        std::erase_if(order_, [&](const auto& entry) { return entry.second >= sessions.size(); });
    }
    while (order_.size() < sessions.size()) {
        order_.emplace_back(0, order_.size());
    }
    if (scopes_->history().newest() % arrangement_period == 0) {
        for (auto& [locality, index] : order_) {
            const Session& session = *sessions[index];
            locality = session.has_joined() ? scopes_->interest().locality(session.viewer) : 0;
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
    ahead(3).connection.prefetch();
    with_scope(3, [](const ClientScope& scope) { scope.prefetch_blocks(); });
    with_scope(2, [](const ClientScope& scope) { scope.prefetch_slots(); });
    with_scope(1, [&](const ClientScope& scope) { scope.prefetch_rows(scopes_->history()); });
}

void Sender::write(std::span<Session* const> sessions, Time now) {
    written_ = scopes_->history().newest();
    arrange(sessions);
    writers_.run(sessions.size(), 1, [&](PacketWriter& writer, std::size_t first, std::size_t end) {
        for (std::size_t place = first; place < end; ++place) {
            prefetch(sessions, std::span{order_}.subspan(place, end - place));
            Session& session = *sessions[order_[place].second];
            writer.take_outcomes(session);
            if (session.is_reachable()) {
                writer.write(session, session.connection.take_budget(session.budget, now), now);
            }
        }
    });
}

void Sender::send(Transport& transport) {
    ENTANGLE_ASSERT(written_ == scopes_->history().newest(),
                    "packets are sent after they are written");
    demand_.clear();
    writers_.collect([&](PacketWriter& writer) {
        bytes_sent_ += writer.flush(transport);
        for (const Demand::Entry& entry : writer.demand().entries()) {
            demand_.add(entry);
        }
        writer.demand().clear();
    });
}

} // namespace entangle::server
