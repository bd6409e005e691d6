#pragma once

#include <entangle/transport.hpp>

#include <iosfwd>
#include <optional>
#include <vector>

namespace bench {

/// A recorded link, which starts at time zero and repeats.
class LinkTrace {
public:
    /// Reads `t_ms,delay_ms,lost`, sorted by time. `name` is for errors.
    LinkTrace(std::istream& in, const std::string& name);

    /// The one-way delay of the latest probe at or before `sent`; nothing if it was lost.
    [[nodiscard]] std::optional<entangle::Duration> delay_at(entangle::Duration sent) const;

private:
    struct Probe {
        entangle::Duration sent{};
        std::optional<entangle::Duration> delay;
    };

    std::vector<Probe> probes_;
    entangle::Duration period_{};
};

} // namespace bench
