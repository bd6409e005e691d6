#pragma once

#include "schema/catalog.hpp"

#include <cstring>

namespace entangle::server {

/// Copies of the predicted components, of one type, that rounding has left as they were. They need
/// no rounding until their bytes change. A copy is found by its place in the order of a pass, since
/// it does not matter whose the bytes are.
class RoundedCopies {
public:
    explicit RoundedCopies(const schema::Type& type)
        : size_{std::ranges::any_of(type.parcels, may_round_elsewhere) ? 0 : type.value->size} {}

    void begin_pass() { next_ = 0; }

    /// Calls `round()` for the pass's next component, if that may change it or `always` is set.
    void round_next(const std::byte* object, bool has_owner, bool always, const auto& round) {
        if (size_ == 0) {
            round();
            return;
        }
        if (next_ == states_.size()) {
            states_.push_back(State::unknown);
            bytes_.resize(states_.size() * size_);
        }
        std::byte* copy = &bytes_[next_ * size_];
        State& state = states_[next_++];
        const State wanted = has_owner ? State::rounded_for_owner : State::rounded;
        if (std::memcmp(copy, object, size_) != 0) {
            std::memcpy(copy, object, size_);
        } else if (state == wanted && !always) {
            return;
        }
        round();
        state = std::memcmp(copy, object, size_) == 0 ? wanted : State::unknown;
    }

private:
    enum class State : std::uint8_t { unknown, rounded, rounded_for_owner };

    /// Whether there may be numbers to round outside the component's own bytes.
    static bool may_round_elsewhere(const schema::Node& parcel) {
        return parcel.has_rounded_numbers() && parcel.owns_memory();
    }

    /// 0 if no copies are kept.
    std::size_t size_;
    std::vector<State> states_;
    std::vector<std::byte> bytes_;
    std::size_t next_ = 0;
};

} // namespace entangle::server
