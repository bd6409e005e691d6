#pragma once

#include <entangle/transport.hpp>

#include <filesystem>
#include <vector>

namespace entangle::recording {

/// Fails, naming `limit`, if the file has more than `max_bytes`.
Result<std::vector<std::byte>> read_file(const std::filesystem::path& path, std::size_t max_bytes,
                                         std::string_view limit);

/// Writes the bytes beside the file, waits until the disk has them, and only then renames them into
/// its place. So whatever happens meanwhile, the file is either the old one or the new.
Result<> replace_file(const std::filesystem::path& path, Bytes bytes);

} // namespace entangle::recording
