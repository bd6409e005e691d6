#pragma once

#include "base/numbers.hpp"

#include <entangle/mesh.hpp>

namespace entangle {

struct Coordinator::Seal {};

namespace mesh {

using base::Buffer;

/// Keys and values, with compare-and-set and a watch: all that a mesh asks of NATS. No call waits.
class Store : public Coordinator {
public:
    /// Every server hears of the keys that start so.
    static constexpr std::string_view watched_prefix = "mesh.";
    /// Half of what NATS takes by default.
    static constexpr std::size_t max_value_bytes = std::size_t{512} << 10U;

    struct Entry {
        std::string key;
        Buffer value;
        /// It rises with each write to the store.
        std::uint64_t revision = 0;
    };

    struct Write {
        std::string key;
        Buffer value;
        /// The revision that the key must have, or 0 if it must be new. A key that has this value
        /// already counts as written, so that a write can be repeated if its reply is lost.
        std::optional<std::uint64_t> expected{};
    };

    /// The reads and then the writes are done in order, up to the first that fails.
    struct Request {
        std::vector<std::string> reads{};
        std::vector<Write> writes{};
    };

    struct Reply {
        /// After `unavailable`, any of the writes may have been done.
        enum class Status : std::uint8_t { done, conflict, unavailable };

        Status status{};
        std::string why{};
        /// Of the last write.
        std::uint64_t revision = 0;
        /// Empty for a key that does not exist.
        std::vector<Buffer> values{};
    };

    using Prepare = std::function<Request()>;
    using Done = std::function<void(Reply&)>;

    /// Requests are served in order. `prepare` may run on another thread, and `done` runs in
    /// `poll`.
    virtual void submit(Prepare prepare, Done done) = 0;
    /// Reports the replies, and the watched keys that have changed, in the order of their
    /// revisions. A value may be passed over once the key has a newer one, or be reported twice.
    virtual void poll(Time now, const std::function<void(const Entry&)>& changed) = 0;
    /// Whether the watch is working, and `poll` has reported all that was there when it began.
    [[nodiscard]] virtual bool is_current() const = 0;

protected:
    Store() : Coordinator{Seal{}} {}
};

} // namespace mesh
} // namespace entangle
