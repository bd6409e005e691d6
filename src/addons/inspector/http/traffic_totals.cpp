#include "addons/inspector/http/traffic_totals.hpp"

#include "addons/inspector/http/json.hpp"

#include <array>

namespace entangle::inspector {
namespace {

template <typename Visit>
void each_item(const Traffic& traffic, const Visit& visit) {
    using Kind = TrafficTotals::Kind;
    for (const Traffic::Field& field : traffic.fields) {
        visit({Kind::field, valid_utf8(field.archetype), valid_utf8(field.component),
               valid_utf8(field.name)},
              field.bits);
    }
    for (const Traffic::Item& message : traffic.messages) {
        visit({Kind::message, {}, {}, valid_utf8(message.name)}, message.bits);
    }
    for (const Traffic::Item& overhead : traffic.overheads) {
        visit({Kind::overhead, {}, {}, overhead.name}, overhead.bits);
    }
}

} // namespace

void TrafficTotals::add(const Sample& sample) {
    each_item(sample.after, [&](const Key& key, std::uint64_t count) { bits[key] += count; });
    each_item(sample.before, [&](const Key& key, std::uint64_t count) { bits[key] -= count; });
    span += sample.span;
}

std::string_view to_string(TrafficTotals::Kind kind) {
    constexpr std::array<std::string_view, 3> names{"field", "message", "overhead"};
    return names[static_cast<std::size_t>(kind)];
}

} // namespace entangle::inspector
