#include "addons/inspector/sampler.hpp"

#include <algorithm>

namespace entangle::inspector {

void Sampler::gather(Overview& overview) {
    if (overview.chosen != ClientId::none) {
        read_chosen(overview);
        return;
    }
    read_sampled(overview.now);
    overview.samples = std::exchange(samples_, {});
    rotate_sample(overview.now);
}

void Sampler::read_sampled(Time now) {
    for (MeteredClient& metered : sampled_) {
        const Traffic reading = metered.meter.read();
        samples_.push_back({std::exchange(metered.last_reading, reading), reading,
                            now - std::exchange(metered.last_read, now)});
    }
}

void Sampler::rotate_sample(Time now) {
    const std::span<const ClientId> clients = server_->clients();
    std::vector<MeteredClient> before = std::exchange(sampled_, {});
    while (sampled_.size() < std::min(max_sampled, clients.size())) {
        const ClientId client = clients[turn_++ % clients.size()];
        if (const auto kept = std::ranges::find(before, client, &MeteredClient::client);
            kept != before.end()) {
            sampled_.push_back(std::move(*kept));
        } else {
            sampled_.push_back({client, *server_->measure(client), now, now});
        }
    }
}

void Sampler::read_chosen(Overview& overview) {
    auto metered = std::ranges::find(chosen_, overview.chosen, &MeteredClient::client);
    if (metered == chosen_.end()) {
        Result<TrafficMeter> meter = server_->measure(overview.chosen);
        if (!meter) {
            return;
        }
        if (chosen_.size() == max_chosen) {
            chosen_.erase(std::ranges::min_element(chosen_, {}, &MeteredClient::last_read));
        }
        metered = chosen_.insert(chosen_.end(), {overview.chosen, *std::move(meter), overview.now});
    }
    metered->last_read = overview.now;
    overview.chosen_sample = {{}, metered->meter.read(), overview.now - metered->started};
}

void Sampler::drop_unwatched(Time now) {
    const auto is_unread = [&](const MeteredClient& metered) {
        return now - metered.last_read > max_unread;
    };
    std::erase_if(chosen_, is_unread);
    if (std::ranges::any_of(sampled_, is_unread)) {
        // Keep a last reading, so that a scraper that comes once a minute still gets a sample.
        read_sampled(now);
        sampled_.clear();
    }
}

} // namespace entangle::inspector
