#include "window/display.hpp"

#include "game/types.hpp"
#include "window/canvas.hpp"

#include <algorithm>
#include <array>

namespace arena {

namespace {

template <typename T>
T* made(T* object) {
    if (object == nullptr) {
        throw Failure{std::string{"cannot open a window: "} + SDL_GetError()};
    }
    return object;
}

} // namespace

bool Display::is_available() {
#ifdef __linux__
    // Looking for a screen that is not there makes Wayland's library print an error.
    if (std::ranges::none_of(std::array{"DISPLAY", "WAYLAND_DISPLAY", "SDL_VIDEODRIVER"},
                             SDL_getenv)) {
        return false;
    }
#endif
    SDL_SetHint(SDL_HINT_NO_SIGNAL_HANDLERS, "1");
    if (SDL_Init(SDL_INIT_VIDEO) != 0) {
        return false;
    }
    // With no screen, SDL falls back on a driver that shows nothing. A test may ask for one.
    const std::string_view driver = SDL_GetCurrentVideoDriver();
    return (driver != "offscreen" && driver != "dummy") || SDL_getenv("SDL_VIDEODRIVER") != nullptr;
}

Display::Display() {
    if (!is_available()) {
        throw Failure{"there is no display to open a window on; try 'arena demo --headless'"};
    }
    const auto [width, height] = std::pair{Canvas::size.x, Canvas::size.y};
    window_.reset(
        made(SDL_CreateWindow("Entangle arena", SDL_WINDOWPOS_CENTERED, SDL_WINDOWPOS_CENTERED,
                              width, height, SDL_WINDOW_RESIZABLE)));
    renderer_.reset(made(SDL_CreateRenderer(window_.get(), -1, SDL_RENDERER_PRESENTVSYNC)));
    SDL_RenderSetLogicalSize(renderer_.get(), width, height);
    picture_.reset(made(SDL_CreateTexture(renderer_.get(), SDL_PIXELFORMAT_RGB888,
                                          SDL_TEXTUREACCESS_STREAMING, width, height)));

    ImGuiIO& io = ImGui::GetIO();
    io.IniFilename = nullptr;
    io.DisplaySize = {static_cast<float>(width), static_cast<float>(height)};
    io.Fonts->Flags |= ImFontAtlasFlags_NoBakedLines;
    unsigned char* pixels = nullptr;
    glm::ivec2 atlas{};
    io.Fonts->GetTexDataAsRGBA32(&pixels, &atlas.x, &atlas.y);
    font_.reset(made(SDL_CreateTexture(renderer_.get(), SDL_PIXELFORMAT_RGBA32,
                                       SDL_TEXTUREACCESS_STATIC, atlas.x, atlas.y)));
    SDL_UpdateTexture(font_.get(), nullptr, pixels, 4 * atlas.x);
    SDL_SetTextureBlendMode(font_.get(), SDL_BLENDMODE_BLEND);
}

ImDrawList& Display::begin() {
    ImGui::NewFrame();
    return *ImGui::GetForegroundDrawList();
}

void Display::show(std::span<const std::uint32_t> picture) {
    SDL_SetRenderDrawColor(renderer_.get(), 0x1B, 0x20, 0x29, 0xFF);
    SDL_RenderClear(renderer_.get());
    if (!picture.empty()) {
        SDL_UpdateTexture(picture_.get(), nullptr, picture.data(), 4 * Canvas::size.x);
        SDL_RenderCopy(renderer_.get(), picture_.get(), nullptr, nullptr);
    }
    ImGui::Render();
    render(*ImGui::GetForegroundDrawList());
    SDL_RenderPresent(renderer_.get());
}

void Display::render(const ImDrawList& list) {
    if (list.VtxBuffer.empty()) {
        return;
    }
    const ImDrawVert& first = list.VtxBuffer.front();
    constexpr int stride = sizeof first;
    SDL_RenderGeometryRaw(renderer_.get(), font_.get(), &first.pos.x, stride,
                          reinterpret_cast<const SDL_Color*>(&first.col), stride, &first.uv.x,
                          stride, list.VtxBuffer.Size, list.IdxBuffer.Data, list.IdxBuffer.Size,
                          sizeof(ImDrawIdx));
}

} // namespace arena
