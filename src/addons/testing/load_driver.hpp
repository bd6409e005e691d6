#pragma once

#include "protocol/inputs.hpp"

namespace entangle::testing {

/// Writes the payloads of a client that drives one entity, and keeps no clock of its own.
class LoadDriver {
public:
    /// In one payload: as many as a real client repeats at most, at a usual frame rate.
    static constexpr std::int64_t max_ticks = 12;

    void set(NetRef entity, const schema::Type& type, const void* input) {
        if (std::exchange(entity_, entity) != entity || type_ != &type) {
            sent_.clear();
        }
        type_ = &type;
        codec_.encode(type.root, input, latest_, [](entt::entity) { return NetRef{}; });
    }

    /// Gives the latest input to the ticks up to `tick`, which is `lead` ticks past what the client
    /// sees. The payload is empty unless there is a new one.
    const wire::BitWriter& payload(Tick tick, std::int64_t lead) {
        payload_.clear();
        if (type_ == nullptr || (!sent_.empty() && tick <= newest_)) {
            return payload_;
        }
        const std::int64_t repeated = std::clamp(lead, std::int64_t{1}, max_ticks);
        for (std::int64_t fresh = std::clamp(tick - newest_, std::int64_t{1}, repeated); fresh > 0;
             --fresh) {
            sent_.push_recycled() = latest_;
        }
        sent_.pop(sent_.size() - std::min(sent_.size(), static_cast<std::size_t>(repeated)));
        newest_ = tick;

        sights_.resize(sent_.size());
        values_.resize(sent_.size());
        for (std::size_t age = 0; age < sent_.size(); ++age) {
            const Tick then = tick - static_cast<std::int64_t>(age);
            sights_[age] = protocol::Sight{static_cast<double>(then - lead)}.rounded_for(then);
            values_[age] = &sent_[sent_.size() - 1 - age];
        }
        protocol::put_stamp(payload_, protocol::stamp_of(static_cast<double>(tick)));
        protocol::put_input_ticks(payload_, tick, 0, sights_);
        protocol::put_input_stream(payload_, entity_, *type_, values_,
                                   static_cast<std::uint32_t>(values_.size()));
        protocol::put_end_of_inputs(payload_);
        return payload_;
    }

private:
    NetRef entity_;
    const schema::Type* type_ = nullptr;
    schema::Codec codec_;
    schema::Value latest_;
    /// The inputs of the ticks up to `newest_`, oldest first.
    base::Ring<schema::Value> sent_;
    Tick newest_{};
    std::vector<protocol::Sight> sights_;
    std::vector<const schema::Value*> values_;
    wire::BitWriter payload_;
};

} // namespace entangle::testing
