#pragma once

#include "game/types.hpp"
#include "window/canvas.hpp"

#include <imgui.h>

#include <string>

namespace arena {

namespace colours {
inline constexpr glm::vec3 white{0.95F, 0.96F, 0.98F};
inline constexpr glm::vec3 grey{0.62F, 0.66F, 0.72F};
inline constexpr glm::vec3 ink{0.08F, 0.1F, 0.13F};
inline constexpr glm::vec3 red{0.96F, 0.3F, 0.28F};
inline constexpr glm::vec3 blue{0.25F, 0.6F, 1};
inline constexpr glm::vec3 green{0.4F, 0.9F, 0.5F};
inline constexpr glm::vec3 yellow{1, 0.82F, 0.25F};
inline constexpr glm::vec3 cyan{0.45F, 0.97F, 1};
inline constexpr glm::vec3 violet{0.95F, 0.5F, 1};

constexpr glm::vec3 of(Team team) {
    return team == Team::red ? red : blue;
}
} // namespace colours

/// Draws flat things over the picture, in pixels.
class Pen {
public:
    static constexpr float glyph_width = 7;
    static constexpr float glyph_height = 13;

    explicit Pen(ImDrawList& list) : list_{&list} {}

    void line(glm::vec2 from, glm::vec2 to, glm::vec3 colour, float width = 1,
              float opacity = 1) const {
        list_->AddLine({from.x, from.y}, {to.x, to.y}, paint(colour, opacity), width);
    }
    void rectangle(glm::vec2 corner, glm::vec2 size, glm::vec3 colour, float opacity = 1) const {
        corner = round(corner);
        list_->AddRectFilled({corner.x, corner.y}, {corner.x + size.x, corner.y + size.y},
                             paint(colour, opacity));
    }
    void disc(glm::vec2 centre, float radius, glm::vec3 colour, float opacity = 1) const {
        list_->AddCircleFilled({centre.x, centre.y}, radius, paint(colour, opacity));
    }
    void text(glm::vec2 corner, std::string_view words, glm::vec3 colour, float scale = 1) const {
        list_->AddText(nullptr, glyph_height * scale, {corner.x, corner.y}, paint(colour, 1),
                       words.data(), words.data() + words.size());
    }
    void centred(glm::vec2 top, std::string_view words, glm::vec3 colour, float scale = 1) const {
        text({top.x - width_of(words, scale) / 2, top.y}, words, colour, scale);
    }
    /// Large words on a band across the window, wrapped to fit.
    void banner(const std::string& words) const {
        const glm::vec2 window{Canvas::size};
        const float wrap = window.x - 120;
        const ImVec2 size =
            ImGui::GetFont()->CalcTextSizeA(2 * glyph_height, FLT_MAX, wrap, words.c_str());
        rectangle({0, 440}, {window.x, size.y + 40}, colours::ink, 0.9F);
        list_->AddText(nullptr, 2 * glyph_height, {(window.x - size.x) / 2, 460},
                       paint(colours::white, 1), words.c_str(), nullptr, wrap);
    }

    static float width_of(std::string_view words, float scale = 1) {
        return static_cast<float>(words.size()) * glyph_width * scale;
    }

private:
    static ImU32 paint(glm::vec3 colour, float opacity) {
        return ImGui::ColorConvertFloat4ToU32({colour.r, colour.g, colour.b, opacity});
    }

    ImDrawList* list_;
};

} // namespace arena
