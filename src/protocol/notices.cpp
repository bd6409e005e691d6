#include "protocol/notices.hpp"

#include "base/packing.hpp"

namespace entangle::protocol {
namespace {

/// A game's message starts with a count, which never has so many zeros.
constexpr std::array<std::byte, 4> notice_tag{};

} // namespace

base::Buffer write_notice(const Notice& notice) {
    base::Buffer out(notice_tag.begin(), notice_tag.end());
    base::pack(out, notice);
    return out;
}

std::optional<Notice> read_notice(Bytes message) {
    return message.size() > notice_tag.size() &&
                   std::ranges::equal(message.first(notice_tag.size()), notice_tag)
               ? base::unpacked<Notice>(message.subspan(notice_tag.size()))
               : std::nullopt;
}

} // namespace entangle::protocol
