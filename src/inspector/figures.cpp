#include "inspector/figures.hpp"

#include <array>

namespace entangle::inspector {
namespace {

template <typename Number>
double as_figure(Number number) {
    if constexpr (std::is_same_v<Number, Duration>) {
        return in_seconds(number);
    } else {
        return static_cast<double>(number);
    }
}

/// Follows a path of members.
template <auto... Members, typename Source>
double member(const Source& source) {
    return as_figure((source.*....*Members));
}

template <auto Member>
constexpr double (*of_connection)(const SessionStatistics&) =
    member<&SessionStatistics::connection, Member>;

} // namespace

std::span<const Figure<SessionStatistics>> link_figures(bool on_server) {
    using Totals = ConnectionStatistics;
    constexpr std::size_t on_both_ends = 5;
    static constexpr auto figures = std::to_array<Figure<SessionStatistics>>({
        {"round_trip_seconds", "The smoothed round trip", of_connection<&Totals::round_trip>},
        {"loss_ratio", "The recent share of sent datagrams that were lost",
         of_connection<&Totals::loss>},
        {"sent_bytes_total", "Bytes handed to the transport", of_connection<&Totals::bytes_sent>},
        {"received_bytes_total", "Bytes taken in", of_connection<&Totals::bytes_received>},
        {"lost_datagrams_total", "Sent datagrams that were lost",
         of_connection<&Totals::datagrams_lost>},
        {"budget_bytes", "What the last send could use", of_connection<&Totals::budget>},
        {"visible_entities", "Entities in view", member<&SessionStatistics::visible_entities>},
        {"waiting_entities", "Entities whose change did not fit in the last send",
         member<&SessionStatistics::waiting_entities>},
        {"missing_inputs_total", "Ticks stepped without their input",
         member<&SessionStatistics::inputs, &InputStatistics::missing>},
    });
    return std::span{figures}.first(on_server ? figures.size() : on_both_ends);
}

std::span<const Figure<ServerStatistics>> server_figures() {
    using Totals = ServerStatistics;
    static constexpr auto figures = std::to_array<Figure<Totals>>({
        {"clients", "Clients that have joined", member<&Totals::clients>},
        {"entities", "Replicated entities", member<&Totals::entities>},
        {"changed_entities", "Entities changed in the last send",
         member<&Totals::changed_entities>},
        {"sends_total", "Sends of state", member<&Totals::sends>},
        {"sent_bytes_total", "Bytes of packets to all clients", member<&Totals::bytes_sent>},
        {"clamped_values_total", "Values that did not fit their field",
         member<&Totals::values_clamped>},
        {"skipped_ticks_total", "Ticks given up to catch up", member<&Totals::ticks_skipped>},
    });
    return figures;
}

std::span<const Figure<PhaseTimes>> phase_figures() {
    static constexpr auto figures = std::to_array<Figure<PhaseTimes>>({
        {"receive", {}, member<&PhaseTimes::receive>},
        {"simulate", {}, member<&PhaseTimes::simulate>},
        {"capture", {}, member<&PhaseTimes::capture>},
        {"interest", {}, member<&PhaseTimes::interest>},
        {"encode", {}, member<&PhaseTimes::encode>},
        {"send", {}, member<&PhaseTimes::send>},
    });
    return figures;
}

std::span<const Figure<PredictionStatistics>> prediction_figures() {
    using Totals = PredictionStatistics;
    static constexpr auto figures = std::to_array<Figure<Totals>>({
        {"ticks_total", "Ticks predicted", member<&Totals::ticks>},
        {"rollbacks_total", "Mispredictions corrected", member<&Totals::rollbacks>},
        {"replayed_ticks_total", "Ticks stepped again", member<&Totals::ticks_replayed>},
        {"resynchronisations_total", "Times that prediction started over",
         member<&Totals::resynchronisations>},
        {"frames_total", "Frames presented", member<&Totals::frames>},
        {"starved_frames_total", "Frames with no newer state to interpolate toward",
         member<&Totals::starved_frames>},
    });
    return figures;
}

} // namespace entangle::inspector
