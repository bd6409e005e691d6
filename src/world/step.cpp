#include <entangle/step.hpp>

namespace entangle {

// Not inline: an EnTT view in the public header would double the time that including it takes.
void Step::hold_lifetimes() {
    for (auto [entity, expiry] : registry_->view<Expiry>().each()) {
        expiry.tick += replaying_ ? 0 : 1;
    }
}

} // namespace entangle
