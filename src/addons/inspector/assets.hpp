#pragma once

#include <span>
#include <string_view>

namespace entangle::inspector {

/// A file of page/, which the build embeds in the library.
struct Asset {
    /// Such as "/index.html".
    std::string_view path;
    std::string_view content;
};

[[nodiscard]] std::span<const Asset> assets();

} // namespace entangle::inspector
