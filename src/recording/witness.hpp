#pragma once

#include "recording/frame_encoder.hpp"
#include "session/tap.hpp"
#include "world/population.hpp"

#include <entangle/client.hpp>
#include <entangle/server.hpp>

namespace entangle::recording {

/// A server or a client, as a recording sees it.
class Witness {
public:
    Witness(const world::Population& observed, session::Taps& its_taps, Source kind)
        : population{&observed}, taps{&its_taps}, source{kind} {}
    Witness(const Witness&) = delete;
    Witness& operator=(const Witness&) = delete;
    virtual ~Witness() = default;

    /// 0 before the first.
    [[nodiscard]] virtual replication::Frame newest_frame() const = 0;
    [[nodiscard]] virtual const replication::Cadence& cadence() const = 0;
    /// Shows every entity, as it is in the newest frame.
    virtual void show(FrameEncoder& encoder) = 0;
    /// Whether an entity that is no longer shown lives on elsewhere.
    [[nodiscard]] virtual bool left_view(NetRef ref) const = 0;

    const world::Population* population;
    session::Taps* taps;
    Source source;
};

[[nodiscard]] std::unique_ptr<Witness> witness_of(Server& server);
[[nodiscard]] std::unique_ptr<Witness> witness_of(Client& client);

} // namespace entangle::recording
