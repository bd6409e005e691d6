#pragma once

#include "addons/recording/snapshot_encoder.hpp"

#include <entangle/client.hpp>
#include <entangle/server.hpp>

namespace entangle::recording {

/// What a recorder reads of a server or a client.
class RecordingSource {
public:
    virtual ~RecordingSource() = default;

    /// 0 before the first.
    [[nodiscard]] virtual protocol::SnapshotNumber newest_snapshot() const = 0;
    [[nodiscard]] virtual const protocol::Cadence& cadence() const = 0;
    /// `none` for a server.
    [[nodiscard]] virtual ClientId client() const = 0;
    /// Gives the encoder every entity, as it is in the newest snapshot.
    virtual void show(SnapshotEncoder& encoder) = 0;
    /// Whether an entity that is no longer shown lives on elsewhere.
    [[nodiscard]] virtual bool left_view(NetRef ref) const = 0;
};

[[nodiscard]] std::unique_ptr<RecordingSource> source_of(const Server& server);
[[nodiscard]] std::unique_ptr<RecordingSource> source_of(const Client& client);

} // namespace entangle::recording
