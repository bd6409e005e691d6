#pragma once

#include "addons/mesh/store/store.hpp"

#include <nats/nats.h>

namespace entangle::mesh {

/// One connection to a bucket of NATS. Its calls wait, for a second at most each. After any error
/// it is of no more use: a new one is quicker and surer than the client's own reconnection, whose
/// watches notice a restart only after missed heartbeats.
class NatsBucket {
public:
    /// Makes the bucket if there is none.
    static Result<NatsBucket> open(const NatsSettings& settings);

    Store::Reply serve(const Store::Request& request);

    Result<> start_watch();
    struct News {
        std::optional<Store::Entry> entry{};
        /// All that was there at the start has been reported.
        bool is_caught_up = false;
    };
    /// Blank if nothing comes within the time.
    Result<News> next(std::chrono::milliseconds patience);

private:
    template <auto Destroy>
    struct Destroyer {
        void operator()(auto* object) const { Destroy(object); }
    };
    template <typename T, auto Destroy>
    using Owned = std::unique_ptr<T, Destroyer<Destroy>>;

    Result<> connect(const NatsSettings& settings);
    /// Its revision is 0 if the key does not exist.
    Result<Store::Entry> get(const std::string& key);
    Store::Reply write(const Store::Write& write);
    static Store::Entry take(kvEntry* entry);

    Owned<natsConnection, natsConnection_Destroy> connection_;
    Owned<jsCtx, jsCtx_Destroy> context_;
    Owned<kvStore, kvStore_Destroy> store_;
    Owned<kvWatcher, kvWatcher_Destroy> watcher_;
};

} // namespace entangle::mesh
