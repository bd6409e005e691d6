#pragma once

#include "addons/recording/snapshot_encoder.hpp"
#include "client/client_host.hpp"
#include "server/server_host.hpp"

namespace entangle::recording {

/// What a recorder reads of a server or a client.
class RecordingSource {
public:
    virtual ~RecordingSource() = default;

    /// A client's changes as it joins a server of another patch.
    [[nodiscard]] virtual const Schema& schema() const = 0;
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

/// Reads the server's history.
class ServerSource final : public RecordingSource {
public:
    explicit ServerSource(const detail::ServerHost& host) : host_{&host} {}

    [[nodiscard]] protocol::SnapshotNumber newest_snapshot() const override {
        return host_->history.newest();
    }
    [[nodiscard]] const protocol::Cadence& cadence() const override {
        return host_->history.cadence();
    }
    [[nodiscard]] const Schema& schema() const override { return host_->entities.frozen_schema(); }
    [[nodiscard]] ClientId client() const override { return ClientId::none; }
    [[nodiscard]] bool left_view(NetRef /*ref*/) const override { return false; }

    void show(SnapshotEncoder& encoder) override {
        for (const server::EntityIndex index : host_->history.ended()) {
            encoder.see_last(state_of(index));
        }
        for (const entt::entity entity : host_->entities.registry().view<Identity>()) {
            if (const auto index = host_->history.index_of(entity); index != server::none) {
                encoder.see(state_of(index));
            }
        }
    }

private:
    /// Valid until the next call.
    EntityState state_of(server::EntityIndex index) {
        const server::Row& row = host_->history.row(index);
        const server::EntityInfo& info = host_->history.info(index);
        parcels_.clear();
        for (const server::StoredParcel& parcel : info.parcels) {
            parcels_.push_back(&parcel.value());
        }
        return {info.ref, row.layout, row.lanes, parcels_.data(), &info.meta, row.last_change};
    }

    const detail::ServerHost* host_;
    std::vector<const schema::Value*> parcels_;
};

/// Reads the client's mirrors, which hold what was received and not what is predicted.
class ClientSource final : public RecordingSource {
public:
    explicit ClientSource(const detail::ClientHost& host) : host_{&host} {}

    [[nodiscard]] protocol::SnapshotNumber newest_snapshot() const override {
        return host_->timeline.newest_snapshot();
    }
    [[nodiscard]] const protocol::Cadence& cadence() const override {
        return host_->timeline.cadence();
    }
    [[nodiscard]] const Schema& schema() const override { return host_->entities.frozen_schema(); }
    [[nodiscard]] ClientId client() const override { return host_->id(); }
    [[nodiscard]] bool left_view(NetRef ref) const override {
        constexpr Tick never{std::numeric_limits<std::int64_t>::max()};
        return host_->entities.directory().status_of(ref, never) != world::SpawnStatus::stale;
    }

    void show(SnapshotEncoder& encoder) override {
        for (const client::Mirror& mirror : host_->replica.mirrors()) {
            if (mirror.entity != entt::null) {
                parcels_.clear();
                for (const schema::Value& value : mirror.parcels) {
                    parcels_.push_back(&value);
                }
                encoder.see({mirror.ref, mirror.layout, mirror.lanes.data(), parcels_.data(),
                             &mirror.meta, mirror.snapshot, !mirror.in_view(), mirror.interval});
            }
        }
    }

private:
    const detail::ClientHost* host_;
    std::vector<const schema::Value*> parcels_;
};

} // namespace entangle::recording
