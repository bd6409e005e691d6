#include "addons/recording/format/blocks.hpp"

#include <xxhash.h>
#include <zstd.h>

#include <cstring>

namespace entangle::recording {

std::uint64_t BlockHeader::checksum_at(std::uint64_t offset) const {
    return XXH64(this, offsetof(BlockHeader, header_checksum), offset);
}

Result<Buffer> pack(const Block& block, std::uint64_t offset) {
    const Preamble preamble;
    const std::size_t header_at = offset == 0 ? sizeof preamble : 0;
    const std::size_t stored_at = header_at + sizeof(BlockHeader);
    Buffer out(stored_at + ZSTD_compressBound(block.raw.size()));
    const std::size_t stored =
        block.raw.empty() ? 0
                          : ZSTD_compress(&out[stored_at], out.size() - stored_at, block.raw.data(),
                                          block.raw.size(), ZSTD_CLEVEL_DEFAULT);
    if (ZSTD_isError(stored) != 0) {
        return Error{Cause::io_failure, std::string{"zstd failed: "} + ZSTD_getErrorName(stored)};
    }
    out.resize(stored_at + stored);

    BlockHeader header = block.header;
    header.raw_bytes = static_cast<std::uint32_t>(block.raw.size());
    header.stored_bytes = static_cast<std::uint32_t>(stored);
    header.checksum = checksum_of(Bytes{out}.subspan(stored_at));
    header.header_checksum = header.checksum_at(offset + header_at);
    std::memcpy(out.data(), &preamble, header_at);
    std::memcpy(&out[header_at], &header, sizeof header);
    return out;
}

std::uint64_t checksum_of(Bytes stored) {
    return XXH64(stored.data(), stored.size(), 0);
}

bool decompress(Bytes stored, Buffer& raw) {
    return ZSTD_decompress(raw.data(), raw.size(), stored.data(), stored.size()) == raw.size();
}

} // namespace entangle::recording
