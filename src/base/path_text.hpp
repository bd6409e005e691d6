#pragma once

#include <filesystem>
#include <string>

namespace entangle::base {

/// The path in UTF-8, for messages and for OpenSSL. On Windows, `path::string` throws for many
/// names.
inline std::string path_text(const std::filesystem::path& path) {
    const std::u8string text = path.u8string();
    return {text.begin(), text.end()};
}

} // namespace entangle::base
