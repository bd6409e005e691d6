#pragma once

#include "connection/fragment.hpp"
#include "schema/value.hpp"

namespace entangle::session {

/// A game's message, in either direction.
struct Letter {
    const schema::Type* type = nullptr;
    /// When it was sent. Only a message for the timeline carries this.
    Tick tick{};
    schema::Value value;

    /// A bound on its size on the wire.
    [[nodiscard]] std::size_t max_bytes() const {
        return wire::bytes_for(value.bits.size()) + value.refs.size() * 18 + 16;
    }
    /// What it counts for in a queue.
    [[nodiscard]] std::size_t weight() const { return max_bytes() + connection::message_overhead; }

    /// `max_whole` is the most bytes that are sure to find room in one packet.
    [[nodiscard]] connection::Channel channel(std::size_t bytes, std::size_t max_whole) const {
        if (type->behaviour.ordered) {
            return connection::Channel::ordered;
        }
        return type->behaviour.reliable || bytes > max_whole ? connection::Channel::unordered
                                                             : connection::Channel::unreliable;
    }

    template <typename Show = std::identity>
    void write(wire::BitWriter& out, const Show& show = {}) const {
        out.clear();
        wire::put_count(out, type->index);
        if (type->behaviour.on_timeline) {
            wire::put_sized(out, static_cast<std::uint64_t>(tick));
        }
        schema::put_value(out, value, show);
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
        return in.finished();
    }

    /// Takes a message from the game, or says which limit it passes.
    template <typename RefOf>
    Result<> take(detail::AnyValue message, const schema::Catalog& catalog, schema::Codec& codec,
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

/// Messages that wait for something. One that is ordered also waits for the ordered ones before it.
class HeldLetters {
public:
    void add(const Letter& letter) {
        letters_.push_back(letter);
        weight_ += letter.weight();
    }

    /// Whether the letter would have to wait behind one that is held.
    [[nodiscard]] bool blocks(const Letter& letter) const {
        return is_ordered(letter) && std::ranges::any_of(letters_, is_ordered);
    }

    /// Hands `deliver` each letter that is ready and whose turn it is.
    template <typename IsReady, typename Deliver>
    void release(const IsReady& is_ready, const Deliver& deliver) {
        bool ordered_waits = false;
        std::erase_if(letters_, [&](Letter& letter) {
            if ((is_ordered(letter) && ordered_waits) || !is_ready(letter)) {
                ordered_waits |= is_ordered(letter);
                return false;
            }
            weight_ -= letter.weight();
            deliver(letter);
            return true;
        });
    }

    [[nodiscard]] bool empty() const { return letters_.empty(); }
    [[nodiscard]] std::size_t weight() const { return weight_; }

private:
    static bool is_ordered(const Letter& letter) { return letter.type->behaviour.ordered; }

    std::vector<Letter> letters_;
    std::size_t weight_ = 0;
};

} // namespace entangle::session
