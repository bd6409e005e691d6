#include "connection/inbox.hpp"

#include "wire/trim.hpp"

namespace entangle::connection {

Result<> Inbox::add(Bytes packet, std::span<const LocatedFragment> fragments) {
    for (const auto& [fragment, position] : fragments) {
        if (fragment.size > limits_.message_bytes.value) {
            return limits_.message_bytes.exceeded();
        }
        wire::BitReader in{packet, position};
        const bool ordered = fragment.channel == Channel::ordered;
        if (fragment.whole() && (!ordered || fragment.number == next_ordered_)) {
            Delivery& delivery = deliveries_.push_recycled();
            delivery.channel = fragment.channel;
            delivery.bytes.resize(fragment.size);
            in.get_bytes(delivery.bytes);
            next_ordered_ += ordered ? 1 : 0;
            ++begun_;
        } else if (Result<> added = assemble(fragment, in); !added) {
            return added;
        }
        while (ordered && deliver_if_complete({Channel::ordered, next_ordered_})) {
            ++next_ordered_;
        }
    }
    return {};
}

void Inbox::pop_delivery() {
    wire::trim(deliveries_.front().bytes);
    deliveries_.pop();
    used_ = true;
}

void Inbox::free_idle() {
    if (!std::exchange(used_, false) && deliveries_.empty()) {
        deliveries_ = {};
    }
}

Result<> Inbox::assemble(const Fragment& fragment, wire::BitReader in) {
    const Key key{fragment.channel, fragment.number};
    if (!assemblies_.contains(key)) {
        ++begun_;
        buffered_ += fragment.size + message_overhead;
        if (buffered_ > limits_.buffered_bytes.value) {
            return limits_.buffered_bytes.exceeded();
        }
        assemblies_[key].bytes.resize(fragment.size);
    }
    Assembly& assembly = assemblies_[key];
    assembly.received += fragment.length;
    if (assembly.bytes.size() != fragment.size || assembly.received > fragment.size) {
        return Error{Cause::bad_data, "the fragments of a message contradict each other"};
    }
    in.get_bytes(std::span{assembly.bytes}.subspan(fragment.offset, fragment.length));
    if (fragment.channel != Channel::ordered) {
        deliver_if_complete(key);
    }
    return {};
}

bool Inbox::deliver_if_complete(Key key) {
    const auto found = assemblies_.find(key);
    if (found == assemblies_.end() || found->second.received < found->second.bytes.size()) {
        return false;
    }
    buffered_ -= found->second.bytes.size() + message_overhead;
    deliveries_.push({key.first, std::move(found->second.bytes)});
    assemblies_.erase(found);
    return true;
}

} // namespace entangle::connection
