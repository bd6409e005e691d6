#pragma once

#include "connection/fragment.hpp"
#include "connection/receipts.hpp"

namespace entangle::connection {

/// Messages on their way out: cut to fit, and sent again when their packet is lost.
class Outbox {
public:
    /// The message must not be empty. Returns its number in the channel.
    std::uint32_t push(Channel channel, Bytes message, Time now);

    /// Writes as many fragments as fit in `max_bits`, after which one more bit ends the list.
    void write(wire::BitWriter& out, std::size_t max_bits, Sequence packet, Time now);
    /// Frees what a packet delivered, or queues what it lost. Outcomes must come in packet order.
    void take_outcome(Sequence packet, bool delivered);
    /// Frees the buffers of the channels that have had no message since the last call.
    void free_idle();

    [[nodiscard]] bool has_unsent() const;
    [[nodiscard]] std::uint64_t bytes_written() const { return bytes_written_; }
    /// The bytes in a channel's queue. A message counts until all earlier ones have arrived too, so
    /// this also bounds what the receiver has to hold.
    [[nodiscard]] std::size_t queued(Channel channel) const { return queue(channel).bytes; }
    [[nodiscard]] std::size_t queued_reliable() const {
        return queued(Channel::ordered) + queued(Channel::unordered);
    }
    [[nodiscard]] bool has_arrived(Channel channel, std::uint32_t number) const;
    /// The bytes of a reliable message that has not arrived yet.
    [[nodiscard]] Bytes message(Channel channel, std::uint32_t number) const {
        return queue(channel).messages[number - queue(channel).first_number].bytes;
    }

private:
    struct Message {
        std::vector<std::byte> bytes;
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
        bool used = false;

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
    Message& message_of(const Fragment& fragment);
    /// Returns how many of the fragment's bytes there was room for.
    std::uint32_t write_part(wire::BitWriter& out, std::size_t end, Fragment fragment,
                             Sequence packet);
    bool write_next(wire::BitWriter& out, std::size_t end, Channel channel, Sequence packet);

    std::array<Queue, channel_count> queues_;
    base::Ring<Fragment> lost_;
    base::Ring<Flight> flights_;
    /// Rotates, so that every channel gets to go first.
    std::size_t first_channel_ = 0;
    std::uint64_t bytes_written_ = 0;
};

} // namespace entangle::connection
