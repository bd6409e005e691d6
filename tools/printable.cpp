#include "tools/commands.hpp"

#include <fmt/format.h>

namespace entangle::tools {

std::string printable(std::string_view text) {
    std::string shown;
    for (std::size_t index = 0; index < text.size(); ++index) {
        const auto byte = static_cast<unsigned char>(text[index]);
        // In UTF-8, the second set of control characters is 0xC2 and then 0x80 to 0x9F.
        const bool second_set = index > 0 && text[index - 1] == '\xC2' && byte >> 5U == 4;
        if (second_set) {
            shown.pop_back();
        }
        shown += byte < 0x20 || byte == 0x7F || second_set ? fmt::format("\\x{:02x}", byte)
                                                           : std::string(1, text[index]);
    }
    return shown;
}

} // namespace entangle::tools
