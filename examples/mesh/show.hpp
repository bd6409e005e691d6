#pragma once

namespace coins {

struct ShowOptions {
    int servers = 4;
    int bots = 32;
    int seconds = 30;
    bool chaos = false;
    bool json = false;
    bool inspects = false;
};

/// Starts NATS, the servers and the bots, lets them play, and then counts the coins. Returns
/// whether all was well.
bool run_show(const ShowOptions& options);

} // namespace coins
