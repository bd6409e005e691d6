#pragma once

#include "wire/codes.hpp"

#include <memory>

namespace entangle::connection {

/// Bytes that many connections send.
using SharedBytes = std::shared_ptr<const std::vector<std::byte>>;

/// How a message is delivered. Each channel has its own queue, so that none holds up another.
enum class Channel : std::uint8_t {
    unreliable,
    unordered,
    ordered,
    /// Reliable and unordered, for the library's own large payloads.
    bulk,
};

inline constexpr std::size_t channel_count = 4;
/// The bytes that each queued message counts for beyond its own, so that a limit on bytes also
/// bounds the number of messages.
inline constexpr std::size_t message_overhead = 32;

/// The header of `length` bytes, from `offset` on, of a message of `size` bytes. The bytes follow
/// it on the wire. `number` counts the messages of the channel.
struct Fragment {
    Channel channel{};
    std::uint32_t number = 0;
    std::uint32_t size = 0;
    std::uint32_t offset = 0;
    std::uint32_t length = 0;

    [[nodiscard]] bool whole() const { return length == size; }
    [[nodiscard]] bool numbered() const { return channel == Channel::ordered || !whole(); }
};

/// A fragment that was read, and the bit of its packet at which its bytes start.
struct LocatedFragment {
    Fragment fragment;
    std::size_t position = 0;
};

template <typename Writer>
void put_fragment(Writer& out, const Fragment& fragment) {
    out.put(static_cast<std::uint64_t>(fragment.channel), 2);
    out.flag(fragment.whole());
    wire::put_count(out, fragment.length - 1, 3);
    if (!fragment.whole()) {
        wire::put_sized(out, fragment.size);
        wire::put_sized(out, fragment.offset);
    }
    if (fragment.numbered()) {
        wire::put_sized(out, fragment.number);
    }
}

inline Fragment get_fragment(wire::BitReader& in) {
    Fragment fragment{.channel = static_cast<Channel>(in.get(2))};
    const bool whole = in.flag();
    fragment.size = fragment.length = wire::get_count(in, in.remaining() / 8, 3) + 1;
    if (!whole) {
        fragment.size = wire::get_sized<std::uint32_t>(in);
        fragment.offset = wire::get_sized<std::uint32_t>(in);
        if (fragment.channel == Channel::unreliable || fragment.length >= fragment.size ||
            fragment.offset > fragment.size - fragment.length) {
            in.fail();
        }
    }
    if (fragment.numbered()) {
        fragment.number = wire::get_sized<std::uint32_t>(in);
    }
    return fragment;
}

} // namespace entangle::connection
