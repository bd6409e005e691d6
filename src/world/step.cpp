#include <entangle/step.hpp>

namespace entangle {

// In the header, its view would double what including Entangle costs.
void Step::hold_lifetimes() {
    for (auto [entity, expiry] : registry_->view<Expiry>().each()) {
        expiry.tick += replaying_ ? 0 : 1;
    }
}

} // namespace entangle
