#pragma once

#include "connection/fragment.hpp"
#include "connection/receipts.hpp"

namespace entangle::connection {

/// Messages on their way out: cut to fit, and sent again when their packet is lost.
class Outbox {
public:
    /// What a packet may hold, apart from its size.
    struct Terms {
        /// The most messages that the packet may be the first to bring a part of.
        std::size_t max_begun;
        bool bulk;
    };
    static constexpr Terms any{~std::size_t{0}, true};

    /// The message must not be empty. A `head` goes before it, and is not copied. Returns its
    /// number in the channel.
    std::uint32_t push(Channel channel, Bytes message, Time now, SharedBytes head = {});

    /// Writes as many fragments as fit in `max_bits`, after which one more bit ends the list.
    /// Returns how many messages count against `Terms::max_begun`.
    std::size_t write(wire::BitWriter& out, std::size_t max_bits, Sequence packet, Time now,
                      Terms terms = any);
    /// Frees what a packet delivered, or queues what it lost. Outcomes must come in packet order.
    void take_outcome(Sequence packet, bool delivered);
    /// Frees the buffers of the channels that have had no message since the last call.
    void free_idle();

    /// The end of this object, which only messages need.
    static constexpr std::size_t queue_bytes() { return sizeof queues_; }

    [[nodiscard]] bool has_unsent() const { return unsent_ != 0; }
    [[nodiscard]] std::uint64_t bytes_written() const { return bytes_written_; }
    /// The bytes in a channel's queue. A message counts until all earlier ones have arrived too, so
    /// this also bounds what the receiver has to hold.
    [[nodiscard]] std::size_t queued(Channel channel) const { return queue(channel).bytes; }
    [[nodiscard]] std::size_t queued_reliable() const {
        return queued(Channel::ordered) + queued(Channel::unordered);
    }
    [[nodiscard]] bool has_arrived(Channel channel, std::uint32_t number) const;
    /// The bytes of a reliable message that has not arrived yet; only its head, if it has one.
    [[nodiscard]] Bytes message(Channel channel, std::uint32_t number) const {
        const Message& found = queue(channel).messages[number - queue(channel).first_number];
        return found.head ? *found.head : found.bytes;
    }

private:
    struct Message {
        SharedBytes head;
        std::vector<std::byte> bytes;
        /// Of both together.
        std::uint32_t size = 0;
        std::uint32_t sent = 0;
        std::uint32_t delivered = 0;
        Time queued{};
    };

    struct Queue {
        base::Ring<Message> messages;
        std::uint32_t first_number = 0;
        /// The first message not wholly sent.
        std::size_t next = 0;
        std::size_t bytes = 0;
        /// The bits that the channel has written. The one with the fewest goes next.
        std::uint64_t served = 0;
        base::Ring<Fragment> lost;
        bool used = false;

        [[nodiscard]] bool has_unsent() const { return next < messages.size() || !lost.empty(); }
        void pop();
    };

    /// A reliable fragment whose packet has no outcome yet.
    struct Flight {
        Sequence packet = 0;
        Fragment fragment;
    };

    Queue& queue(Channel channel) { return queues_[static_cast<std::size_t>(channel)]; }
    [[nodiscard]] const Queue& queue(Channel channel) const {
        return queues_[static_cast<std::size_t>(channel)];
    }
    /// Brings the channel's bit of `unsent_` up to date.
    void refresh(Channel channel);
    [[nodiscard]] Channel least_served(unsigned channels) const;
    Message& message_of(const Fragment& fragment);
    /// Returns how many of the fragment's bytes there was room for.
    std::uint32_t write_part(wire::BitWriter& out, std::size_t end, Fragment fragment,
                             Sequence packet);
    /// Writes one fragment of the channel, a lost one if there is any. Returns whether it did.
    bool write_next(wire::BitWriter& out, std::size_t end, Channel channel, Sequence packet);
    [[nodiscard]] bool would_begin(Channel channel) const;
    void note_lost(const Fragment& fragment);

    base::Ring<Flight> flights_;
    /// The `served` of the channel that went last. A channel that was idle starts again from here.
    std::uint64_t served_floor_ = 0;
    /// A bit for each channel that has something to write.
    unsigned unsent_ = 0;
    std::uint64_t bytes_written_ = 0;
    std::array<Queue, channel_count> queues_;
};

} // namespace entangle::connection
