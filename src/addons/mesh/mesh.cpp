#include "addons/mesh/node.hpp"

namespace entangle {

Mesh::Mesh(Server& server, std::unique_ptr<Coordinator> coordinator, Transport& peers,
           MeshSettings settings) {
    ENTANGLE_ASSERT(coordinator != nullptr, "a mesh needs a coordinator");
    // Every coordinator is a store: nothing else has its seal.
    host_ = std::make_unique<mesh::Node>(
        server, std::unique_ptr<mesh::Store>{static_cast<mesh::Store*>(coordinator.release())},
        peers, std::move(settings));
}

Mesh::~Mesh() = default;

MeshState Mesh::state() const {
    return host_->state();
}

const Error& Mesh::error() const {
    return host_->error();
}

void Mesh::drain() {
    host_->drain();
}

MeshStatus Mesh::status() const {
    return host_->status();
}

Whereabouts Mesh::whereabouts(NetRef ref) const {
    return host_->whereabouts(ref);
}

bool Mesh::owns(glm::vec2 position) const {
    return host_->owns(position);
}

} // namespace entangle
