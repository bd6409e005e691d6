#pragma once

// Borrows the game's step function for one update, without allocating. Not part of the API.

#include <type_traits>

namespace entangle {
class Step;
}

namespace entangle::detail {

class Systems {
public:
    Systems() = default;

    /// An empty `std::function` or a null pointer is no function.
    template <typename Function>
    explicit Systems(Function* function) : function_{static_cast<const void*>(function)} {
        if constexpr (std::is_pointer_v<Function> || requires { function->operator bool(); }) {
            if (!*function) {
                return;
            }
        }
        call_ = [](const void* erased, Step& step) {
            (*static_cast<Function*>(const_cast<void*>(erased)))(step);
        };
    }

    explicit operator bool() const { return call_ != nullptr; }

    void operator()(Step& step) const {
        if (call_ != nullptr) {
            call_(function_, step);
        }
    }

private:
    const void* function_ = nullptr;
    void (*call_)(const void*, Step&) = nullptr;
};

/// An object to borrow: the function itself, or for a plain function a pointer to it.
template <typename Function>
using Borrowed = std::conditional_t<std::is_function_v<std::remove_reference_t<Function>>,
                                    std::decay_t<Function>, Function&>;

} // namespace entangle::detail
