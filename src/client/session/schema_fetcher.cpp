#include "client/session/schema_fetcher.hpp"

#include "connection/inbox.hpp"
#include "schema/description.hpp"
#include "schema/stored/stored_schema.hpp"

namespace entangle::client {
namespace {

constexpr std::uint32_t pieces_per_request = 32;
/// A schema may take this many times more memory than its bytes.
constexpr std::size_t schema_growth = 64;

Error mismatch(const schema::Catalog* theirs, const schema::Catalog& own) {
    const std::vector<std::string> found =
        theirs != nullptr ? schema::differences({theirs, "on the server"}, {&own, "on the client"})
                          : std::vector<std::string>{};
    return {Cause::schema_mismatch,
            "the schemas differ" +
                (found.empty() ? "" : ": " + found[0] + schema::and_more(found.size()))};
}

} // namespace

Result<bool> SchemaFetcher::take(const protocol::SchemaPiece& piece) {
    // A late answer to a request that has been met.
    if (piece.may_adapt && piece.signature == signature_) {
        return false;
    }
    if (piece.total_bytes > limits_->max_schema_bytes) {
        return piece.may_adapt
                   ? connection::Limit{limits_->max_schema_bytes, "ClientLimits::max_schema_bytes"}
                         .exceeded()
                   : mismatch(nullptr, *own_);
    }
    if (piece.signature != whole_.signature || piece.total_bytes != whole_.total_bytes ||
        piece.piece_bytes != whole_.piece_bytes) {
        whole_ = piece;
        whole_.bytes.resize(piece.total_bytes);
        is_held_.assign((piece.total_bytes - 1) / piece.piece_bytes + 1, false);
        first_missing_ = 0;
        is_fetching_ = false;
    }
    asked_until_ = std::exchange(is_fetching_, true) ? asked_until_ : 0;
    unanswered_ = 0;
    std::ranges::copy(piece.bytes, &whole_.bytes[std::size_t{piece.index} * piece.piece_bytes]);
    is_held_[piece.index] = true;
    while (first_missing_ < is_held_.size() && is_held_[first_missing_]) {
        ++first_missing_;
    }
    if (first_missing_ < is_held_.size()) {
        return first_missing_ >= asked_until_;
    }
    const Result<> finished = finish(piece.may_adapt);
    return finished ? Result<bool>{true} : finished.error();
}

protocol::SchemaRequest SchemaFetcher::next_request() {
    ++unanswered_;
    protocol::SchemaRequest request{first_missing_};
    asked_until_ = static_cast<std::uint32_t>(
        std::min<std::size_t>(first_missing_ + pieces_per_request, is_held_.size()));
    for (std::uint32_t index = first_missing_; index < asked_until_; ++index) {
        request.wanted |= is_held_[index] ? 0 : 1U << (index - first_missing_);
    }
    return request;
}

Result<> SchemaFetcher::finish(bool may_adapt) {
    is_fetching_ = false;
    const protocol::SchemaPiece whole = std::exchange(whole_, {});
    const std::size_t room =
        std::min(limits_->max_schema_bytes, SIZE_MAX / schema_growth) * schema_growth;
    const std::shared_ptr<const schema::Catalog> theirs =
        schema::read_schema(whole.bytes, schema::StoredVersion::second, room);
    if (!may_adapt) {
        return mismatch(theirs.get(), *own_);
    }
    if (!theirs) {
        return Error{Cause::bad_data, "the server's schema makes no sense, or is too large for "
                                      "ClientLimits::max_schema_bytes"};
    }
    auto made = mapping::Adaptation::create(theirs, own_, {"on the server", "in this game"});
    if (!made) {
        return made.error();
    }
    signature_ = whole.signature;
    adaptation_ = (*made)->is_idle() ? nullptr : *std::move(made);
    return {};
}

Result<std::shared_ptr<mapping::Adaptation>>
SchemaFetcher::adaptation_for(const protocol::Welcome& welcome) const {
    if (welcome.signature == signature_) {
        return adaptation_;
    }
    if (welcome.schema_hash == own_->hash) {
        return std::shared_ptr<mapping::Adaptation>{};
    }
    return mismatch(nullptr, *own_);
}

} // namespace entangle::client
