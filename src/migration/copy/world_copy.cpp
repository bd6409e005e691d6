#include "migration/copy/world_copy.hpp"

#include "migration/archive/format.hpp"
#include "world/changes/runs.hpp"

namespace entangle::migration {
namespace {

std::shared_ptr<base::ChunkPool> pool_of(detail::ServerHost& host) {
    return host.save_memory =
               host.save_memory ? host.save_memory : std::make_shared<base::ChunkPool>();
}

/// How many objects lie side by side from `first` on, up to a gap or the end of their page.
std::size_t run_at(const entt::sparse_set& storage, std::size_t first, std::size_t page_size) {
    const std::size_t most = std::min(page_size - first % page_size, storage.size() - first);
    std::size_t count = storage.policy() == entt::deletion_policy::in_place ? 0 : most;
    while (count < most && storage.data()[first + count] != entt::tombstone) {
        ++count;
    }
    return count;
}

} // namespace

WorldCopy::WorldCopy(detail::ServerHost& host)
    : head_{empty_archive(host)}, origin_{host.lifecycle.run_number()}, tape_{pool_of(host)} {
    const world::EntityTable& table = host.entities;
    head_.world = {host.lifecycle.last_given_id(), host.sessions.last_client()};
    // What the game has despawned must not come back, or an item would be both held and on the
    // floor.
    const entt::sparse_set ending = host.lifecycle.queued_despawns();
    copy_identities(host, ending);

    const auto ref_of = [&](entt::entity named) {
        const NetRef ref = table.ref(named);
        return ref && !ending.contains(named) && !table.is_ending(named) ? ref : NetRef{};
    };
    LiveEncoder encoder{host, ref_of, head_.outsiders};
    const entt::sparse_set* open = std::as_const(table.registry()).storage<OpenReferences>();
    const SavedStorages storages{table};
    for (std::size_t place = 0; place < storages.all.size(); ++place) {
        const world::Column& live = storages.all[place];
        const schema::Node& root = live.type().root;
        if (live.storage().empty()) {
            continue;
        }
        Column& column = columns_.emplace_back(Column{&live.type(), place >= storages.first_rule});
        copy_entities(live.storage());
        if (root.contains(schema::Node::Kind::custom)) {
            encode_now(live, column, live.storage(), ending, encoder);
            continue;
        }
        copy_objects(live, column.copier.emplace(root));
        if (open != nullptr && root.has_references()) {
            encode_now(live, column, *open, ending, encoder);
        }
    }
}

void WorldCopy::copy_entities(const entt::sparse_set& storage) {
    tape_.put(storage.size());
    tape_.write(storage.data(), storage.size() * sizeof(entt::entity));
}

void WorldCopy::copy_identities(detail::ServerHost& host, const entt::sparse_set& ending) {
    entt::registry& registry = host.entities.registry();
    const auto& all = registry.storage<entt::entity>();
    tape_.put(all.free_list());
    tape_.write(all.data(), all.free_list() * sizeof(entt::entity));
    copy_entities(registry.storage<Replicated>());
    copy_entities(registry.storage<Despawning>());
    copy_entities(ending);
    copy_entities(registry.storage<Ghost>());
    auto& identities = registry.storage<Identity>();
    copy_entities(identities);
    world::each_run(identities, [&](std::size_t /*first*/, std::span<const Identity> run) {
        tape_.write(run.data(), run.size_bytes());
    });
    const auto& adopted = host.lifecycle.adopted();
    tape_.put(adopted.size());
    for (const auto [entity, as] : adopted) {
        tape_.put(entity);
        tape_.put(as);
    }
}

void WorldCopy::copy_objects(const world::Column& column, const FlatCopier& copier) {
    const entt::sparse_set& storage = column.storage();
    const std::size_t size = column.type().value->size;
    for (std::size_t first = 0; !column.is_tag() && first < storage.size();) {
        const std::size_t count = run_at(storage, first, column.page_size());
        if (count > 0) {
            copier.copy(column.at(first), count, size, tape_);
        }
        first += std::max<std::size_t>(count, 1);
    }
}

void WorldCopy::encode_now(const world::Column& live, Column& column,
                           const entt::sparse_set& holders, const entt::sparse_set& ending,
                           LiveEncoder& encoder) {
    for (const entt::entity entity : holders) {
        if (entity != entt::tombstone && live.has(entity)) {
            const schema::Extent start = encoded_.size();
            encoded_.append(encoder.encode(live, entity));
            column.encoded.emplace(entity, std::pair{start, encoded_.size()});
            count_cuts(encoder.encoder(), losses_);
            if (encoder.names_unsaved(ending)) {
                count_unsaved(live.type(), losses_);
            }
        }
    }
}

/// One call of `encode`. It reads the tape in the order in which it was written.
class WorldCopy::Encoding {
public:
    explicit Encoding(const WorldCopy& copy) : copy_{&copy}, tape_{copy.tape_} {}

