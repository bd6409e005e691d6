#include "inspector/sampler.hpp"

#include <algorithm>

namespace entangle::inspector {

void Sampler::gather(Overview& overview) {
    if (overview.chosen != ClientId::none) {
        read_chosen(overview);
        return;
    }
    read_sampled(overview.now);
    overview.samples = std::exchange(samples_, {});
    move_on(overview.now);
}

void Sampler::read_sampled(Time now) {
    for (Watch& watch : sampled_) {
        const Traffic reading = watch.meter.read();
        samples_.push_back({std::exchange(watch.last_reading, reading), reading,
                            now - std::exchange(watch.last_read, now)});
    }
}

void Sampler::move_on(Time now) {
    const std::span<const ClientId> clients = server_->clients();
    std::vector<Watch> before = std::exchange(sampled_, {});
    while (sampled_.size() < std::min(max_sampled, clients.size())) {
        const ClientId client = clients[turn_++ % clients.size()];
        if (const auto kept = std::ranges::find(before, client, &Watch::client);
            kept != before.end()) {
            sampled_.push_back(std::move(*kept));
        } else {
            sampled_.push_back({client, *server_->measure(client), now, now});
        }
    }
}

void Sampler::read_chosen(Overview& overview) {
    auto watch = std::ranges::find(chosen_, overview.chosen, &Watch::client);
    if (watch == chosen_.end()) {
        Result<TrafficMeter> meter = server_->measure(overview.chosen);
        if (!meter) {
            return;
        }
        if (chosen_.size() == max_chosen) {
            chosen_.erase(std::ranges::min_element(chosen_, {}, &Watch::last_read));
        }
        watch = chosen_.insert(chosen_.end(), {overview.chosen, *std::move(meter), overview.now});
    }
    watch->last_read = overview.now;
    overview.chosen_sample = {{}, watch->meter.read(), overview.now - watch->started};
}

void Sampler::drop_unwatched(Time now) {
    const auto is_unwatched = [&](const Watch& watch) {
        return now - watch.last_read > max_unread;
    };
    std::erase_if(chosen_, is_unwatched);
    if (std::ranges::any_of(sampled_, is_unwatched)) {
        // A scraper that comes once a minute still gets these seconds.
        read_sampled(now);
        sampled_.clear();
    }
}

} // namespace entangle::inspector
