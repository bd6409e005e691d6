#include "addons/recording/format/schema_block.hpp"

#include "protocol/handshake.hpp"
#include "schema/stored/stored_schema.hpp"

namespace entangle::recording {

Block schema_block(const schema::Catalog& catalog, Source source) {
    Block block{{.kind = BlockKind::schema}};
    put_number(block.raw, static_cast<std::uint64_t>(source));
    put_number(block.raw, protocol::protocol_version);
    put_schema(block.raw, source == Source::nothing ? schema::Excerpt::whole(catalog)
                                                    : schema::Excerpt::sent(catalog));
    return block;
}

std::optional<StoredSchema> read_schema(Bytes raw, std::uint32_t file_version,
                                        std::size_t max_bytes) {
    NumberReader in{raw};
    StoredSchema stored{static_cast<Source>(in.number(static_cast<std::uint64_t>(Source::client))),
                        in.number()};
    stored.catalog = schema::read_schema(in.take(in.remaining()),
                                         file_version == 1 ? schema::StoredVersion::first
                                                           : schema::StoredVersion::second,
                                         max_bytes);
    // A match has only entities that are sent.
    if (!stored.catalog ||
        (stored.source != Source::nothing && stored.catalog->archetypes.back().local)) {
        return std::nullopt;
    }
    return stored;
}

} // namespace entangle::recording
