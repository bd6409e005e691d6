#include "session/sender.hpp"

namespace entangle::session {
namespace {

using replication::View;

/// Clients move slowly, so their order is worked out only once in this many frames.
constexpr replication::Frame arrangement_period = 32;

} // namespace

Sender::Sender(replication::Replicator& replicator, Transport& transport, Executor& executor,
               float frames_per_second)
    : replicator_{&replicator},
      transport_{&transport},
      writers_{executor, {replicator, transport.max_datagram(), frames_per_second}} {}

void Sender::arrange(std::span<Session* const> sessions) {
    // Any order of the indices is a right one, so it need not follow sessions that come and go.
    if (order_.size() > sessions.size()) {
        std::erase_if(order_, [&](const auto& entry) { return entry.second >= sessions.size(); });
    }
    while (order_.size() < sessions.size()) {
        order_.emplace_back(0, order_.size());
    }
    if (replicator_->store().frame() % arrangement_period == 0) {
        for (auto& [locality, index] : order_) {
            const Session& session = *sessions[index];
            locality = session.has_joined() ? replicator_->interest().locality(session.viewer) : 0;
        }
        std::ranges::sort(order_);
    }
}

/// Each stage loads what the next one's addresses are in.
void Sender::prefetch(std::span<Session* const> sessions, std::span<const Turn> coming) const {
    if (coming.size() <= 5) {
        return;
    }
    const auto ahead = [&](std::size_t steps) -> const Session& {
        return *sessions[coming[steps].second];
    };
    const auto with_view = [&](std::size_t steps, const auto& stage) {
        if (ahead(steps).has_joined()) {
            stage(std::as_const(*replicator_).view(ahead(steps).viewer));
        }
    };
    base::prefetch_object(ahead(5));
    with_view(4, [](const View& view) { base::prefetch_object(view); });
    ahead(3).connection.prefetch();
    with_view(3, [](const View& view) { view.prefetch_blocks(); });
    with_view(2, [](const View& view) { view.prefetch_slots(); });
    with_view(1, [&](const View& view) { view.prefetch_entities(replicator_->store()); });
}

void Sender::settle(Session& session) {
    if (!session.has_joined()) {
        session.connection.settle([](bool) {});
        return;
    }
    View& view = replicator_->view(session.viewer);
    session.connection.settle([&](bool delivered) { view.settle(delivered); });
    if (view.has_transits()) {
        view.end_transits([&](std::uint32_t message) {
            return session.connection.outbox().has_arrived(connection::Channel::bulk, message);
        });
    }
}

void Sender::send(std::span<Session* const> sessions, Time now, world::PhaseTimer& timer) {
    replicator_->shared().build(demand_);
    demand_.clear();
    arrange(sessions);
    writers_.run(sessions.size(), 1, [&](PacketWriter& writer, std::size_t first, std::size_t end) {
        for (std::size_t place = first; place < end; ++place) {
            prefetch(sessions, std::span{order_}.subspan(place, end - place));
            Session& session = *sessions[order_[place].second];
            settle(session);
            if (session.is_reachable()) {
                writer.write(session, now);
            }
        }
    });
    timer.end(&PhaseTimes::encode);
    writers_.collect([&](PacketWriter& writer) {
        bytes_sent_ += writer.flush(*transport_);
        for (const replication::Demand::Entry& entry : writer.demand().entries()) {
            demand_.add(entry);
        }
        writer.demand().clear();
    });
    timer.end(&PhaseTimes::send);
}

} // namespace entangle::session
