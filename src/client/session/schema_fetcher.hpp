#pragma once

#include "mapping/adaptation.hpp"
#include "protocol/handshake.hpp"

#include <entangle/client.hpp>

namespace entangle::client {

/// Gathers the schema of a server of another patch, and adapts to it. What it has outlasts a
/// connection, so a client that joins the same server again asks for nothing.
class SchemaFetcher {
public:
    SchemaFetcher(const Schema& schema, const ClientLimits& limits)
        : own_{detail::Access::shared_catalog(schema)}, limits_{&limits} {}

    /// Returns whether the client has a new request or join to send. Fails, saying why, if it
    /// cannot play on this server.
    Result<bool> take(const protocol::SchemaPiece& piece);
    /// For a new connection, which starts with a join.
    void pause() { is_fetching_ = false; }

    [[nodiscard]] bool is_fetching() const { return is_fetching_; }
    [[nodiscard]] protocol::SchemaRequest next_request();
    /// How many more intervals to wait for the answer to the last request. On a long link, each
    /// repeat that comes too early has all the pieces sent again.
    [[nodiscard]] std::uint32_t patience() const { return std::min(unanswered_ - 1, 4U); }

    [[nodiscard]] const schema::Catalog& own() const { return *own_; }
    /// Of the schema that the client can read.
    [[nodiscard]] std::uint64_t signature() const { return signature_; }
    /// Null if the client's own schema serves. Fails if the welcome is for neither.
    [[nodiscard]] Result<std::shared_ptr<mapping::Adaptation>>
    adaptation_for(const protocol::Welcome& welcome) const;

private:
    Result<> finish(bool may_adapt);

    std::shared_ptr<const schema::Catalog> own_;
    const ClientLimits* limits_;
    std::uint64_t signature_ = own_->signature;
    std::shared_ptr<mapping::Adaptation> adaptation_;

    bool is_fetching_ = false;
    /// The schema under way: its first piece's header, with all the bytes.
    protocol::SchemaPiece whole_;
    std::vector<bool> is_held_;
    std::uint32_t first_missing_ = 0;
    /// The end of the pieces last asked for, and how often they have been since one came.
    std::uint32_t asked_until_ = 0;
    std::uint32_t unanswered_ = 0;
};

} // namespace entangle::client
