#pragma once

#include "addons/inspector/entity_reader.hpp"
#include "addons/inspector/request_queue.hpp"
#include "world/observer.hpp"

#include <entangle/entangle.hpp>

namespace entangle::inspector {

/// The server or client under inspection. Other threads may use only `requests()`; the rest is for
/// the work that is submitted there, which runs at the end of an update.
class InspectedWorld : public world::Observer {
public:
    explicit InspectedWorld(const World& world);
    InspectedWorld(const InspectedWorld&) = delete;
    InspectedWorld& operator=(const InspectedWorld&) = delete;
    virtual ~InspectedWorld() = default;

    [[nodiscard]] bool reads_sessions() const final { return true; }
    [[nodiscard]] RequestQueue& requests() { return requests_; }
    [[nodiscard]] EntityReader& reader() { return reader_; }

    /// Adds a bounded piece to the overview, and returns whether the overview is complete.
    virtual bool gather(Overview& overview) = 0;
    [[nodiscard]] virtual bool knows(ClientId client) const = 0;

    // For these two, `knows(client)` must be true.
    /// The entity in one of the client's slots: null if the slot is free, and nothing past the
    /// last.
    [[nodiscard]] virtual std::optional<entt::entity> seen(ClientId client,
                                                           std::size_t slot) const = 0;
    [[nodiscard]] virtual Explanation explain(ClientId client, entt::entity entity) const = 0;

    void update_ended(Time now) override;

protected:
    void stamp(Overview& overview) const;

private:
    RequestQueue requests_;
    EntityReader reader_;
    Time now_{};
};

[[nodiscard]] std::shared_ptr<InspectedWorld> inspect(Server& server);
[[nodiscard]] std::shared_ptr<InspectedWorld> inspect(Client& client);

} // namespace entangle::inspector
