#pragma once

#include "connection/fragment.hpp"
#include "protocol/cadence.hpp"
#include "schema/value/codec.hpp"

namespace entangle::protocol {

/// A game's message, in either direction.
struct EncodedMessage {
    const schema::Type* type = nullptr;
    /// The tick at which the message was sent. Only a message for the timeline carries this.
    Tick tick{};
    schema::Value value;
    /// In a message that was read: empty, or for each reference the snapshot that the client's
    /// mirror of its target must have reached before the message is delivered.
    std::vector<SnapshotNumber> awaited;
    /// After `share`: the message's first bytes. `value` has only the bits that follow them.
    connection::SharedBytes head{};

    [[nodiscard]] std::size_t head_bytes() const { return head ? head->size() : 0; }

    /// Lets the copies of a large message, and all outboxes that it goes to, share most of it.
    void share() {
        if (value.bits.bytes().size() < wire::max_kept_bytes) {
            return;
        }
        wire::BitWriter whole;
        put_opening(whole);
        whole.append(value.bits.bytes(), 0, value.bits.size());
        const Bytes shared = whole.bytes().first((whole.size() - 1) / 8);
        head = std::make_shared<const std::vector<std::byte>>(shared.begin(), shared.end());
        value.bits = {};
        value.bits.append(whole.bytes(), shared.size() * 8, whole.size() - shared.size() * 8);
    }

    /// A bound on the message's size on the wire.
    [[nodiscard]] std::size_t max_bytes() const {
        return head_bytes() + wire::bytes_for(value.bits.size()) + value.refs.size() * 18 + 16;
    }
    /// The bytes that the message counts for against a queue's limit.
    [[nodiscard]] std::size_t weight() const { return max_bytes() + connection::message_overhead; }

    /// An unreliable message is never split, so one above `max_whole` bytes, which might find no
    /// room in any packet, goes reliably instead.
    [[nodiscard]] connection::Channel channel(std::size_t bytes, std::size_t max_whole) const {
        if (type->behaviour.ordered) {
            return connection::Channel::ordered;
        }
        return type->behaviour.reliable || bytes > max_whole ? connection::Channel::unordered
                                                             : connection::Channel::unreliable;
    }

    void put_opening(wire::BitWriter& out) const {
        wire::put_count(out, type->index);
        if (type->behaviour.on_timeline) {
            wire::put_sized(out, static_cast<std::uint64_t>(tick));
        }
    }

    /// Writes all but the `head`. `show(ref)` gives the reference as the receiver may know it.
    template <typename Show = std::identity>
    void write(wire::BitWriter& out, const Show& show = {}) const {
        out.clear();
        if (!head) {
            put_opening(out);
        }
        schema::put_value(out, value, show);
    }

    /// A server may add this after `write`, with one snapshot for each reference; 0 for none.
    static void put_awaited(wire::BitWriter& out, std::span<const SnapshotNumber> snapshots) {
        out.flag(true);
        for (const SnapshotNumber snapshot : snapshots) {
            out.flag(snapshot != 0);
            if (snapshot != 0) {
                wire::put_sized(out, snapshot);
            }
        }
    }

    /// Returns false if the bytes make no sense.
    bool read(Bytes bytes, const schema::Catalog& catalog, schema::Codec& codec) {
        if (catalog.messages.empty()) {
            return false;
        }
        wire::BitReader in{bytes};
        type = &catalog.messages[wire::get_count(in, catalog.messages.size() - 1)];
        tick = type->behaviour.on_timeline ? static_cast<Tick>(wire::get_sized<std::uint64_t>(in))
                                           : Tick{};
        codec.read(type->root, in, value);
        awaited.clear();
        if (in.finished()) {
            return true;
        }
        if (value.refs.empty() || !in.flag()) {
            return false;
        }
        for (std::size_t count = value.refs.size(); count > 0; --count) {
            awaited.push_back(in.flag() ? wire::get_sized<SnapshotNumber>(in) : 0);
        }
        return in.finished();
    }

    /// Encodes a message of the game's, or says which limit it passes.
    template <typename RefOf>
    Result<> encode(detail::AnyValue message, const schema::Catalog& catalog, schema::Codec& codec,
                    std::size_t max_message_bytes, const RefOf& ref_of) {
        type = schema::find(catalog.messages, message.type);
        if (type == nullptr) {
            return schema::not_registered(message.type_name, "a message");
        }
        if (const schema::Node* misfit = codec.encode(type->root, message.data, value, ref_of)) {
            return schema::misfit_error(*misfit);
        }
        if (max_bytes() > max_message_bytes) {
            return Error{Cause::limit_exceeded,
                         type->name + " is larger than ServerLimits::max_message_bytes, which is " +
                             std::to_string(max_message_bytes)};
        }
        return {};
    }
};

/// Messages that wait, for an entity to arrive or for the timeline to reach their tick. An ordered
/// message also waits for the ordered ones before it.
class DeferredMessages {
public:
    void add(const EncodedMessage& message) {
        messages_.push_back(message);
        weight_ += message.weight();
        ordered_ += is_ordered(message) ? 1U : 0U;
    }

    /// Whether the message would have to wait behind one that is deferred.
    [[nodiscard]] bool blocks(const EncodedMessage& message) const {
        return is_ordered(message) && ordered_ > 0;
    }

    /// Hands `deliver` each message that is ready and whose turn it is.
    template <typename IsReady, typename Deliver>
    void release(const IsReady& is_ready, const Deliver& deliver) {
        bool ordered_waits = false;
        std::erase_if(messages_, [&](EncodedMessage& message) {
            if ((is_ordered(message) && ordered_waits) || !is_ready(message)) {
                ordered_waits |= is_ordered(message);
                return false;
            }
            weight_ -= message.weight();
            ordered_ -= is_ordered(message) ? 1U : 0U;
            deliver(message);
            return true;
        });
    }

    void forget_awaited() {
        for (EncodedMessage& message : messages_) {
            message.awaited.clear();
        }
    }

    [[nodiscard]] std::span<const EncodedMessage> all() const { return messages_; }
    [[nodiscard]] bool empty() const { return messages_.empty(); }
    [[nodiscard]] std::size_t weight() const { return weight_; }

private:
    static bool is_ordered(const EncodedMessage& message) {
        return message.type->behaviour.ordered;
    }

    std::vector<EncodedMessage> messages_;
    std::size_t weight_ = 0;
    std::size_t ordered_ = 0;
};

} // namespace entangle::protocol
