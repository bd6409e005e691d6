#pragma once

// The numbers that both the page and /metrics show, each named once.

#include "addons/inspector/reports.hpp"

#include <array>
#include <span>

namespace entangle::inspector {

/// A named number, and how to read it from some statistics.
template <typename Source>
struct Figure {
    /// The Prometheus name, without its prefix. Counters end in "_total".
    std::string_view name;
    std::string_view help;
    double (*of)(const Source&);
};

[[nodiscard]] inline double in_seconds(Duration time) {
    return std::chrono::duration<double>{time}.count();
}

/// Reads the number at the end of a path of members. Durations are in seconds.
template <auto... Members, typename Source>
double figure_at(const Source& source) {
    const auto number = (source.*....*Members);
    if constexpr (std::is_same_v<decltype(number), const Duration>) {
        return in_seconds(number);
    } else {
        return static_cast<double>(number);
    }
}

template <auto Member>
inline constexpr double (*of_connection)(const SessionStatistics&) =
    figure_at<&SessionStatistics::connection, Member>;

inline constexpr auto session_figures = std::to_array<Figure<SessionStatistics>>({
    {"round_trip_seconds", "The smoothed round trip",
     of_connection<&ConnectionStatistics::round_trip>},
    {"loss_ratio", "The recent share of sent datagrams that were lost",
     of_connection<&ConnectionStatistics::loss>},
    {"sent_bytes_total", "Bytes handed to the transport",
     of_connection<&ConnectionStatistics::bytes_sent>},
    {"received_bytes_total", "Bytes taken in",
     of_connection<&ConnectionStatistics::bytes_received>},
    {"lost_datagrams_total", "Sent datagrams that were lost",
     of_connection<&ConnectionStatistics::datagrams_lost>},
    {"budget_bytes", "What the last send could use", of_connection<&ConnectionStatistics::budget>},
    {"visible_entities", "Entities in view", figure_at<&SessionStatistics::visible_entities>},
    {"waiting_entities", "Entities whose change did not fit in the last send",
     figure_at<&SessionStatistics::waiting_entities>},
    {"missing_inputs_total", "Ticks stepped without their input",
     figure_at<&SessionStatistics::inputs, &InputStatistics::missing>},
});

/// The figures of a connection. A client knows only the first few.
[[nodiscard]] inline std::span<const Figure<SessionStatistics>> link_figures(bool on_server) {
    constexpr std::size_t on_both_ends = 5;
    return std::span{session_figures}.first(on_server ? session_figures.size() : on_both_ends);
}

inline constexpr auto server_figures = std::to_array<Figure<ServerStatistics>>({
    {"clients", "Clients that have joined", figure_at<&ServerStatistics::clients>},
    {"entities", "Replicated entities", figure_at<&ServerStatistics::entities>},
    {"changed_entities", "Entities changed in the last send",
     figure_at<&ServerStatistics::changed_entities>},
    {"sends_total", "Sends of state", figure_at<&ServerStatistics::sends>},
    {"sent_bytes_total", "Bytes of packets to all clients",
     figure_at<&ServerStatistics::bytes_sent>},
    {"clamped_values_total", "Values that did not fit their field",
     figure_at<&ServerStatistics::values_clamped>},
    {"skipped_ticks_total", "Ticks given up to catch up",
     figure_at<&ServerStatistics::ticks_skipped>},
    {"skipped_sends_total", "Sends to a client left out for lack of time",
     figure_at<&ServerStatistics::sends_skipped>},
});

inline constexpr auto phase_figures = std::to_array<Figure<PhaseTimes>>({
    {"receive", {}, figure_at<&PhaseTimes::receive>},
    {"simulate", {}, figure_at<&PhaseTimes::simulate>},
    {"capture", {}, figure_at<&PhaseTimes::capture>},
    {"interest", {}, figure_at<&PhaseTimes::interest>},
    {"encode", {}, figure_at<&PhaseTimes::encode>},
    {"send", {}, figure_at<&PhaseTimes::send>},
});

inline constexpr auto prediction_figures = std::to_array<Figure<PredictionStatistics>>({
    {"ticks_total", "Ticks predicted", figure_at<&PredictionStatistics::ticks>},
    {"rollbacks_total", "Mispredictions corrected", figure_at<&PredictionStatistics::rollbacks>},
    {"replayed_ticks_total", "Ticks stepped again",
     figure_at<&PredictionStatistics::ticks_replayed>},
    {"resynchronisations_total", "Times that prediction started over",
     figure_at<&PredictionStatistics::resynchronisations>},
    {"frames_total", "Frames presented", figure_at<&PredictionStatistics::frames>},
    {"starved_frames_total", "Frames with no newer state to interpolate toward",
     figure_at<&PredictionStatistics::starved_frames>},
});

inline constexpr auto mesh_figures = std::to_array<Figure<MeshStatus>>({
    {"stepping", "1 while the server holds its lease",
     [](const MeshStatus& mesh) {
         return mesh.state == MeshState::active || mesh.state == MeshState::draining ? 1.0 : 0.0;
     }},
    {"entities", "Entities that this server steps", figure_at<&MeshStatus::entities>},
    {"ghosts", "Copies of other servers' entities", figure_at<&MeshStatus::ghosts>},
    {"handoffs_out_total", "Entities given to other servers", figure_at<&MeshStatus::handoffs_out>},
    {"handoffs_in_total", "Entities taken from other servers", figure_at<&MeshStatus::handoffs_in>},
    {"clients_out_total", "Clients given to other servers", figure_at<&MeshStatus::clients_out>},
    {"clients_in_total", "Clients taken from other servers", figure_at<&MeshStatus::clients_in>},
    {"unconfirmed", "Hand-offs and messages that are under way",
     figure_at<&MeshStatus::unconfirmed>},
    {"recoveries_total", "Dead servers whose place it has taken",
     figure_at<&MeshStatus::recoveries>},
    {"checkpoints_total", "Checkpoints written", figure_at<&MeshStatus::checkpoints>},
    {"checkpoint_bytes_total", "Their bytes", figure_at<&MeshStatus::checkpoint_bytes>},
    {"sent_bytes_total", "Bytes sent to other servers", figure_at<&MeshStatus::bytes_to_servers>},
});

} // namespace entangle::inspector
