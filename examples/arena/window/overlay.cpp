#include "window/overlay.hpp"

#include <fmt/format.h>

#include <algorithm>

namespace arena {

namespace {

constexpr Duration sample_period = std::chrono::milliseconds{250};
constexpr float margin = 12;
constexpr float panel_width = 244;
constexpr float inner_width = panel_width - 20;

void append(std::span<float> series, double value) {
    std::shift_left(series.begin(), series.end(), 1);
    series.back() = static_cast<float>(value);
}

void draw_row(const Pen& pen, glm::vec2 corner, std::string_view name, std::string_view value,
              glm::vec3 colour) {
    pen.text(corner, name, colours::grey);
    pen.text(corner + glm::vec2{inner_width - Pen::width_of(value), 0}, value, colour);
}

/// The graph's top is `full`, or the largest value if that is more.
void draw_graph(const Pen& pen, int row, std::string_view name, std::string_view value,
                std::span<const float> series, float full, glm::vec3 colour) {
    constexpr float height = 26;
    const glm::vec2 corner{margin + 10, margin + 8 + 50 * static_cast<float>(row)};
    draw_row(pen, corner, name, value, colour);
    glm::vec2 foot = corner + glm::vec2{0, 16 + height};
    pen.rectangle(foot - glm::vec2{0, height}, {inner_width, height}, colours::white, 0.07F);
    const float top = std::max(full, std::ranges::max(series));
    for (const float sample : series) {
        const float bar = std::ceil(height * sample / top);
        pen.rectangle(foot - glm::vec2{0, bar}, {3, bar}, colour);
        foot.x += inner_width / static_cast<float>(series.size());
    }
}

void draw_switches(const Pen& pen, const Switches& switches) {
    glm::vec2 corner{margin + 10, margin + 216};
    const auto row = [&](std::string_view name, std::string_view value, glm::vec3 colour) {
        draw_row(pen, corner, name, value, colour);
        corner.y += 16;
    };
    const auto toggle = [&](std::string_view name, bool on) {
        row(name, on ? "on" : "off", on ? colours::green : colours::white);
    };
    row("1 2  added delay", fmt::format("{} ms", switches.round_trip_ms), colours::white);
    row("3 4  added loss", fmt::format("{} %", switches.loss_percent), colours::white);
    row("5 6  budget", fmt::format("{} kbit/s", switches.budget_kbit), colours::white);
    toggle("P    prediction", switches.prediction);
    toggle("I    interpolation", switches.interpolation);
    toggle("G    server's ghosts", switches.ghosts);
    toggle("V    view radius", switches.view_radius);
}

void draw_score(const Pen& pen, const Score& score) {
    const float middle = Canvas::size.x / 2.0F;
    pen.rectangle({middle - 80, margin}, {160, 38}, colours::ink, 0.85F);
    pen.centred({middle - 42, margin + 6}, fmt::to_string(score.red), colours::red, 2);
    pen.centred({middle, margin + 6}, ":", colours::grey, 2);
    pen.centred({middle + 42, margin + 6}, fmt::to_string(score.blue), colours::blue, 2);
}

void draw_fighter_state(const Pen& pen, const kit::Health& health, const Ammunition& ammunition) {
    const glm::vec2 corner{Canvas::size.x - margin - 200, margin};
    pen.rectangle(corner, {200, 52}, colours::ink, 0.85F);
    pen.text(corner + glm::vec2{10, 9}, "health", colours::grey);
    pen.rectangle(corner + glm::vec2{72, 11}, {118, 10}, colours::green, 0.15F);
    pen.rectangle(corner + glm::vec2{72, 11},
                  {118 * static_cast<float>(health.points) / kit::Health{}.points, 10},
                  colours::green);
    pen.text(corner + glm::vec2{10, 29}, "rockets", colours::grey);
    for (int i = 0; i < Ammunition::max_rockets; ++i) {
        pen.rectangle(corner + glm::vec2{72 + 20 * i, 31}, {18, 10}, colours::yellow,
                      i < ammunition.rockets ? 1 : 0.15F);
    }
}

} // namespace

void draw_standing(const Pen& pen, const GameClient& game, entt::entity fighter) {
    if (const Score* score = game.network().singleton<Score>()) {
        draw_score(pen, *score);
    }
    if (game.registry().all_of<kit::Health, Ammunition>(fighter)) {
        const auto [health, ammunition] = game.registry().get<kit::Health, Ammunition>(fighter);
        draw_fighter_state(pen, health, ammunition);
    }
}

void Overlay::measure(const entangle::Client& client, Time now) {
    if (now - sampled_ < sample_period) {
        return;
    }
    const double seconds =
        std::chrono::duration<double>{now - std::exchange(sampled_, now)}.count();
    // A count starts again when the client has to join afresh.
    const auto rate = [&](std::uint64_t count, std::uint64_t& last) {
        return static_cast<double>(count - std::min(count, std::exchange(last, count))) / seconds;
    };
    const entangle::ConnectionStatistics link = client.statistics().connection;
    append(round_trip_, std::chrono::duration<double, std::milli>{link.round_trip}.count());
    append(loss_, link.loss * 100);
    append(kbit_, rate(link.bytes_received, bytes_) * 8 / 1000);
    append(rollbacks_, rate(client.statistics().prediction.rollbacks, rollback_count_));
    frame_rate_ = rate(client.statistics().prediction.frames, frames_);
}

void Overlay::draw(const Pen& pen, const GameClient& game, const Switches& switches) const {
    pen.rectangle({margin, margin}, {panel_width, 358}, colours::ink, 0.93F);
    draw_graph(pen, 0, "round trip", fmt::format("{:.0f} ms", round_trip_.back()), round_trip_, 250,
               colours::cyan);
    draw_graph(pen, 1, "loss to the server", fmt::format("{:.1f} %", loss_.back()), loss_, 10,
               colours::red);
    draw_graph(pen, 2, "received",
               fmt::format("{:.0f} of {} kbit/s", kbit_.back(), switches.budget_kbit), kbit_,
               static_cast<float>(switches.budget_kbit), colours::green);
    draw_graph(pen, 3, "rollbacks", fmt::format("{:.0f} a second", rollbacks_.back()), rollbacks_,
               tick_rate, colours::yellow);
    draw_switches(pen, switches);
    draw_row(pen, {margin + 10, margin + 336}, "frames",
             fmt::format("{:.0f} a second", frame_rate_), colours::grey);

    const glm::vec2 window{Canvas::size};
    pen.rectangle({0, window.y - 24}, {window.x, 24}, colours::ink, 0.85F);
    pen.centred({window.x / 2, window.y - 19},
                "W A S D run, drive    Space jump, brake    Q get in, out    mouse aim    "
                "left button or F rocket    "
                "right button or E rail gun    Esc quit",
                colours::white);
    draw_standing(pen, game, game.fighter());
}

} // namespace arena
