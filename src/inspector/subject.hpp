#pragma once

#include "inspector/desk.hpp"
#include "inspector/reader.hpp"
#include "world/probes.hpp"

#include <entangle/entangle.hpp>

namespace entangle::inspector {

/// The server or client under inspection. Only the desk may be used from other threads; the rest
/// is for the work that is submitted to it.
class Subject : public world::Probe {
public:
    explicit Subject(World& world);
    Subject(const Subject&) = delete;
    Subject& operator=(const Subject&) = delete;
    virtual ~Subject() = default;

    [[nodiscard]] Desk& desk() { return desk_; }
    [[nodiscard]] Reader& reader() { return reader_; }

    /// Gathers a piece, and returns whether the overview is complete.
    virtual bool gather(Overview& overview) = 0;
    [[nodiscard]] virtual bool knows(ClientId client) const = 0;

    // For these the client must be known.
    /// Goes through its view, which has gaps that give null. Past the end there is nothing.
    [[nodiscard]] virtual std::optional<entt::entity> seen(ClientId client,
                                                           std::size_t slot) const = 0;
    [[nodiscard]] virtual Explanation explain(ClientId client, entt::entity entity) const = 0;

    void updated(Time now) override;

protected:
    void stamp(Overview& overview) const;

private:
    Desk desk_;
    Reader reader_;
    Time now_{};
};

[[nodiscard]] std::shared_ptr<Subject> subject_of(Server& server);
[[nodiscard]] std::shared_ptr<Subject> subject_of(Client& client);

} // namespace entangle::inspector
