#pragma once

#include <entangle/statistics.hpp>

#include <memory>
#include <vector>

namespace entangle::world {

/// Lets a tool follow a server or client with no call in the game's loop.
class Probe {
public:
    /// An update has ended.
    virtual void updated(Time now) = 0;
    virtual void rolled_back(const RollbackReport& /*report*/) {}

protected:
    ~Probe() = default;
};

/// The probes of one world. It does not keep them alive, so either may go first.
class Probes {
public:
    void add(std::weak_ptr<Probe> probe) {
        std::erase_if(probes_, [](const auto& old) { return old.expired(); });
        probes_.push_back(std::move(probe));
    }

    template <typename Visit>
    void each(const Visit& visit) const {
        for (const std::weak_ptr<Probe>& entry : probes_) {
            if (const std::shared_ptr<Probe> probe = entry.lock()) {
                visit(*probe);
            }
        }
    }

private:
    std::vector<std::weak_ptr<Probe>> probes_;
};

} // namespace entangle::world
