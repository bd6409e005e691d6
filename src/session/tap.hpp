#pragma once

#include "session/letter.hpp"

namespace entangle::session {

/// Follows what a server sends or a client receives, for a recording.
class Tap {
public:
    /// A message of the frame under way. `to` is `none` unless a server sends it to one client.
    virtual void letter(const Letter& letter, ClientId to) = 0;
    /// The server's store, or the client's mirrors, hold all that they will of their newest frame.
    virtual void frame_ended() = 0;

protected:
    ~Tap() = default;
};

class Taps {
public:
    void add(Tap& tap) { taps_.push_back(&tap); }
    void remove(Tap& tap) { std::erase(taps_, &tap); }

    void letter(const Letter& letter, ClientId to = ClientId::none) const {
        for (Tap* tap : taps_) {
            tap->letter(letter, to);
        }
    }

    void frame_ended() const {
        for (Tap* tap : taps_) {
            tap->frame_ended();
        }
    }

private:
    std::vector<Tap*> taps_;
};

} // namespace entangle::session
