#include "connection/outbox.hpp"

#include "wire/trim.hpp"

namespace entangle::connection {
namespace {

constexpr Duration unreliable_life = std::chrono::milliseconds{500};
/// A smaller piece is not worth its header.
constexpr std::size_t min_piece = 8;

std::size_t header_bits(const Fragment& fragment) {
    wire::BitCounter counter{1};
    put_fragment(counter, fragment);
    return counter.size;
}

} // namespace

void Outbox::Queue::pop() {
    std::vector<std::byte>& buffer = messages.front().bytes;
    bytes -= buffer.size() + message_overhead;
    wire::trim(buffer);
    messages.pop();
    ++first_number;
    next -= next > 0 ? 1 : 0;
}

std::uint32_t Outbox::push(Channel channel, Bytes message, Time now) {
    ENTANGLE_ASSERT(!message.empty(), "a message has at least one byte");
    Queue& target = queue(channel);
    Message& entry = target.messages.push_recycled();
    entry.bytes.assign(message.begin(), message.end());
    entry.sent = entry.delivered = 0;
    entry.queued = now;
    target.used = true;
    target.bytes += message.size() + message_overhead;
    return target.first_number + static_cast<std::uint32_t>(target.messages.size() - 1);
}

Outbox::Message& Outbox::message_of(const Fragment& fragment) {
    Queue& source = queue(fragment.channel);
    return source.messages[fragment.number - source.first_number];
}

std::uint32_t Outbox::write_part(wire::BitWriter& out, std::size_t end, Fragment fragment,
                                 Sequence packet) {
    if (out.size() + header_bits(fragment) + std::size_t{fragment.length} * 8 > end) {
        fragment.length = std::min(fragment.length, fragment.size - 1);
        if (fragment.channel == Channel::unreliable || fragment.length == 0 ||
            out.size() + header_bits(fragment) + min_piece * 8 > end) {
            return 0;
        }
        fragment.length = static_cast<std::uint32_t>(
            std::min<std::size_t>(fragment.length, (end - out.size() - header_bits(fragment)) / 8));
    }
    bytes_written_ += fragment.length;
    out.flag(true);
    put_fragment(out, fragment);
    out.append(Bytes{message_of(fragment).bytes}.subspan(fragment.offset, fragment.length));
    if (fragment.channel != Channel::unreliable) {
        flights_.push({packet, fragment});
    }
    return fragment.length;
}

bool Outbox::write_next(wire::BitWriter& out, std::size_t end, Channel channel, Sequence packet) {
    Queue& source = queue(channel);
    if (source.next == source.messages.size()) {
        return false;
    }
    Message& message = source.messages[source.next];
    const auto size = static_cast<std::uint32_t>(message.bytes.size());
    const auto number = source.first_number + static_cast<std::uint32_t>(source.next);
    message.sent +=
        write_part(out, end, {channel, number, size, message.sent, size - message.sent}, packet);
    if (message.sent < size) {
        return false;
    }
    ++source.next;
    if (channel == Channel::unreliable) {
        source.pop();
    }
    return true;
}

void Outbox::write(wire::BitWriter& out, std::size_t max_bits, Sequence packet, Time now) {
    if (!has_unsent()) {
        out.flag(false);
        return;
    }
    Queue& unreliable = queue(Channel::unreliable);
    while (!unreliable.messages.empty() &&
           now - unreliable.messages.front().queued > unreliable_life) {
        unreliable.pop();
    }
    const std::size_t end = out.size() + max_bits;
    const std::uint64_t written_before = bytes_written_;
    for (; !lost_.empty(); lost_.pop()) {
        Fragment& fragment = lost_.front();
        const std::uint32_t written = write_part(out, end, fragment, packet);
        fragment.offset += written;
        fragment.length -= written;
        if (fragment.length > 0) {
            break;
        }
    }
    for (bool wrote = true; wrote;) {
        wrote = false;
        for (std::size_t turn = 0; turn < channel_count; ++turn) {
            const auto channel = static_cast<Channel>((first_channel_ + turn) % channel_count);
            wrote |= write_next(out, end, channel, packet);
        }
    }
    first_channel_ += bytes_written_ != written_before ? 1 : 0;
    out.flag(false);
}

void Outbox::take_outcome(Sequence packet, bool delivered) {
    ENTANGLE_ASSERT(flights_.empty() || flights_.front().packet >= packet,
                    "outcomes come in the order of their packets");
    for (; !flights_.empty() && flights_.front().packet == packet; flights_.pop()) {
        const Fragment& fragment = flights_.front().fragment;
        if (!delivered) {
            lost_.push(fragment);
            continue;
        }
        message_of(fragment).delivered += fragment.length;
        Queue& source = queue(fragment.channel);
        while (!source.messages.empty() &&
               source.messages.front().delivered == source.messages.front().bytes.size()) {
            source.pop();
        }
    }
}

void Outbox::free_idle() {
    for (Queue& each : queues_) {
        if (!std::exchange(each.used, false) && each.messages.empty()) {
            each.messages = {};
        }
    }
}

bool Outbox::has_unsent() const {
    return !lost_.empty() ||
           std::ranges::any_of(queues_, [](const Queue& q) { return q.next < q.messages.size(); });
}

bool Outbox::has_arrived(Channel channel, std::uint32_t number) const {
    const Queue& source = queue(channel);
    const std::uint32_t index = number - source.first_number;
    return index >= source.messages.size() ||
           source.messages[index].delivered == source.messages[index].bytes.size();
}

} // namespace entangle::connection
