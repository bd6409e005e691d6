#include "server/sessions/schema_sender.hpp"

#include "schema/stored/stored_schema.hpp"

namespace entangle::server {

void SchemaSender::send(PeerId peer, bool may_adapt, const protocol::SchemaRequest& request,
                        Progress& progress, const std::function<void(std::size_t)>& on_sent) {
    if (stored_.empty()) {
        schema::Excerpt excerpt = schema::Excerpt::sent(*catalog_);
        excerpt.has_defaults = true;
        put_schema(stored_, excerpt);
    }
    const std::size_t size = transport_->max_datagram() - protocol::SchemaPiece::overhead;
    const auto pieces = static_cast<std::uint32_t>((stored_.size() + size - 1) / size);
    // A client that has had the schema many times over gets one datagram for each of its own.
    const std::uint32_t plenty = 16 * pieces + 64;
    progress.held = std::clamp(request.first, progress.held, pieces);
    std::uint32_t wanted = request.wanted;
    for (std::uint32_t index = request.first; index < pieces && wanted != 0;
         ++index, wanted >>= 1U) {
        if ((wanted & 1U) == 0) {
            continue;
        }
        const Bytes rest = Bytes{stored_}.subspan(index * size);
        const Bytes bytes = rest.first(std::min(size, rest.size()));
        on_sent(send_control(*transport_, peer,
                             protocol::SchemaPiece{catalog_->signature,
                                                   may_adapt,
                                                   static_cast<std::uint32_t>(stored_.size()),
                                                   static_cast<std::uint32_t>(size),
                                                   index,
                                                   {bytes.begin(), bytes.end()}}));
        wanted = ++progress.sent < plenty ? wanted : 0;
    }
}

} // namespace entangle::server
