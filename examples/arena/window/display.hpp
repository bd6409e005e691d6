#pragma once

#include <SDL.h>
#include <imgui.h>

#include <cstdint>
#include <memory>
#include <span>

namespace arena {

/// An SDL window that shows a Canvas's picture under what is drawn with Dear ImGui.
class Display {
public:
    /// Whether there is a screen to open a window on.
    [[nodiscard]] static bool is_available();

    Display();

    /// Starts a frame, and returns the list to draw text and lines into.
    [[nodiscard]] ImDrawList& begin();
    /// An empty picture gives a plain background.
    void show(std::span<const std::uint32_t> picture);

private:
    template <typename T>
    using Owned = std::unique_ptr<T, void (*)(T*)>;

    void render(const ImDrawList& list);

    Owned<SDL_Window> window_{nullptr, SDL_DestroyWindow};
    Owned<SDL_Renderer> renderer_{nullptr, SDL_DestroyRenderer};
    Owned<SDL_Texture> picture_{nullptr, SDL_DestroyTexture};
    Owned<SDL_Texture> font_{nullptr, SDL_DestroyTexture};
    Owned<ImGuiContext> imgui_{ImGui::CreateContext(), ImGui::DestroyContext};
};

} // namespace arena
