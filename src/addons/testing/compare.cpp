#include "client/client_host.hpp"

#include <entangle/testing.hpp>

namespace entangle::testing {
namespace {

/// Checks that a client has exactly the entities that the server lets it see, with the same values.
class Comparer {
public:
    Comparer(const Server& server, const Client& client)
        : server_{&server},
          client_{&client},
          originals_{&detail::entities_of(server)},
          copies_{&detail::entities_of(client)} {}

    Comparison run() {
        const entt::registry& copies = client_->registry();
        for (const auto [entity, identity] :
             server_->registry()
                 .view<const Identity, const Replicated>(entt::exclude<Despawning>)
                 .each()) {
            ref_ = identity.ref;
            if (server_->sees(client_->id(), entity)) {
                const entt::entity copy = client_->resolve(ref_);
                if (expect(copy != entt::null && !copies.all_of<OutOfView>(copy),
                           "it is missing on the client")) {
                    compare_entity(entity, copy, originals_->archetype_of(entity));
                }
            }
        }
        for (const entt::entity copy : copies.view<const Identity>(entt::exclude<OutOfView>)) {
            if (ref_ = client_->ref(copy); ref_ && !world::is_local(ref_)) {
                expect(server_->sees(client_->id(), server_->resolve(ref_)),
                       "the client should not have it");
            }
        }
        return result_;
    }

private:
    bool expect(bool holds, std::string_view otherwise) {
        ++result_.values_checked;
        if (!holds && result_.mismatches++ == 0) {
            result_.first_mismatch =
                "entity " + std::to_string(to_number(ref_.id)) + ": " + std::string{otherwise};
        }
        return holds;
    }

    void compare_entity(entt::entity entity, entt::entity copy,
                        const schema::Archetype& archetype) {
        const ClientId owner = server_->owner_of(entity);
        expect(owner == client_->owner_of(copy), "its owner differs");
        for (const schema::Listing& listing : archetype.listings) {
            const schema::Type& type = originals_->catalog().components[listing.component];
            const world::Objects confirmed{type};
            const bool sent =
                detail::host_of(*client_).replica.read(copy, type.value->type, confirmed[0]);
            const bool due =
                originals_->column(type).has(entity) && type.is_sent_to(owner == client_->id());
            // A refinement is found by its component's C++ type, so it always seems to be there.
            if ((due || !type.refines) &&
                expect(sent == due, type.name + (due ? " is missing" : " should not be there")) &&
                due && !listing.once) {
                const bool predicted =
                    type.behaviour.predicted && client_->registry().all_of<AutonomousProxy>(copy);
                // The registry may rightly hold a prediction or its owner's own value, or lack a
                // component that waits.
                const bool from_mirror = predicted || type.behaviour.waits || type.refines ||
                                         (type.is_written_by_owner() && owner == client_->id());
                if (from_mirror ||
                    expect(copies_->column(type).has(copy), type.name + " is missing")) {
                    compare_values(type, originals_->column(type).find(entity),
                                   from_mirror ? confirmed[0] : copies_->column(type).find(copy));
                }
            }
        }
    }

    void compare_values(const schema::Type& type, const std::byte* original,
                        const std::byte* copy) {
        if (original == nullptr) {
            return;
        }
        // The original is encoded and decoded as the copy was, since encoding a decoded value does
        // not always give the same bits.
        const world::Objects arrived{type};
        codec_.encode(type.root, original, expected_, [&](entt::entity entity) {
            return server_->sees(client_->id(), entity) ? server_->ref(entity) : NetRef{};
        });
        codec_.decode(type.root, expected_, arrived[0],
                      [&](NetRef ref) { return client_->resolve(ref); });
        const auto ref_of = [&](entt::entity entity) {
            return std::as_const(client_->registry()).all_of<OutOfView>(entity)
                       ? NetRef{}
                       : client_->ref(entity);
        };
        codec_.encode(type.root, arrived[0], expected_, ref_of);
        codec_.encode(type.root, copy, actual_, ref_of);
        const bool same = expected_ == actual_;
        expect(same, same ? ""
                          : type.name + " is " + schema::to_text(type.root, actual_) +
                                " instead of " + schema::to_text(type.root, expected_));
    }

    const Server* server_;
    const Client* client_;
    const world::EntityTable* originals_;
    const world::EntityTable* copies_;
    Comparison result_;
    /// The entity being compared.
    NetRef ref_;
    schema::Codec codec_;
    schema::Value expected_;
    schema::Value actual_;
};

} // namespace

Comparison compare(const Server& server, const Client& client) {
    if (detail::entities_of(server).catalog().hash != detail::entities_of(client).catalog().hash) {
        return {1, 1, "the schemas differ"};
    }
    return Comparer{server, client}.run();
}

} // namespace entangle::testing
