#include "recording/witness.hpp"

#include "host/client_host.hpp"
#include "host/server_host.hpp"

namespace entangle::recording {
namespace {

class ServerWitness final : public Witness {
public:
    explicit ServerWitness(host::ServerHost& host)
        : Witness{host.lifecycle.population(), host.taps, Source::server}, host_{&host} {}

    [[nodiscard]] replication::Frame newest_frame() const override {
        return host_->replicator.store().frame();
    }
    [[nodiscard]] const replication::Cadence& cadence() const override { return host_->cadence; }
    [[nodiscard]] bool left_view(NetRef /*ref*/) const override { return false; }

    void show(FrameEncoder& encoder) override {
        const replication::Store& store = host_->replicator.store();
        for (const entt::entity entity : population->registry().view<Identity>()) {
            if (const auto index = store.index_of(entity); index != replication::none) {
                const replication::Store::State& state = store.state(index);
                const replication::Store::Details& details = store.details(index);
                parcels_.clear();
                for (const replication::Store::Parcel& parcel : details.parcels) {
                    parcels_.push_back(&parcel.value);
                }
                encoder.see({details.ref, state.layout, state.row, parcels_.data(),
                             &details.profile, state.last_change});
            }
        }
    }

private:
    host::ServerHost* host_;
    std::vector<const schema::Value*> parcels_;
};

class ClientWitness final : public Witness {
public:
    explicit ClientWitness(host::ClientHost& host)
        : Witness{host.lifecycle.population(), host.taps, Source::client},
          foresight_{&host.foresight} {}

    [[nodiscard]] replication::Frame newest_frame() const override {
        return foresight_->newest_frame();
    }
    [[nodiscard]] const replication::Cadence& cadence() const override {
        return foresight_->cadence();
    }
    [[nodiscard]] bool left_view(NetRef ref) const override {
        constexpr Tick never{std::numeric_limits<std::int64_t>::max()};
        return population->directory().judge(ref, never) != world::Novelty::stale;
    }

    void show(FrameEncoder& encoder) override {
        for (const replication::Mirror& mirror : foresight_->replica().mirrors()) {
            if (mirror.entity != entt::null) {
                parcels_.clear();
                for (const schema::Value& value : mirror.parcels) {
                    parcels_.push_back(&value);
                }
                encoder.see({mirror.ref, mirror.layout, mirror.lanes.data(), parcels_.data(),
                             &mirror.profile, mirror.frame,
                             mirror.slot == replication::Mirror::no_slot});
            }
        }
    }

private:
    prediction::Foresight* foresight_;
    std::vector<const schema::Value*> parcels_;
};

} // namespace

std::unique_ptr<Witness> witness_of(Server& server) {
    return std::make_unique<ServerWitness>(detail::host_of(server));
}

std::unique_ptr<Witness> witness_of(Client& client) {
    return std::make_unique<ClientWitness>(detail::host_of(client));
}

} // namespace entangle::recording
