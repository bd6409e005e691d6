#include "input/motion_trace.hpp"

#include "input/table.hpp"

#include <fmt/format.h>

#include <optional>
#include <unordered_set>

namespace bench {

MotionTrace read_motion_trace(std::istream& in, const std::string& name) {
    enum Column : std::size_t { tick, id, x, y, z, yaw };
    constexpr double largest_count = 1e15;
    constexpr std::int64_t most_ticks = 1'000'000;
    // Much further out, a float no longer holds centimetres.
    constexpr double reach = 50'000;

    Table table{in, name, {"tick", "id", "x", "y", "z", "yaw"}};
    const auto real = [&](Column column) {
        return static_cast<float>(table.real(column, -reach, reach));
    };
    MotionTrace trace;
    std::optional<std::int64_t> first;
    std::unordered_set<std::int64_t> ids;
    while (table.next_row()) {
        const std::int64_t now = table.integer(tick, 0, largest_count);
        first = first.value_or(now);
        const std::int64_t last = *first + std::ssize(trace) - 1;
        if (!trace.empty() && now < last) {
            table.refuse(fmt::format("tick {} follows tick {}; sort the rows by tick", now, last));
        }
        if (now - *first >= most_ticks) {
            table.refuse(
                fmt::format("tick {} makes the trace over {} ticks long", now, most_ticks));
        }
        if (now > last) {
            trace.resize(static_cast<std::size_t>(now - *first + 1));
            ids.clear();
        }
        const MotionSample sample{
            table.integer(id, 0, largest_count), {real(x), real(y), real(z)}, real(yaw)};
        if (!ids.insert(sample.id).second) {
            table.refuse(fmt::format("id {} appears twice in tick {}", sample.id, now));
        }
        trace.back().push_back(sample);
    }
    return trace;
}

} // namespace bench