    EncodedSave run() {
        read_identities();
        for (const Column& column : copy_->columns_) {
            if (SavedColumn saved = read_column(column); !saved.holders.empty()) {
                (column.is_rule ? archive_.rules : archive_.components).push_back(std::move(saved));
            }
        }
        return {write_archive(archive_), losses_.met()};
    }

private:
    std::vector<entt::entity> read_entities() {
        std::vector<entt::entity> entities(tape_.get<std::size_t>());
        tape_.read(entities.data(), entities.size() * sizeof(entt::entity));
        return entities;
    }

    void add_entities(entt::sparse_set& set) {
        for (const entt::entity entity : read_entities()) {
            if (!set.contains(entity)) {
                set.push(entity);
            }
        }
    }

    void read_identities() {
        entt::sparse_set replicated;
        add_entities(alive_);
        add_entities(replicated);
        add_entities(ending_);
        add_entities(ending_);
        entt::sparse_set ghosts;
        add_entities(ghosts);
        const schema::Catalog& catalog = *archive_.catalog;
        const schema::Archetype* archetype = &catalog.marked();
        const std::vector<entt::entity> entities = read_entities();
        entt::dense_set<NetId> ids;
        ids.reserve(entities.size());
        for (const entt::entity entity : entities) {
            const auto identity = tape_.get<Identity>();
            archetype =
                archetype->id == identity.archetype ? archetype : catalog.find(identity.archetype);
            archetype = archetype != nullptr ? archetype : &catalog.marked();
            if (ghosts.contains(entity)) {
                ghost_refs_.emplace(entity, identity.ref);
                ghost_lineages_.emplace(identity.ref.id, Lineage{copy_->origin_, archetype});
                continue;
            }
            // An earlier server on this registry may have left identities behind.
            if (!ending_.contains(entity) && archetype->local == world::is_local(identity.ref) &&
                (archetype->local || replicated.contains(entity)) &&
                ids.insert(identity.ref.id).second) {
                saved_.push(entity);
                archive_.entities.push_back({identity.ref, {copy_->origin_, archetype}});
            }
        }
        for (auto left = tape_.get<std::size_t>(); left > 0; --left) {
            const auto entity = tape_.get<entt::entity>();
            const auto as = tape_.get<server::ServerLifecycle::AdoptedAs>();
            if (saved_.contains(entity) && ref_of(entity).id == as.id) {
                archive_.entities[saved_.index(entity)].lineage.origin = Origin{as.run};
            }
        }
    }

    [[nodiscard]] NetRef ref_of(entt::entity entity) const {
        if (entity != entt::null && saved_.contains(entity)) {
            return archive_.entities[saved_.index(entity)].ref;
        }
        const auto ghost = ghost_refs_.find(entity);
        return ghost != ghost_refs_.end() ? ghost->second : NetRef{};
    }

    [[nodiscard]] bool is_unsaved(entt::entity entity) const {
        return entity != entt::null && !ref_of(entity) && alive_.contains(entity) &&
               !ending_.contains(entity);
    }

    SavedColumn read_column(const Column& column) {
        const schema::Type& type = *column.type;
        SavedColumn saved{&type};
        const world::Objects object{type};
        // Without assertions, EnTT lets a game add a component twice. No load would take that.
        std::vector<bool> is_held(saved_.size());
        for (const entt::entity entity : read_entities()) {
            if (entity == entt::tombstone) {
                continue;
            }
            if (column.copier) {
                column.copier->restore(tape_, object[0], 1, type.value->size);
            }
            if (!saved_.contains(entity) || is_held[saved_.index(entity)]) {
                continue;
            }
            is_held[saved_.index(entity)] = true;
            if (const auto found =
                    column.encoded.empty() ? column.encoded.end() : column.encoded.find(entity);
                found != column.encoded.end()) {
                value_.clear();
                value_.append(copy_->encoded_, found->second.first, found->second.second);
            } else {
                encoder_.encode(type.root, object[0], value_,
                                [&](entt::entity named) { return ref_of(named); });
                count_cuts(encoder_, losses_);
                if (std::ranges::any_of(encoder_.named(),
                                        [&](entt::entity named) { return is_unsaved(named); })) {
                    count_unsaved(type, losses_);
                }
            }
            for (const NetRef ref : value_.refs) {
                if (const auto ghost = ghost_lineages_.find(ref.id);
                    ghost != ghost_lineages_.end()) {
                    archive_.outsiders.emplace(ref.id, ghost->second);
                }
            }
            saved.add(static_cast<std::uint32_t>(saved_.index(entity)), value_);
        }
        return saved;
    }

    const WorldCopy* copy_;
    base::Tape::Reader tape_;
    Archive archive_ = copy_->head_;
    mapping::LossList losses_ = copy_->losses_;
    entt::sparse_set alive_;
    entt::sparse_set ending_;
    /// In the order of the archive's entities.
    entt::sparse_set saved_;
    /// A ghost is not saved, but the references to it are.
    entt::dense_map<entt::entity, NetRef> ghost_refs_;
    entt::dense_map<NetId, Lineage> ghost_lineages_;
    schema::ValueEncoder encoder_{schema::Fidelity::full};
    schema::Value value_;
};

EncodedSave WorldCopy::encode() const {
    return Encoding{*this}.run();
}

} // namespace entangle::migration
