#include "world/references.hpp"

namespace entangle::world {
namespace {

/// Has a shadow pass over the memory that holds no reference, and follow a vector beyond the bound
/// of what is sent.
void narrow_to_references(schema::Node& node) {
    if (!node.has_references()) {
        node.kinds = 0;
        return;
    }
    node.kinds = 1U << static_cast<unsigned>(node.kind);
    node.count = node.kind == schema::Node::Kind::list ? SIZE_MAX : node.count;
    for (schema::Node& child : node.children) {
        narrow_to_references(child);
        node.kinds |= child.kinds;
    }
}

} // namespace

References::References(entt::registry& registry, const schema::Catalog& catalog)
    : registry_{&registry} {
    for (const auto* types : {&catalog.components, &catalog.inputs, &catalog.saved}) {
        for (const schema::Type& type : *types) {
            if (type.root.has_references()) {
                const Column column{registry, type};
                schema::Node& shadowed = shadowed_.emplace_front(type.root);
                narrow_to_references(shadowed);
                indices_.emplace_back(
                    column.storage(),
                    Shadow{column.storage(), *type.storage, type.value->size, &shadowed},
                    [column](entt::entity holder, const ReferenceIndex::Visit& visit) {
                        if (std::byte* object = column.find(holder)) {
                            each_reference(column.type().root, object, visit);
                        }
                    });
            }
        }
    }
    auto& groups = registry.storage<Group>();
    indices_.emplace_back(groups, Shadow::of<Group>(registry),
                          [&groups](entt::entity holder, const ReferenceIndex::Visit& visit) {
                              visit(groups.get(holder).leader);
                          });
    registry.on_destroy<entt::entity>().connect<&References::destroyed>(*this);
}

References::~References() {
    registry_->on_destroy<entt::entity>().disconnect(this);
}

void References::rewrite(std::span<const entt::entity> targets,
                         const ReferenceIndex::Visit& change) {
    std::vector<entt::entity> holders;
    for (ReferenceIndex& index : indices_) {
        index.update();
        holders.clear();
        for (const entt::entity target : targets) {
            index.list_holders(target, holders);
        }
        // A long list may name many of the targets.
        std::ranges::sort(holders);
        holders.erase(std::ranges::unique(holders).begin(), holders.end());
        for (const entt::entity holder : holders) {
            index.each_reference(holder, change);
        }
    }
}

const ReferenceIndex& References::index_of(const entt::sparse_set& storage) const {
    const auto index = std::ranges::find_if(
        indices_, [&](const ReferenceIndex& each) { return &each.storage() == &storage; });
    ENTANGLE_ASSERT(index != indices_.end(), "only a component that has references has an index");
    index->update();
    return *index;
}

/// A sweep comes when any slot ends its second quarter since the last one. So no slot goes round
/// between two, and a thousand slots that wear evenly share a sweep.
void References::destroyed(entt::entity entity) {
    constexpr std::size_t quarter = entt::entt_traits<entt::entity>::version_mask / 4;
    if (entt::to_version(entity) % quarter != quarter - 1 ||
        worn_.insert(entt::to_entity(entity)).second) [[likely]] {
        return;
    }
    worn_.clear();
    const ReferenceIndex::Visit change = [&](entt::entity& named) { null_if_dead(named); };
    for (const ReferenceIndex& index : indices_) {
        for (const entt::entity holder : index.storage()) {
            index.each_reference(holder, change);
        }
    }
    swept_.publish();
}

} // namespace entangle::world
