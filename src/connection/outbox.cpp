#include "connection/outbox.hpp"

#include "wire/trim.hpp"

namespace entangle::connection {
namespace {

constexpr Duration unreliable_life = std::chrono::milliseconds{500};
/// A smaller piece is not worth its header.
constexpr std::size_t min_piece = 8;

unsigned channel_bit(Channel channel) {
    return 1U << static_cast<unsigned>(channel);
}

std::size_t header_bits(const Fragment& fragment) {
    wire::BitCounter counter{1};
    put_fragment(counter, fragment);
    return counter.size;
}

} // namespace

void Outbox::Queue::pop() {
    Message& message = messages.front();
    bytes -= message.size + message_overhead;
    message.head.reset();
    wire::trim(message.bytes);
    messages.pop();
    ++first_number;
    next -= next > 0 ? 1 : 0;
}

std::uint32_t Outbox::push(Channel channel, Bytes message, Time now, SharedBytes head) {
    ENTANGLE_ASSERT(!message.empty(), "a message has at least one byte");
    Queue& target = queue(channel);
    Message& entry = target.messages.push_recycled();
    entry.bytes.assign(message.begin(), message.end());
    entry.size = static_cast<std::uint32_t>(message.size() + (head ? head->size() : 0));
    entry.head = std::move(head);
    entry.sent = entry.delivered = 0;
    entry.queued = now;
    target.used = true;
    refresh(channel);
    target.bytes += entry.size + message_overhead;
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
    const Message& message = message_of(fragment);
    const Bytes head = message.head ? *message.head : Bytes{};
    const std::size_t end_byte = fragment.offset + fragment.length;
    const std::size_t middle = std::clamp<std::size_t>(head.size(), fragment.offset, end_byte);
    if (middle > fragment.offset) {
        out.append(head.subspan(fragment.offset, middle - fragment.offset));
    }
    if (middle < end_byte) {
        out.append(Bytes{message.bytes}.subspan(middle - head.size(), end_byte - middle));
    }
    if (fragment.channel != Channel::unreliable) {
        flights_.push({packet, fragment});
    }
    return fragment.length;
}

bool Outbox::write_next(wire::BitWriter& out, std::size_t end, Channel channel, Sequence packet) {
    Queue& source = queue(channel);
    if (!source.lost.empty()) {
        Fragment& fragment = source.lost.front();
        const std::uint32_t written = write_part(out, end, fragment, packet);
        fragment.offset += written;
        fragment.length -= written;
        source.lost.pop(fragment.length == 0 ? 1 : 0);
        return written > 0;
    }
    Message& message = source.messages[source.next];
    const std::uint32_t size = message.size;
    const auto number = source.first_number + static_cast<std::uint32_t>(source.next);
    const std::uint32_t written =
        write_part(out, end, {channel, number, size, message.sent, size - message.sent}, packet);
    message.sent += written;
    if (message.sent == size) {
        ++source.next;
        if (channel == Channel::unreliable) {
            source.pop();
        }
    }
    return written > 0;
}

/// Whether the channel's next fragment may be the first of its message to arrive.
bool Outbox::would_begin(Channel channel) const {
    const Queue& source = queue(channel);
    return source.lost.empty()
               ? source.messages[source.next].sent == 0
               : source.messages[source.lost.front().number - source.first_number].delivered == 0;
}

std::size_t Outbox::write(wire::BitWriter& out, std::size_t max_bits, Sequence packet, Time now,
                          Terms terms) {
    if (!has_unsent()) {
        out.flag(false);
        return 0;
    }
    Queue& unreliable = queue(Channel::unreliable);
    while (!unreliable.messages.empty() &&
           now - unreliable.messages.front().queued > unreliable_life) {
        unreliable.pop();
    }
    refresh(Channel::unreliable);

    const std::size_t end = out.size() + max_bits;
    std::size_t begun = 0;
    for (unsigned open = terms.bulk ? ~0U : ~channel_bit(Channel::bulk); (unsent_ & open) != 0;) {
        const Channel channel = least_served(unsent_ & open);
        const std::size_t start = out.size();
        const bool begins = would_begin(channel);
        if ((begins && begun == terms.max_begun) || !write_next(out, end, channel, packet)) {
            open &= ~channel_bit(channel);
            continue;
        }
        begun += begins ? 1 : 0;
        served_floor_ = std::max(served_floor_, queue(channel).served);
        // Transfers are state, which has its own part of the budget, so they get half a share here.
        queue(channel).served =
            served_floor_ + (out.size() - start) * (channel == Channel::bulk ? 2 : 1);
        refresh(channel);
    }
    out.flag(false);
    return begun;
}

Channel Outbox::least_served(unsigned channels) const {
    auto best = static_cast<Channel>(std::countr_zero(channels));
    for (; channels != 0; channels &= channels - 1) {
        const auto channel = static_cast<Channel>(std::countr_zero(channels));
        best = queue(channel).served < queue(best).served ? channel : best;
    }
    return best;
}

void Outbox::refresh(Channel channel) {
    unsent_ = queue(channel).has_unsent() ? unsent_ | channel_bit(channel)
                                          : unsent_ & ~channel_bit(channel);
}

/// Joins neighbours up again. Otherwise each loss would cut pieces smaller, until a small budget
/// went mostly on their headers.
void Outbox::note_lost(const Fragment& fragment) {
    base::Ring<Fragment>& lost = queue(fragment.channel).lost;
    if (!lost.empty() && lost.back().number == fragment.number &&
        lost.back().offset + lost.back().length == fragment.offset) {
        lost.back().length += fragment.length;
    } else {
        lost.push(fragment);
    }
    refresh(fragment.channel);
}

void Outbox::take_outcome(Sequence packet, bool delivered) {
    ENTANGLE_ASSERT(flights_.empty() || flights_.front().packet >= packet,
                    "outcomes come in the order of their packets");
    for (; !flights_.empty() && flights_.front().packet == packet; flights_.pop()) {
        const Fragment& fragment = flights_.front().fragment;
        if (!delivered) {
            note_lost(fragment);
            continue;
        }
        message_of(fragment).delivered += fragment.length;
        Queue& source = queue(fragment.channel);
        while (!source.messages.empty() &&
               source.messages.front().delivered == source.messages.front().size) {
            source.pop();
        }
    }
}

void Outbox::free_idle() {
    for (Queue& each : queues_) {
        if (!std::exchange(each.used, false) && each.messages.empty()) {
            each.messages = {};
            each.lost = {};
        }
    }
}

bool Outbox::has_arrived(Channel channel, std::uint32_t number) const {
    const Queue& source = queue(channel);
    const std::uint32_t index = number - source.first_number;
    return index >= source.messages.size() ||
           source.messages[index].delivered == source.messages[index].size;
}

} // namespace entangle::connection
