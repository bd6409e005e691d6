#pragma once

#include "diagnostics/record_accountant.hpp"
#include "server/scope/scopes.hpp"
#include "server/sessions/session.hpp"

namespace entangle::detail {

/// Books every bit of one client's datagrams to an account. It reads each finished packet back, so
/// the writers know nothing of statistics.
class Meter final : public world::Observer {
public:
    /// Attaches a meter to a session that has joined. Before the first packet, it also counts the
    /// handshake so far.
    static TrafficMeter start(const Schema& schema, const server::Scopes& scopes,
                              server::Session& session);

    /// The meter may outlive the scopes and the session, as it reads them only when the session
    /// calls.
    Meter(Schema schema, const server::Scopes& scopes, const server::Session& session)
        : schema_{std::move(schema)}, scopes_{&scopes}, session_{&session} {}
    Meter(const Meter&) = delete;
    Meter& operator=(const Meter&) = delete;

    [[nodiscard]] Traffic read() const;

private:
    void handshake_sent(std::size_t bytes) override;
    void packet_written(Bytes packet, std::size_t padding_bits) override;
    void book_list(wire::BitReader in);
    void book_piece(const protocol::PieceHeader& header, const wire::BitReader& content);
    void break_down_new_transfers();
    void book_fragment(const connection::Fragment& fragment, wire::BitReader content);
    void book_transfer(const connection::Fragment& fragment, std::optional<std::uint32_t> number);

    Schema schema_;
    const server::Scopes* scopes_;
    const server::Session* session_;
    const connection::Outbox* outbox_ = &session_->connection.outbox();
    diagnostics::TrafficAccounts accounts_{catalog_of(schema_)};
    diagnostics::RecordAccountant accountant_{scopes_->history(), accounts_};
    /// The game may read the meter while a send is under way.
    mutable std::mutex mutex_;
    std::uint64_t bytes_ = 0;
    std::uint64_t datagrams_ = 0;
    connection::Envelope envelope_;
    std::vector<diagnostics::BitCost> costs_;
    /// The pieces so far of a list, which is booked with its last.
    wire::BitWriter pieces_;
    /// By message number. A transfer's fragments leave later, when the history has moved on.
    std::map<std::uint32_t, std::vector<diagnostics::BitCost>> transfers_;
};

} // namespace entangle::detail
